package crash

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"time"
)

// Limits on Options.
const (
	MaxEntities = 2_000_000
	MaxKills    = 100_000
)

// silenceAllowed is how long a child may report nothing.
const silenceAllowed = 2 * time.Minute

// Options describe a run.
type Options struct {
	Entities, Kills int
	Seed            uint64
	Dir             string // empty for a temporary one
	OmitWrites      bool   // each child leaves out its last writes to the log

	Command  func() *exec.Cmd // a process that calls Serve
	Progress func(kills int)
}

// Result is what a run found. It ends at the first recovery that is wrong.
type Result struct {
	Kills       int    `json:"kills"`
	Commits     uint64 `json:"commits"`
	LostCommits uint64 `json:"lost_commits"`
	Events      uint64 `json:"events"`
	LostEvents  uint64 `json:"lost_events"`
	Mismatches  int    `json:"mismatches"`

	Ticks           uint64   `json:"ticks"`
	CommitKills     int      `json:"commit_kills"`
	CheckpointKills int      `json:"checkpoint_kills"`
	RecoveryKills   int      `json:"recovery_kills"`
	TornTails       int      `json:"torn_tails"`
	LargestDir      int64    `json:"largest_dir_bytes"` // after any kill
	Differences     []string `json:"differences,omitempty"`
	Interrupted     bool     `json:"interrupted,omitempty"`
}

// Failed reports whether anything was lost or wrong.
func (r *Result) Failed() bool { return r.LostCommits+r.LostEvents > 0 || r.Mismatches > 0 }

func (o *Options) check() error {
	switch {
	case o.Entities < 1 || o.Entities > MaxEntities:
		return fmt.Errorf("entities must be from 1 to %d, not %d", MaxEntities, o.Entities)
	case o.Kills < 1 || o.Kills > MaxKills:
		return fmt.Errorf("kills must be from 1 to %d, not %d", MaxKills, o.Kills)
	case o.Dir == "":
		return nil
	}
	if files, err := os.ReadDir(o.Dir); len(files) > 0 {
		return fmt.Errorf("the directory %s is not empty", o.Dir)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.MkdirAll(o.Dir, 0o777)
}

// Run kills so many children, and has one more read what is left. If ctx ends, it returns
// what it has found so far.
func Run(ctx context.Context, o Options) (_ *Result, err error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	if o.Dir == "" {
		if o.Dir, err = os.MkdirTemp("", "vicinity-crash-"); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(o.Dir)) }()
	}
	c, rng := &checker{Result: new(Result), oracle: newOracle()}, rand.New(rand.NewPCG(o.Seed, 0))
	for life := 0; life <= o.Kills && !c.Failed(); life++ {
		plan := o.plan(life, rng)
		if err := c.live(ctx, o.Command(), plan); err != nil {
			return nil, err
		}
		if c.Interrupted = ctx.Err() != nil; c.Interrupted {
			break
		}
		c.LargestDir = max(c.LargestDir, dirSize(o.Dir))
		if plan.Moment != never {
			o.Progress(c.Kills)
		} else if c.checkDelivered(); c.seen < c.Events {
			c.LostEvents += c.Events - c.seen
		}
	}
	return c.Result, nil
}

// plan takes the moments in turn.
func (o *Options) plan(life int, rng *rand.Rand) orders {
	plan := orders{Script: script{o.Seed, life, o.Entities}, Dir: o.Dir, Moment: moment(life) % never}
	if o.OmitWrites {
		plan.Moment = inCommit
	}
	switch plan.Moment {
	case inCommit:
		plan.Calls = 10 + rng.IntN(60+o.Entities/1000)
	case inCheckpoint:
		plan.Calls = 1 + rng.IntN(24)
	case inRecovery:
		plan.Calls = 1 + rng.IntN(16)
	default:
		plan.Delay = time.Duration(rng.IntN(30_000+o.Entities)) * time.Microsecond
	}
	if o.OmitWrites {
		plan.OmitAfter = 1 + plan.Calls/4
	}
	if life == o.Kills {
		plan.Moment, plan.OmitAfter = never, 0
	}
	return plan
}

// live runs one child to its end. It fails only if there is none.
func (c *checker) live(ctx context.Context, child *exec.Cmd, plan orders) error {
	var stderr strings.Builder
	child.Stderr = &stderr
	in, err := child.StdinPipe()
	if err != nil {
		return err
	}
	out, err := child.StdoutPipe()
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		return fmt.Errorf("start the child: %w", err)
	}
	kill := func() { _ = child.Process.Kill() } // it may have ended already
	defer context.AfterFunc(ctx, kill)()
	watchdog := time.AfterFunc(silenceAllowed, kill)
	defer watchdog.Stop()
	encoder := gob.NewEncoder(in)
	_ = encoder.Encode(plan) // if the child has ended, that is found below

	opened, dying, refused := false, false, false
	for decoder := gob.NewDecoder(out); ; watchdog.Reset(silenceAllowed) {
		r := new(report)
		if decoder.Decode(r) != nil {
			break
		}
		opened, dying, refused = opened || r.Recovered != nil, dying || r.Dying, refused || r.Error != ""
		if c.take(r, plan.Script); opened && c.Failed() { // the oracle is no guide from here on
			kill()
			break
		}
		if r.Recovered != nil {
			_ = encoder.Encode(true)
		}
		if r.Recovered != nil && plan.Moment == anyTime {
			dying = true
			defer time.AfterFunc(plan.Delay, kill).Stop()
		}
	}
	exit := child.Wait()
	switch {
	case ctx.Err() != nil || opened && c.Failed():
	case refused:
		c.giveUp()
	case stderr.Len() > 0 || !dying && (exit != nil || plan.Moment != never):
		c.mismatch("the child ended by itself or hung (%v): %s", exit, strings.TrimSpace(stderr.String()))
	case plan.Moment != never:
		c.Kills++
		if plan.Moment != anyTime {
			*[]*int{&c.CommitKills, &c.CheckpointKills, &c.RecoveryKills}[plan.Moment]++
		}
	}
	return nil
}

// dirSize leaves out what it cannot read.
func dirSize(dir string) (size int64) {
	files, _ := os.ReadDir(dir)
	for _, f := range files {
		if info, err := f.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}
