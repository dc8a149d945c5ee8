// Package chaos surrounds a world's ticks with the worst that a program may
// legally do, and checks that each of those things has exactly its own effect.
//
// None of the faults may change the scene's entries or events, so a run has the
// same event hash with an [Injector] as without. Whatever a fault writes goes to
// layers and regions of the injector's own.
package chaos

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/bench/world"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/goloop"
	"github.com/vicinity/vicinity/zones"
)

// Counts says how often each fault happened.
type Counts struct {
	Yields int64 `json:"yields"`
	Stalls int64 `json:"stalls"`
	// Overtaken counts the stalls during which a tick ran to its end.
	Overtaken int64 `json:"stalls_overtaken"`
	// Windows counts yields and stalls by where they were. It leaves out the
	// windows in which there was none.
	Windows map[string]int64 `json:"windows"`

	Unreleased int64 `json:"unreleased_snapshots"`
	Rereads    int64 `json:"old_snapshot_checks"`
	Panics     int64 `json:"panics"`
	// RegionEdits counts only those made while a tick was running.
	RegionEdits  int64 `json:"region_edits"`
	Commits      int64 `json:"commits"`
	Conflicts    int64 `json:"conflicts"`
	SingleWrites int64 `json:"single_writes"`
	Saves        int64 `json:"saves"`
	Loads        int64 `json:"loads"`
	Reloads      int64 `json:"reloads"`
	RefusedLoads int64 `json:"refused_loads"`
	Collections  int64 `json:"collections"`
}

// Injector makes the faults of one run. The goroutine that drives the world calls
// Begin and End around each tick, and Between once it has read the tick's events.
type Injector struct {
	scene  *scene.Scene
	world  *world.World
	rng    *rand.Rand
	counts Counts

	stalls    stalls
	transfers *transfers
	singles   *singles
	regions   regions
	snapshots snapshots
	saves     saves

	tick    uint64
	began   time.Time
	pace    time.Duration // how long the last tick took
	ticking atomic.Bool
	group   group
}

// New starts injecting faults into a world that has had its first tick. Saves and loads
// include the world's regions, and the given sections.
func New(s *scene.Scene, w *world.World, seed uint64, sections ...zones.Section) (_ *Injector, err error) {
	st := &Injector{scene: s, world: w, rng: rand.New(rand.NewPCG(seed, 6)), pace: time.Millisecond}
	st.saves.sections = append([]zones.Section{w.Regions.Section(regionSection, nil)}, sections...)
	st.regions.shapes = s.Probes(256)
	positions := positions(s.Probes(61))
	if st.transfers, err = newTransfers(w.Index, positions); err != nil {
		return nil, err
	}
	if st.singles, err = newSingles(w.Index, positions); err != nil {
		return nil, err
	}
	cut.Of(w.Index).Hook.Set(st.stalls.at)
	return st, nil
}

// Begin starts the faults that run beside a tick, after the scene's Step.
func (s *Injector) Begin(tick uint64) {
	s.tick = tick
	s.ticking.Store(true)
	s.stalls.draw(s.rng, s.pace)
	s.transfers.start(&s.group, s.rng, s.ticking.Load)
	s.singles.write(&s.group, s.rng, s.ticking.Load)
	s.editRegions()
	s.panicJob()
	s.loadBeside()
	if s.due(8, 5) {
		s.counts.Collections++
		wait := s.moment()
		s.group.do("collection", func() error {
			time.Sleep(wait)
			runtime.GC()
			return nil
		})
	}
	s.began = time.Now()
}

// End waits for what Begin started, and reports the first things that are wrong.
func (s *Injector) End() error {
	s.pace = time.Since(s.began)
	s.ticking.Store(false)
	s.stalls.ended.Store(s.tick)
	if err := s.group.wait(); err != nil {
		return err
	}
	snap := s.world.Index.Snapshot()
	defer snap.Release()
	return errors.Join(s.transfers.check(snap), s.singles.check(snap), s.checkRegions())
}

// Between runs the faults that need the world to stand at a tick.
func (s *Injector) Between() error {
	if err := s.holdSnapshots(); err != nil {
		return err
	}
	return s.saveAndLoad()
}

// Stop ends the faults after the last tick, and checks what was still going on.
func (s *Injector) Stop() (*Counts, error) {
	cut.Of(s.world.Index).Hook.Set(nil)
	err := errors.Join(s.finishSave(), s.stopHolding())
	c := s.counts
	s.stalls.count(&c)
	c.Commits, c.Conflicts = s.transfers.commits.Load(), s.transfers.conflicts.Load()
	c.SingleWrites, c.RegionEdits = s.singles.total.Load(), s.regions.edits.Load()
	return &c, err
}

// due picks about one tick in n, and always the given one, so that a short run
// meets every fault.
func (s *Injector) due(n int, first uint64) bool {
	return s.rng.IntN(n) == 0 && s.tick > first || s.tick == first
}

// moment returns a delay that is likely to end within the coming tick.
func (s *Injector) moment() time.Duration { return time.Duration(s.rng.Float64() * float64(s.pace)) }

func fork(rng *rand.Rand) *rand.Rand { return rand.New(rand.NewPCG(rng.Uint64(), 0)) }

// group is goroutines and what went wrong in them.
type group struct {
	running sync.WaitGroup
	mu      sync.Mutex
	err     error
}

func (c *group) do(name string, fn func() error) {
	c.running.Go(func() {
		if err := goloop.Guard(fn); err != nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.err = errors.Join(c.err, fmt.Errorf("%s: %w", name, err))
		}
	})
}

func (c *group) wait() error {
	c.running.Wait()
	err := c.err
	c.err = nil
	return err
}
