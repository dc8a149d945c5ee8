package city

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sort"

	"github.com/vicinity/vicinity/bench/peer"
	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/goloop"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// Checker works out by brute force what a city must report. Its one shortcut is
// to sort everything along X and test only what lies in the same strip.
type Checker struct {
	plan    *plan
	scene   *scene.Scene
	entries []entry // by their least X
	widest  float64

	// What it found the last time.
	occupants [][]uint64
	evaluated []uint64 // by region, the tick
	turns     []int    // and how many it has had
	pairs     [][2]uint64
	seen      []map[uint64]geom.Box
}

type entry struct {
	id  uint64
	box geom.Box
}

// Report is what Vicinity said in one tick.
type Report struct {
	Regions []peer.Event
	Due     []bool // by region
	Pairs   []trigger.PairEvent
	Views   []fov.Result
}

// Report adds the last tick's pairs and views to what its regions said.
func (c *City) Report(events []peer.Event, due []bool) *Report {
	return &Report{events, due, slices.Collect(c.Pairs.Events()), slices.Collect(c.Views.Results())}
}

// NewChecker returns the checker of a city of s that has not ticked yet.
func NewChecker(c *City, s *scene.Scene) *Checker {
	n := len(c.regions)
	return &Checker{
		plan: c.plan, scene: s, occupants: make([][]uint64, n), evaluated: make([]uint64, n), turns: make([]int, n),
		seen: make([]map[uint64]geom.Box, len(c.observers)),
	}
}

// Check names the first fault of each system. It must be called after every tick.
func (k *Checker) Check(r *Report) error {
	k.entries = k.entries[:0]
	for slot, id := range k.scene.IDs {
		k.entries = append(k.entries, entry{id, k.scene.Boxes[slot]})
	}
	for _, b := range k.plan.blocks {
		box, err := k.plan.grid.Box(b)
		if err != nil {
			return err
		}
		k.entries = append(k.entries, entry{b.ID, box})
	}
	for _, v := range k.plan.props {
		k.entries = append(k.entries, entry{v.ID, v.Bounds()})
	}
	for i := range k.entries {
		k.widest = max(k.widest, k.entries[i].box.Size().X)
	}
	slices.SortFunc(k.entries, func(a, b entry) int { return cmp.Compare(a.box.Min.X, b.box.Min.X) })
	return errors.Join(k.checkRegions(r.Regions, r.Due), k.checkPairs(r.Pairs), k.checkViews(r.Views))
}

// touching yields the entries that touch b.
func (k *Checker) touching(b geom.Box) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		first := sort.Search(len(k.entries), func(i int) bool { return k.entries[i].box.Min.X >= b.Min.X-k.widest-1 })
		for i := first; i < len(k.entries) && k.entries[i].box.Min.X <= b.Max.X; i++ {
			if t := &k.entries[i]; scene.Touch(&t.box, &b) && !yield(t) {
				return
			}
		}
	}
}

func hitOf(id uint64) zones.Hit {
	if id >= firstProp {
		return zones.Hit{ID: id, Layer: propLayer}
	}
	if id >= firstBlock {
		return zones.Hit{ID: id, Layer: blockLayer}
	}
	return zones.Hit{ID: id}
}

// each returns what find gives for 0 to n, in that order.
func each[T any](n int, find func(i int) []T) []T {
	found := make([][]T, n)
	goloop.For(goloop.Workers(), n, 16, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			found[i] = find(i)
		}
	})
	return slices.Concat(found...)
}

// changes yields in order what is in only one of two sorted lists, and whether that is now.
func changes[T any](before, now []T, compare func(a, b T) int) iter.Seq2[T, bool] {
	return func(yield func(T, bool) bool) {
		for more := true; more && len(before)+len(now) > 0; {
			switch {
			case len(before) == 0 || len(now) > 0 && compare(now[0], before[0]) < 0:
				more, now = yield(now[0], true), now[1:]
			case len(now) == 0 || compare(now[0], before[0]) > 0:
				more, before = yield(before[0], false), before[1:]
			default:
				before, now = before[1:], now[1:]
			}
		}
	}
}

// same names the first difference between two lists.
func same[T comparable](what string, got, want []T) error {
	at := func(list []T, i int) string {
		if i == len(list) {
			return "no more"
		}
		return fmt.Sprintf("%+v", list[i])
	}
	for i := range max(len(got), len(want)) {
		if i == len(got) || i == len(want) || got[i] != want[i] {
			return fmt.Errorf("%s %d: got %s, want %s", what, i+1, at(got, i), at(want, i))
		}
	}
	return nil
}

func (k *Checker) checkRegions(got []peer.Event, due []bool) error {
	for i, r := range k.plan.regions {
		waited, period := k.plan.tick-k.evaluated[i], uint64(r.Every)
		longest := period
		if k.turns[i] == 1 { // staggering may put off the second turn
			longest = 2*period - 1
		}
		switch {
		case !due[i] && (k.turns[i] == 0 || waited >= longest):
			return fmt.Errorf("region %d is due and was not evaluated", i)
		case due[i] && k.turns[i] > 0 && waited < period:
			return fmt.Errorf("region %d was evaluated after %d ticks, not %d", i, waited, period)
		case due[i]:
			k.evaluated[i], k.turns[i] = k.plan.tick, k.turns[i]+1
		}
	}
	return same("region event", got, each(len(due), func(i int) (events []peer.Event) {
		if !due[i] {
			return nil
		}
		var inside []uint64
		area, target := &k.scene.Regions[i], k.plan.regions[i].Target
		for t := range k.touching(area.Bounds) {
			if t.id < firstProp && (target == trigger.Both || (target == trigger.Static) == (t.id >= firstBlock)) && area.Overlaps(&t.box) {
				inside = append(inside, t.id)
			}
		}
		slices.Sort(inside)
		for id, enter := range changes(k.occupants[i], inside, cmp.Compare) {
			events = append(events, peer.Event{ID: id, Region: int32(i), Enter: enter})
		}
		k.occupants[i] = inside
		return events
	}))
}

func (k *Checker) checkPairs(got []trigger.PairEvent) error {
	now := each(len(k.entries), func(i int) (pairs [][2]uint64) {
		a := &k.entries[i]
		for j := i + 1; j < len(k.entries) && k.entries[j].box.Min.X <= a.box.Max.X; j++ {
			if b := &k.entries[j]; scene.Touch(&a.box, &b.box) && min(a.id, b.id) < firstBlock &&
				(max(a.id, b.id) < firstProp || k.plan.body(a).Overlaps(k.plan.body(b))) {
				pairs = append(pairs, [2]uint64{min(a.id, b.id), max(a.id, b.id)})
			}
		}
		return pairs
	})
	compare := func(p, q [2]uint64) int { return slices.Compare(p[:], q[:]) }
	slices.SortFunc(now, compare)
	var want []trigger.PairEvent
	for p, enter := range changes(k.pairs, now, compare) {
		e := trigger.PairEvent{Pair: zones.Pair{A: hitOf(p[0]), B: hitOf(p[1])}, Kind: trigger.Leave}
		if enter {
			e.Kind = trigger.Enter
		}
		want = append(want, e)
	}
	k.pairs = now
	return same("pair event", got, want)
}

// viewLine is one line of an observer's result.
type viewLine struct {
	Observer uint64
	What     string // "fresh" opens a result; then a fov.Change, or "disappeared"
	Entry    zones.Hit
	Box      geom.Box
}

func (k *Checker) checkViews(results []fov.Result) error {
	var got []viewLine
	for _, r := range results {
		got = append(got, viewLine{Observer: r.Observer, What: "fresh"})
		for _, s := range r.Seen {
			got = append(got, viewLine{r.Observer, s.Change.String(), s.Hit, s.Box})
		}
		for _, h := range r.Disappeared {
			got = append(got, viewLine{Observer: r.Observer, What: "disappeared", Entry: h})
		}
	}
	return same("sighting", got, each(len(k.plan.observers), k.viewLines))
}

func (k *Checker) viewLines(i int) []viewLine {
	o, id, tick := &k.plan.observers[i], uint64(i), k.plan.tick
	if tick < o.Start || (tick-o.Start)%uint64(o.Frequency.Ticks()) != 0 {
		return nil
	}
	lines := []viewLine{{Observer: id, What: "fresh"}}
	before, now := k.seen[i], map[uint64]geom.Box{}
	for _, t := range k.visible(i) {
		change := fov.Moved
		if box, known := before[t.id]; !known {
			change = fov.Appeared
		} else if box == t.box {
			change = fov.Unchanged
		}
		now[t.id], lines = t.box, append(lines, viewLine{id, change.String(), hitOf(t.id), t.box})
		delete(before, t.id)
	}
	for _, gone := range slices.Sorted(maps.Keys(before)) {
		lines = append(lines, viewLine{Observer: id, What: "disappeared", Entry: hitOf(gone)})
	}
	k.seen[i] = now
	return lines
}

// visible returns what an observer sees, by ID.
func (k *Checker) visible(i int) (seen []*entry) {
	o, eye := &k.plan.observers[i], k.scene.Boxes[i*perObserver].Center()
	shape, ruled := o.Shape.Translate(eye), o.Predicate.String() != ""
	var occluders []*geom.Body
	for t := range k.touching(geom.Point(eye).Grow(3 * viewRange)) {
		_, known := k.seen[i][t.id]
		if t.id != o.Follow.ID && t.id < firstProp && (!ruled || noticed(t.id)) && (shape.Overlaps(t.box) || known && shape.Near(t.box, o.ExitMargin)) {
			seen = append(seen, t)
		} else if t.id >= firstProp && o.Occluders != nil {
			occluders = append(occluders, k.plan.body(t))
		}
	}
	seen = slices.DeleteFunc(seen, func(t *entry) bool {
		return slices.ContainsFunc(occluders, func(b *geom.Body) bool {
			_, hit := new(geom.Body).Cast(geom.Segment(eye, t.box.Center()), b)
			return hit
		})
	})
	if o.Nearest > 0 {
		slices.SortFunc(seen, func(a, b *entry) int {
			return cmp.Or(cmp.Compare(a.box.Distance(eye), b.box.Distance(eye)), cmp.Compare(a.id, b.id))
		})
		seen = seen[:min(len(seen), o.Nearest)]
	}
	slices.SortFunc(seen, func(a, b *entry) int { return cmp.Compare(a.id, b.id) })
	return seen
}
