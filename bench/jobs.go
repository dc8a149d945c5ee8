package bench

import (
	"golang.org/x/sync/errgroup"

	"github.com/vicinity/vicinity/jobs"
)

const jobsPerStep = 1000

// chores are jobs that do no more than leave proof of having run. Each has a
// cache line to itself, and its function is made once.
type chores struct {
	run   [jobsPerStep]func() error
	marks [jobsPerStep]struct {
		n uint64
		_ [56]byte
	}
}

// newChores makes independent jobs, or with chained, jobs that each build on the
// mark of the one before, so that running out of order shows.
func newChores(chained bool) *chores {
	c := new(chores)
	for i := range c.run {
		mark := &c.marks[i].n
		c.run[i] = func() error { *mark++; return nil }
		if chained && i > 0 {
			before := &c.marks[i-1].n
			c.run[i] = func() error { *mark += *before + 1; return nil }
		}
	}
	return c
}

func (c *chores) side(name string, runAll func() error) *Side {
	return &Side{
		Name: name,
		work: func() (int, error) { return jobsPerStep, runAll() },
		digest: func() (sum uint64, _ error) {
			for i := range c.marks {
				sum = mix(sum, c.marks[i].n)
				c.marks[i].n = 0
			}
			return sum, nil
		},
	}
}

func (b *setup) scheduler() *jobs.Scheduler {
	sched := jobs.New()
	b.closers = append(b.closers, func() error { sched.Close(); return nil })
	return sched
}

func jobsFanout(b *setup) error {
	sched, c := b.scheduler(), newChores(false)
	handles := make([]jobs.Handle, jobsPerStep)
	b.Ours = c.side(ourName, func() error {
		for i, run := range &c.run {
			handles[i] = sched.Go(run)
		}
		return sched.Combine(handles...).Wait()
	})
	b.Peer = c.side("errgroup", func() error {
		var g errgroup.Group
		for _, run := range &c.run {
			g.Go(run)
		}
		return g.Wait()
	})
	return nil
}

func jobsChain(b *setup) error {
	sched, c := b.scheduler(), newChores(true)
	b.Ours = c.side(ourName, func() error {
		var last jobs.Handle
		for _, run := range &c.run {
			last = sched.Go(run, last)
		}
		return last.Wait()
	})
	b.Peer = c.side("a goroutine and a channel", func() error {
		last := make(chan error, 1)
		last <- nil
		for _, run := range &c.run {
			before, done := last, make(chan error, 1)
			go func() {
				err := <-before
				if err == nil {
					err = run()
				}
				done <- err
			}()
			last = done
		}
		return <-last
	})
	return nil
}
