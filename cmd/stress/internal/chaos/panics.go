package chaos

import (
	"errors"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

var errPlanted = errors.New("a panic planted by --chaos")

// panicJob schedules a job that panics half way, just ahead of the tick's own.
// The panic must reach its waiter and skip its dependant. Its writes must not
// show, and the fence, which is ordered after a reader or writer, must still run.
func (s *Injector) panicJob() {
	kind := s.rng.IntN(12)
	if s.tick <= 4 {
		kind = int(s.tick) - 1
	}
	// The tick's events and the count of entries would both show these writes.
	const stray = 1<<64 - 1
	index, box := s.world.Index, s.transfers.positions.box(s.rng.Uint64())
	target := s.scene.IDs[s.rng.IntN(len(s.scene.IDs))]
	stage := func(batch zones.Batch, id uint64, box geom.Box) error {
		defer batch.Discard()
		if err := errors.Join(batch.TryRemove(id), batch.Put(stray, box)); err != nil {
			return err
		}
		panic(errPlanted)
	}
	var job jobs.Handle
	switch kind {
	case 0:
		job = index.Write(func(e *zones.Editor) error {
			if err := errors.Join(e.TryRemove(target), e.Put(stray, box)); err != nil {
				return err
			}
			panic(errPlanted)
		})
	case 1:
		job = index.Read(func(snap zones.Snapshot) error {
			for _, err := range snap.All(zones.Filter{}) {
				if err != nil {
					return err
				}
				panic(errPlanted)
			}
			return errors.New("the index is empty")
		})
	case 2:
		job = s.world.Sched.ForWith(jobs.Options{Name: "chaos staging", Grain: 1}, 4, func(jobs.Range) error { return stage(index.Batch(), target, box) })
	case 3:
		job = s.world.Sched.GoWith(jobs.Options{Name: "chaos transaction"}, func() error { return stage(s.transfers.layer.Batch(), 0, box) })
	default:
		return
	}
	s.counts.Panics++
	dependant := s.world.Sched.Go(func() error { return nil }, job)
	s.group.do("panicking job", func() error {
		if err := job.Wait(); !errors.As(err, new(*jobs.PanicError)) || !errors.Is(err, errPlanted) {
			return errors.Join(errors.New("its waiter was not given the panic"), err)
		}
		if err := dependant.Wait(); !errors.Is(err, jobs.ErrSkipped) {
			return errors.Join(errors.New("its dependant was not skipped"), err)
		}
		return nil
	})
}
