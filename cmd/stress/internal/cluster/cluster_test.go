package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const role = "VICINITY_TEST_ROLE"

// TestMain lets the test binary stand in for a cell, or for a coordinator.
func TestMain(m *testing.M) {
	var err error
	switch os.Getenv(role) {
	case "":
		m.Run()
		return
	case "cell":
		err = Serve(os.Stdin, os.Stdout)
	case "coordinator":
		err = coordinateForEver()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func as(name string) *exec.Cmd {
	command := exec.Command(os.Args[0])
	command.Env = append(os.Environ(), role+"="+name, "GORACE=atexit_sleep_ms=0")
	return command
}

func small(cells int) Options {
	return Options{Cells: cells, Entities: 1500, Observers: 6, Ticks: 10, Seed: 1, Verify: true, Command: func() *exec.Cmd { return as("cell") }}
}

// mustRun also checks that every process which the run started has ended.
func mustRun(ctx context.Context, t *testing.T, o Options) *Result {
	t.Helper()
	var started []*exec.Cmd
	command := o.Command
	o.Command = func() *exec.Cmd {
		started = append(started, command())
		return started[len(started)-1]
	}
	res, err := Run(ctx, o)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range started {
		if c.ProcessState == nil {
			t.Errorf("process %d is left", c.Process.Pid)
		}
	}
	return res
}

func mustBeSound(t *testing.T, res *Result) {
	t.Helper()
	if res.Mismatches != 0 || !res.Counted || res.Lost != 0 || res.Duplicated != 0 {
		t.Errorf("got %+v", res)
	}
}

func TestViewsEqualASingleIndex(t *testing.T) {
	t.Parallel()
	for _, cells := range []int{1, 4} {
		res := mustRun(t.Context(), t, small(cells))
		mustBeSound(t, res)
		shared := res.Handovers > 0 && res.PerTick.Ghosts > 0 && res.PerTick.Messages > 0 && res.PerTick.Bytes > 0
		if res.Ticks != 10 || res.VerifiedTicks != 10 || res.PartialResults != 0 || shared != (cells > 1) {
			t.Errorf("got %+v", res)
		}
	}
}

func TestACrowdedWorldIsSeamlessWhileBordersMove(t *testing.T) {
	o := small(4)
	o.Crowd, o.Ticks = true, 24
	res := mustRun(t.Context(), t, o)
	if mustBeSound(t, res); res.VerifiedEvents < 1000 || res.PartialTicks != 0 || res.Relayouts == 0 || res.LoadRatio > 1.5 {
		t.Errorf("got %+v", res)
	}
}

func TestChaos(t *testing.T) {
	t.Parallel()
	o := small(3)
	o.Chaos = true
	res := mustRun(t.Context(), t, o)
	mustBeSound(t, res)
	if f := *res.Chaos; f.FromSave == 0 || res.PartialResults == 0 || res.VerifiedTicks == 0 ||
		f != (Faults{Pauses: 1, Kills: 4, SenderKills: 1, ReceiverKills: 1, PairKills: 1, FromSave: f.FromSave, Disconnections: 1, BrokerRestarts: 1}) {
		t.Errorf("got %+v after %+v", res, f)
	}
}

func TestLostAndDuplicatedAreCounted(t *testing.T) {
	t.Parallel()
	o := small(2)
	o.Verify, o.Damage = false, Damage{Lose: 3, Copy: 2, Merge: 4}
	if res := mustRun(t.Context(), t, o); !res.Counted || res.Lost != 3 || res.Duplicated != 6 {
		t.Errorf("got %+v", res)
	}
}

func TestWrongViewIsCaught(t *testing.T) {
	t.Parallel()
	o := small(2)
	o.Damage.Lose = 500
	if res := mustRun(t.Context(), t, o); res.Mismatches == 0 || res.Differences[0].Tick != 3 || res.VerifiedTicks != 0 || res.Lost == 0 {
		t.Errorf("got %+v", res)
	}
}

func TestCompare(t *testing.T) {
	want := []item{{1, 10}, {2, 20}}
	for _, c := range []struct {
		got      []item
		complete bool
		fault    string
	}{
		{want, true, ""},
		{want[:1], false, ""},
		{want[:1], true, "not marked partial"},
		{[]item{{1, 10}, {1, 10}}, false, "twice"},
		{[]item{{3, 30}}, false, "a single index does not"},
		{[]item{{2, 21}}, false, "another box"},
	} {
		if err := compare(c.got, want, c.complete); (err == nil) != (c.fault == "") || !strings.Contains(fmt.Sprint(err), c.fault) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func usersServer(t *testing.T, jetStream bool) (s *server.Server, url string) {
	s, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, Username: "user", Password: "sesame", AuthTimeout: 60,
		JetStream: jetStream, StoreDir: t.TempDir(), MaxPayload: 2048, NoLog: true, NoSigs: true,
	})
	if err != nil {
		t.Fatal(err)
	}
	if s.Start(); !s.ReadyForConnections(time.Minute) {
		t.Fatal("the server did not start")
	}
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	return s, "nats://user:sesame@" + s.Addr().(*net.TCPAddr).String()
}

// With two cells, killing a pair also leaves no cell alive.
func TestUsersServerIsLeftAsItWas(t *testing.T) {
	t.Parallel()
	s, url := usersServer(t, true)
	o := small(2)
	o.NATS, o.Chaos = url, !testing.Short()
	res := mustRun(t.Context(), t, o)
	mustBeSound(t, res)
	if o.Chaos && (res.Chaos.BrokerRestarts != 0 || res.Chaos.Disconnections != 2) {
		t.Errorf("got %+v", res.Chaos)
	}
	if info, err := s.Jsz(nil); err != nil || info.Streams != 0 || info.API.Total == 0 {
		t.Errorf("the server has %+v, %v", info, err)
	}
}

func TestUnfitServerIsRefused(t *testing.T) {
	t.Parallel()
	_, url := usersServer(t, false)
	for url, cause := range map[string]string{url: "needs JetStream", strings.Replace(url, "user", "other", 1): "Authorization"} {
		o := small(2)
		o.NATS = url
		if _, err := Run(t.Context(), o); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestBlankURLsAreRefused(t *testing.T) {
	for _, list := range []string{" ", ",", "nats://", "nats://:4222", "127.0.0.1:1,", "http://127.0.0.1:1"} {
		if checkURLs(list) == nil {
			t.Errorf("%q was accepted", list)
		}
	}
}

func TestCancellingKeepsTheTicksSoFar(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o := small(2)
	o.Ticks, o.Progress = MaxTicks, func(ticks int) {
		if ticks == 5 {
			cancel()
		}
	}
	if res := mustRun(ctx, t, o); !res.Interrupted || res.Ticks != 5 || res.Mismatches+res.Lost+res.Duplicated != 0 {
		t.Errorf("got %+v", res)
	}
}

func TestCrashOfACellIsAMismatch(t *testing.T) {
	t.Parallel()
	var last *exec.Cmd
	o := small(2)
	o.Command = func() *exec.Cmd { last = as("cell"); return last }
	o.Ticks, o.Progress = MaxTicks, func(ticks int) {
		if ticks == 3 {
			if err := last.Process.Kill(); err != nil {
				t.Error(err)
			}
		}
	}
	if res := mustRun(t.Context(), t, o); res.Mismatches != 1 || res.Counted || !strings.Contains(res.Differences[0].Difference, "cell 1 ended by itself") {
		t.Errorf("got %+v", res)
	}
}

// coordinateForEver lets its cells inherit file 3, and writes to that once they tick.
func coordinateForEver() error {
	pipe := os.NewFile(3, "pipe")
	o := small(2)
	o.Command = func() *exec.Cmd {
		command := as("cell")
		command.ExtraFiles = []*os.File{pipe}
		return command
	}
	o.Ticks, o.Progress = MaxTicks, func(ticks int) {
		if ticks == 1 {
			_, _ = pipe.WriteString("!") // the test notices a failure
		}
	}
	_, err := Run(context.Background(), o)
	return err
}

func TestCrashOfTheCoordinatorLeavesNoCell(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot inherit further files")
	}
	t.Parallel()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	coordinator := as("coordinator")
	coordinator.ExtraFiles, coordinator.Env = []*os.File{w}, append(coordinator.Env, "TMPDIR="+t.TempDir())
	if err := errors.Join(coordinator.Start(), w.Close(), r.SetDeadline(time.Now().Add(time.Minute))); err != nil {
		t.Fatal(err)
	}
	_, ticking := r.Read(make([]byte, 1))
	if err := errors.Join(ticking, coordinator.Process.Kill()); err != nil {
		t.Error(err)
	}
	_ = coordinator.Wait() // it was killed
	// The pipe ends when the last process that holds it does.
	if _, err := io.Copy(io.Discard, r); errors.Join(err, r.Close()) != nil {
		t.Errorf("a cell is left: %v", err)
	}
}
