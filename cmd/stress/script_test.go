package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func status(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	var exit *exec.ExitError
	if err := ts.Exec("stress", args[1:]...); errors.As(err, &exit) {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// lookUp returns the compact JSON at a dotted path in standard output, which must
// be one document.
func lookUp(ts *testscript.TestScript, path string) (string, bool) {
	value := json.RawMessage(ts.ReadFile("stdout"))
	for step := range strings.SplitSeq(path, ".") {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		if i, err := strconv.Atoi(step); err == nil {
			if ts.Check(json.Unmarshal(value, &list)); i >= len(list) {
				return "", false
			}
			value = list[i]
		} else if ts.Check(json.Unmarshal(value, &object)); object[step] == nil {
			return "", false
		} else {
			value = object[step]
		}
	}
	compact, err := json.Marshal(value)
	ts.Check(err)
	return string(compact), true
}

func key(ts *testscript.TestScript, not bool, args []string) {
	if got, ok := lookUp(ts, args[0]); !ok || (got == args[1]) == not {
		ts.Fatalf("%s is %s", args[0], got)
	}
}

func has(ts *testscript.TestScript, not bool, paths []string) {
	for _, path := range paths {
		if _, ok := lookUp(ts, path); ok == not {
			ts.Fatalf("%s present: %v", path, ok)
		}
	}
}

func await(ts *testscript.TestScript, _ bool, args []string) {
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(5 * time.Millisecond) {
		if _, err := os.Stat(ts.MkAbs(args[0])); err == nil {
			return
		}
	}
	ts.Fatalf("%s never appeared", args[0])
}
