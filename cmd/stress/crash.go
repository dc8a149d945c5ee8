package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/vicinity/vicinity/cmd/stress/internal/crash"
)

type crashCmd struct {
	Entities   int    `default:"20000" help:"Number of entities."`
	Kills      int    `default:"20" help:"How often to kill the world."`
	Seed       uint64 `default:"1" help:"Seed of the world and of the moments."`
	Dir        string `placeholder:"D" help:"An empty directory for the journal, which is kept (default: a temporary one)."`
	OmitWrites bool   `help:"Leave out the last writes to the log before each kill, to see that the check fails."`
}

// crashChildCmd is the process that is killed.
type crashChildCmd struct{}

// Run ignores the first Ctrl-C, at which the parent kills it.
func (crashChildCmd) Run(e *env) error { return crash.Serve(os.Stdin, e.stdout) }

// Run kills and recovers a world, and prints what was lost.
func (c *crashCmd) Run(e *env) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	bar := e.progress("killing")
	res, err := crash.Run(e.ctx, crash.Options{
		Entities: c.Entities, Kills: c.Kills, Seed: c.Seed, Dir: c.Dir, OmitWrites: c.OmitWrites,
		Progress: func(kills int) { bar.set("", float64(kills)/float64(c.Kills)) },
		Command: func() *exec.Cmd {
			command := exec.Command(self, "crash-child")
			command.Args[0] = "stress"
			return command
		},
	})
	if bar.clear(); res == nil {
		return err
	}
	if res.Failed() {
		lines := append(res.Differences, fmt.Sprintf("%d commits and %d events were lost, with --entities %d --seed %d", res.LostCommits, res.LostEvents, c.Entities, c.Seed))
		err = errors.Join(checkFailed{errors.New(strings.Join(lines, "\n"))}, err)
	}
	return errors.Join(err, e.print(res, func(t *table) {
		t.row("kills\t%d: %d in a commit, %d in a checkpoint, %d in a recovery; %d tails were torn", res.Kills, res.CommitKills, res.CheckpointKills, res.RecoveryKills, res.TornTails)
		t.ticks(int(res.Ticks), res.Interrupted)
		t.row("commits\t%d, %d lost", res.Commits, res.LostCommits)
		t.row("events\t%d, %d lost", res.Events, res.LostEvents)
		t.row("mismatches\t%d", res.Mismatches)
		t.row("directory\tat most %.1f MB", float64(res.LargestDir)/1e6)
	}))
}
