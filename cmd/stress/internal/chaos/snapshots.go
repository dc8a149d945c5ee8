package chaos

import (
	"errors"
	"fmt"
	"math"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

// unreleased is how many snapshots are never released. Each costs a copy of the
// index, so a soak's heap is flat only with a bound on them.
const unreleased = 3

// snapshots are old ones, which must go on showing their tick in full.
type snapshots struct {
	kept      []held
	temporary *held // released after a while, so that old memory does come back
	turns     int
}

type held struct {
	snap zones.Snapshot
	summary
}

// summary sums up every entity of the scene at one tick.
type summary struct {
	tick, sum uint64
	count     int
}

func (t *summary) add(id uint64, b *geom.Box) {
	for _, x := range [...]float64{b.Min.X, b.Min.Y, b.Min.Z, b.Max.X, b.Max.Y, b.Max.Z} {
		if x == 0 {
			x = 0 // not -0
		}
		id = scene.Mix(id + math.Float64bits(x))
	}
	t.sum += id
	t.count++
}

func (s *Injector) summary() summary {
	t := summary{tick: s.tick}
	for i, id := range s.scene.IDs {
		t.add(id, &s.scene.Boxes[i])
	}
	return t
}

// inspect checks the whole of a snapshot.
func (s *Injector) inspect(snap zones.Snapshot, want summary) error {
	got := summary{tick: snap.Tick()}
	for e, err := range snap.All(zones.Filter{Layers: zones.Only(zones.DefaultLayer)}) {
		if err != nil {
			return err
		}
		got.add(e.ID, &e.Box)
	}
	if got != want {
		return fmt.Errorf("it shows tick %d and %d entries with checksum %016x, want tick %d and %d with %016x",
			got.tick, got.count, got.sum, want.tick, want.count, want.sum)
	}
	_, torn := s.transfers.balances(snap)
	_, disordered := s.singles.newest(snap)
	return errors.Join(torn, disordered)
}

func (s *Injector) holdSnapshots() error {
	h := &s.snapshots
	if len(h.kept) < unreleased && s.tick%2 == 1 {
		h.kept = append(h.kept, held{s.world.Index.Snapshot(), s.summary()})
		s.counts.Unreleased++
	}
	if s.due(16, 2) {
		if err := s.releaseTemporary(); err != nil {
			return err
		}
		h.temporary = &held{s.world.Index.Snapshot(), s.summary()}
	}
	if s.due(8, 4) {
		h.turns++
		return s.reread(&h.kept[h.turns%len(h.kept)])
	}
	return nil
}

func (s *Injector) reread(h *held) error {
	s.counts.Rereads++
	if err := s.inspect(h.snap, h.summary); err != nil {
		return fmt.Errorf("a snapshot held since tick %d has changed: %w", h.tick, err)
	}
	return nil
}

func (s *Injector) releaseTemporary() error {
	h := s.snapshots.temporary
	if h == nil {
		return nil
	}
	s.snapshots.temporary = nil
	err := s.reread(h)
	h.snap.Release()
	if _, late := h.snap.Get(zones.Hit{ID: 1}); !errors.Is(late, zones.ErrReleased) {
		return errors.Join(err, errors.New("a released snapshot was not refused"), late)
	}
	return err
}

func (s *Injector) stopHolding() error {
	err := s.releaseTemporary()
	for i := range s.snapshots.kept {
		err = errors.Join(err, s.reread(&s.snapshots.kept[i]))
	}
	return err
}
