// Package verify checks Vicinity's answers against tidwall/rtree and brute force.
//
// An [Oracle] follows the scene tick by tick and knows the right events. For each
// tick it also leaves a [Sample], against which any goroutine can check a
// snapshot while the scene moves on.
package verify

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/vicinity/vicinity/bench/peer"
	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/internal/goloop"
)

// Oracle knows what each tick of a scene must give. One goroutine drives it.
type Oracle struct {
	scene  *scene.Scene
	tree   *peer.Tree
	probes []scene.Region
	rng    *rand.Rand
	every  uint64
	tick   uint64
	last   []uint64 // by region, the tick of its last evaluation
	slot   int      // where the next CheckEntries starts
	want   []peer.Event
}

// NewOracle starts at tick 0, for regions that are evaluated once in every ticks.
func NewOracle(s *scene.Scene, every int, seed uint64) *Oracle {
	return &Oracle{
		scene: s, tree: peer.NewTree(s, peer.UsualMargin(s), goloop.Workers()), probes: s.Probes(4096),
		rng: rand.New(rand.NewPCG(seed, 4)), every: uint64(max(every, 1)), last: make([]uint64, len(s.Regions)),
	}
}

// Advance follows the scene's Step to the next tick.
func (o *Oracle) Advance(c *scene.Changes) {
	o.tick++
	o.tree.Apply(c)
}

// CheckEvents compares the tick's events, in order, with the right ones for the
// regions marked in due, and checks that those were the regions to evaluate.
// It must be called once in each tick.
func (o *Oracle) CheckEvents(got []peer.Event, due []bool) error {
	if err := o.checkSchedule(due); err != nil {
		return err
	}
	o.tree.Evaluate(due)
	o.want = slices.AppendSeq(o.want[:0], o.tree.Events())
	slices.SortFunc(o.want, compareEvents)
	if slices.Equal(got, o.want) {
		return nil
	}
	return describe(got, o.want)
}

func (o *Oracle) checkSchedule(due []bool) error {
	for r, evaluated := range due {
		waited, longest := o.tick-o.last[r], o.every
		if o.last[r] == 0 { // staggering may put off the second turn
			longest = 2*o.every - 1
		}
		switch {
		case !evaluated && (o.tick == 0 || waited >= longest):
			return fmt.Errorf("region %d is due and was not evaluated", r)
		case evaluated && o.tick > 0 && waited < o.every:
			return fmt.Errorf("region %d was evaluated after %d ticks, not %d", r, waited, o.every)
		case evaluated:
			o.last[r] = o.tick
		}
	}
	return nil
}

func compareEvents(a, b peer.Event) int {
	if a.Region != b.Region {
		return cmp.Compare(a.Region, b.Region)
	}
	return cmp.Compare(a.ID, b.ID)
}

// describe names the first difference between two lists that are not equal.
func describe(got, want []peer.Event) error {
	sorted := slices.Clone(got)
	slices.SortStableFunc(sorted, compareEvents)
	if slices.Equal(sorted, want) {
		return fmt.Errorf("the %d events are right, but not ordered by region and ID", len(got))
	}
	i := 0
	for i < len(sorted) && i < len(want) && sorted[i] == want[i] {
		i++
	}
	var fault string
	var e peer.Event
	switch {
	case i == len(sorted), i < len(want) && compareEvents(want[i], sorted[i]) < 0:
		fault, e = "missing", want[i]
	case i > 0 && sorted[i] == sorted[i-1]:
		fault, e = "duplicate", sorted[i]
	default:
		fault, e = "unexpected", sorted[i]
	}
	kind := "Leave"
	if e.Enter {
		kind = "Enter"
	}
	return fmt.Errorf("%s event: %s of ID %d in region %d (got %d events, want %d)", fault, kind, e.ID, e.Region, len(got), len(want))
}
