package chaos

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

const regionSection = "regions"

// lastReload is the last tick after which the world may be replaced by its save.
// That builds its trees anew, which would hide from a soak whatever comes with
// age: loose pages, and memory that the index never gives back.
const lastReload = 256

type saves struct {
	sections []zones.Section
	slow     *slowSave
}

// slowSave is a save to a disk that takes nothing until some ticks have passed.
type slowSave struct {
	summary
	regions int
	until   uint64
	job     jobs.Handle
	ready   chan struct{}
	data    bytes.Buffer
}

func (w *slowSave) Write(p []byte) (int, error) {
	<-w.ready
	return w.data.Write(p)
}

func (s *Injector) saveAndLoad() error {
	if s.due(24, 2) && s.saves.slow == nil {
		w := &slowSave{summary: s.summary(), regions: s.world.Regions.Stats().Regions, until: s.tick + 2 + s.rng.Uint64N(3), ready: make(chan struct{})}
		w.job = s.world.Index.StartSave(w, s.saves.sections...)
		s.saves.slow = w
	}
	if s.due(32, 7) && s.tick <= lastReload {
		if err := s.reload(); err != nil {
			return fmt.Errorf("saving and loading in place: %w", err)
		}
	}
	return nil
}

// loadBeside lets the slow save finish, and loads it, while a tick runs.
func (s *Injector) loadBeside() {
	if w := s.saves.slow; w != nil && s.tick >= w.until {
		s.saves.slow = nil
		damage := s.rng.Uint64()
		s.group.do("slow save", func() error { return s.complete(w, damage) })
	}
}

func (s *Injector) finishSave() error {
	if w := s.saves.slow; w != nil {
		return s.complete(w, 0)
	}
	return nil
}

// complete loads a save into a second index on the same workers, and offers a
// damaged copy to the running one.
func (s *Injector) complete(w *slowSave, damage uint64) error {
	close(w.ready)
	if err := w.job.Wait(); err != nil {
		return err
	}
	s.counts.Saves++
	second := zones.New(s.world.Sched)
	defer second.Close()
	regions, data := trigger.NewRegions(second), w.data.Bytes()
	if _, err := second.Load(bytes.NewReader(data), regions.Section(regionSection, nil)); err != nil {
		return err
	}
	snap := second.Snapshot()
	defer snap.Release()
	if err := s.inspect(snap, w.summary); err != nil {
		return fmt.Errorf("the save of tick %d, once loaded: %w", w.tick, err)
	}
	if n := regions.Stats().Regions; n != w.regions {
		return fmt.Errorf("the save of tick %d has %d regions, want %d", w.tick, n, w.regions)
	}
	s.counts.Loads++

	if at := damage >> 4 % uint64(len(data)); damage&8 == 0 {
		data = data[:at]
	} else {
		data[at] ^= 1 << (damage & 7)
	}
	if _, err := s.world.Index.Load(bytes.NewReader(data), s.saves.sections...); err == nil {
		return errors.New("a damaged save was loaded")
	}
	s.counts.RefusedLoads++
	return nil
}

// reload replaces the running world by its own save, under readers and commits.
// The ticks that follow must not differ.
func (s *Injector) reload() error {
	var done atomic.Bool
	s.transfers.start(&s.group, s.rng, func() bool { return !done.Load() })
	var data bytes.Buffer
	err := s.world.Index.Save(&data, s.saves.sections...)
	if err == nil {
		err = s.load(&data)
	}
	done.Store(true)
	if err := errors.Join(err, s.group.wait()); err != nil {
		return err
	}
	s.counts.Saves++
	s.counts.Reloads++
	snap := s.world.Index.Snapshot()
	defer snap.Release()
	return errors.Join(s.inspect(snap, s.summary()), s.transfers.rewind(snap), s.singles.rewind(snap))
}

func (s *Injector) load(r io.Reader) error {
	tick, err := s.world.Index.Load(r, s.saves.sections...)
	if err == nil && tick != s.tick {
		err = fmt.Errorf("the load returned tick %d", tick)
	}
	return err
}
