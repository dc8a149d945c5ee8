package main

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/vicinity/vicinity/bench/peer"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"stress": main}) }

// TestScripts runs the built command. Beside testscript's own commands there are
//
//	status N ARGS...   run stress and expect exit status N
//	key PATH JSON      expect the value at a dotted path in the last output
//	has PATH...        expect the paths to be there
//	await FILE         wait until the file exists
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(e *testscript.Env) error {
			e.Setenv("GORACE", "atexit_sleep_ms=0")
			e.Setenv("DATA", os.Getenv("VICINITY_DATA"))
			return nil
		},
		Condition: func(name string) (bool, error) { return name == "data" && os.Getenv("VICINITY_DATA") != "", nil },
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": status, "key": key, "has": has, "await": await,
		},
	})
}

// call runs the command in this process.
func call(t *testing.T, c *cli, args ...string) (status int, stdout, stderr string) {
	var out, errs bytes.Buffer
	status = c.execute(&env{ctx: t.Context(), stdout: &out, stderr: &errs}, args)
	return status, out.String(), errs.String()
}

func TestMismatchSaysHowToRepeatIt(t *testing.T) {
	faulty := func() *cli {
		c := new(cli)
		c.Run.faults.Events = func(tick uint64, events []peer.Event) []peer.Event {
			if tick == 3 {
				return events[1:]
			}
			return events
		}
		return c
	}
	status, stdout, stderr := call(t, faulty(), "--scene", "churn", "--entities", "1500", "--moving", "0.5", "--seed", "9", "--verify", "--json")
	if status != 1 || !strings.Contains(stderr, "mismatch at tick 3: missing event") || !strings.Contains(stdout, `"mismatches": 1`) {
		t.Fatalf("status %d\n%s%s", status, stdout, stderr)
	}
	_, command, _ := strings.Cut(stderr, "to repeat: stress ")
	if status, _, again := call(t, faulty(), strings.Fields(command)...); status != 1 || again != stderr {
		t.Errorf("repeating gave status %d and\n%swant\n%s", status, again, stderr)
	}
}

func TestShellWord(t *testing.T) {
	for in, want := range map[string]string{"a/b.csv": "a/b.csv", "my file": "'my file'", "it's $x": `'it'\''s $x'`} {
		if got := shellWord(in); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
