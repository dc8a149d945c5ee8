// Command stress measures Vicinity, checks its answers and compares it with other
// indexes, on built-in scenes or on your own files.
//
// Run it bare for a quick measurement, or with --help. docs/stress.md is the manual.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"reflect"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
)

// cli is the grammar of the command line. Each command has a file of its own.
type cli struct {
	JSON    bool             `help:"Print one JSON document instead of a table."`
	Version kong.VersionFlag `help:"Print the version and exit."`

	Run     runCmd        `cmd:"" default:"withargs" help:"Tick a scene, measure it and, with --verify, check it. The default command."`
	Compare compareCmd    `cmd:"" help:"Time Vicinity against other ways to do the same work."`
	Query   queryCmd      `cmd:"" help:"Ask one question of a file."`
	Replay  replayCmd     `cmd:"" help:"Play recorded movement against regions and list the events."`
	Cluster clusterCmd    `cmd:"" help:"Run one world as cells in processes of their own, joined by NATS."`
	Cell    cellCmd       `cmd:"" name:"cluster-cell" hidden:""`
	Crash   crashCmd      `cmd:"" help:"Kill a journaled world again and again, and check that nothing is lost."`
	Child   crashChildCmd `cmd:"" name:"crash-child" hidden:""`
}

// env is what every command is given.
type env struct {
	ctx            context.Context // ends at Ctrl-C
	stdout, stderr io.Writer
	json           bool
}

// checkFailed marks an error as Vicinity's fault rather than the input's.
type checkFailed struct{ error }

func (e checkFailed) Unwrap() error { return e.error }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	e := &env{ctx: ctx, stdout: os.Stdout, stderr: os.Stderr}
	context.AfterFunc(ctx, func() {
		stop() // a second Ctrl-C ends the process at once
		time.AfterFunc(3*time.Second, func() { e.warn("still stopping; Ctrl-C again quits with no results") })
	})
	os.Exit(new(cli).execute(e, os.Args[1:]))
}

// execute returns the exit status: 0 for good, 1 for a failed check, 2 for bad
// usage or input, and 130, as in a shell, for Ctrl-C before there were results.
func (c *cli) execute(e *env, args []string) int {
	parser := kong.Must(c,
		kong.Name("stress"),
		kong.Description("Measure Vicinity, check its answers and compare it with other indexes."),
		kong.Writers(e.stdout, e.stderr),
		kong.WithHyphenPrefixedParameters(true), // negative coordinates
		kong.KindMapper(reflect.Int, decimal), kong.KindMapper(reflect.Int64, decimal), kong.KindMapper(reflect.Uint64, decimal),
		kong.Vars{"version": version()},
		sceneVars(), compareVars(),
	)
	command, err := parser.Parse(args)
	if err != nil {
		err = fmt.Errorf("%w (see stress --help)", err)
	} else {
		e.json = c.JSON
		err = command.Run(e)
	}
	if err == nil {
		return 0
	}
	failed := errors.As(err, new(checkFailed))
	if !failed && errors.Is(err, context.Canceled) {
		e.warn("interrupted")
		return 130
	}
	if e.warn(err.Error()); failed {
		return 1
	}
	return 2
}

func version() string {
	v := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		v = info.Main.Version
	}
	return fmt.Sprintf("stress %s %s %s/%s", v, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
