package zones

import (
	"time"

	"github.com/vicinity/vicinity/internal/cut"
)

// flusher is the index as a [cut.Flusher].
type flusher struct{ *Index }

func (x flusher) Flush(tick uint64, read func(*cut.World)) (expiring uint64, err error) {
	if err := x.writable(); err != nil {
		return 0, err
	}
	if err := x.lockingLayers(func() error { return x.applyStaged(tick) }); err != nil {
		return 0, err
	}
	for _, l := range *x.layers.Load() {
		if l.lifetimes.expiry.Load() != nil {
			expiring |= 1 << l.id
		}
	}
	snap := x.snapshot()
	defer snap.Release()
	read(snap.world)
	return expiring, nil
}

// applyStaged is endTick without the cut and without expiry.
func (x flusher) applyStaged(tick uint64) error {
	f, start := &x.fence, time.Now()
	if err := x.feed(); err != nil {
		return err
	}
	limit := x.pool.BeginFence()
	for _, l := range *x.layers.Load() {
		if l.opts.Mode == SingleVersion {
			chunks := f.take(l, limit)
			if e := l.lifetimes.expiry.Load(); e != nil {
				e.checkDoubtful() // as in withExpired
			}
			l.lifetimes.note(chunks)
			f.steps.add(l, chunks)
		}
	}
	report := Report{Tick: tick}
	f.steps.run(x.hub.Sched, &report, false)
	x.publish(f.showLayers)
	x.pool.Recycle(f.queues)
	report.Duration = time.Since(start)
	f.file(report)
	return nil
}
