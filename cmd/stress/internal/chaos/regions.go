package chaos

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// firstKey keeps the injector's regions apart from the scene's, which are keyed by
// their place.
const firstKey = scene.MaxRegions

// regions are created, moved and destroyed among the scene's own while a tick
// runs. An edit made during the fence must count in that tick. One that races
// with the evaluation may count in that tick or the next, but only as a whole.
type regions struct {
	shapes []scene.Region
	slots  [6]*region
	all    []*region // those in slots, and destroyed ones that may owe Leaves
	keys   uint64
	edits  atomic.Int64
}

type region struct {
	handle trigger.Handle
	// now is the last edit. If that was racing, the tick may still see old.
	now, old version
	racing   bool
	inside   map[zones.Hit]bool // according to the events
}

// version is one description of a region. With a nil shape there is no region.
type version struct {
	key   uint64
	shape *scene.Region
}

func (s *Injector) editRegions() {
	g := &s.regions
	var inFence, racing []func() error
	for slot := range g.slots {
		switch s.rng.IntN(4) {
		case 0:
			inFence = append(inFence, s.planEdit(slot, false))
		case 1:
			racing = append(racing, s.planEdit(slot, true))
		}
	}
	// The racing edits start from the fence, as the evaluation comes next.
	wait := s.moment() / 2
	s.stalls.inFence.Store(new(func() {
		var err error
		for _, edit := range inFence {
			err = errors.Join(err, edit())
		}
		s.group.do("region edit", func() error {
			for _, edit := range racing {
				for start := time.Now(); s.ticking.Load() && time.Since(start) < wait/time.Duration(len(racing)); {
					runtime.Gosched()
				}
				err = errors.Join(err, edit())
			}
			return err
		})
	}))
}

// planEdit notes an edit as made, and returns the function that makes it.
func (s *Injector) planEdit(slot int, racing bool) func() error {
	g, set := &s.regions, s.world.Regions
	g.keys++
	next := version{firstKey + g.keys, &g.shapes[s.rng.IntN(len(g.shapes))]}
	// A scan of the scene knows only this layer.
	def := trigger.Region{Key: next.key, Shape: next.shape.Shape, Filter: zones.Filter{Layers: zones.Only(zones.DefaultLayer)}}
	r := g.slots[slot]
	edit := func() error { return set.Update(r.handle, def) }
	if r == nil {
		r = &region{inside: make(map[zones.Hit]bool)}
		g.slots[slot], g.all = r, append(g.all, r)
		edit = func() (err error) {
			r.handle, err = set.Create(def)
			return err
		}
	} else if s.rng.IntN(3) == 0 {
		g.slots[slot], next = nil, version{key: r.now.key}
		edit = func() error {
			if err := set.Destroy(r.handle); err != nil {
				return err
			}
			if err := set.Update(r.handle, def); !errors.Is(err, trigger.ErrNoRegion) {
				return errors.Join(errors.New("a destroyed region's handle was not refused"), err)
			}
			return nil
		}
	}
	r.old, r.now, r.racing = r.now, next, racing
	return func() error {
		if s.ticking.Load() {
			g.edits.Add(1)
		}
		return edit()
	}
}

func (s *Injector) checkRegions() error {
	g := &s.regions
	keys := make(map[*region]uint64) // that the tick's events carried
	for e := range s.world.Regions.Events() {
		if e.Key < firstKey {
			continue
		}
		i := slices.IndexFunc(g.all, func(r *region) bool { return r.handle == e.Region })
		if i < 0 {
			return fmt.Errorf("an event of a region that is gone: %+v", e)
		}
		r := g.all[i]
		if r.inside[e.Hit] != (e.Kind == trigger.Leave) {
			return fmt.Errorf("an edited region's events do not alternate: %+v", e)
		}
		if keys[r] = e.Key; e.Kind == trigger.Enter {
			r.inside[e.Hit] = true
		} else {
			delete(r.inside, e.Hit)
		}
	}
	var kept []*region
	for _, r := range g.all {
		key, told := keys[r]
		shows := func(v version) bool {
			// The Leaves of a destroyed region carry whichever key it was last seen with.
			return (!told || key == v.key || v.shape == nil) && maps.Equal(r.inside, s.occupants(v.shape))
		}
		if !shows(r.now) && (!r.racing || !shows(r.old)) {
			return fmt.Errorf("the events of an edited region, with key %d, leave %d entries in it, which are not the %d that a scan finds for key %d",
				key, len(r.inside), len(s.occupants(r.now.shape)), r.now.key)
		}
		if r.now.shape != nil || r.racing {
			kept = append(kept, r)
		}
		r.racing = false
	}
	g.all = kept
	return nil
}

// occupants scans the scene.
func (s *Injector) occupants(r *scene.Region) map[zones.Hit]bool {
	if r == nil {
		return nil
	}
	inside := make(map[zones.Hit]bool)
	for i := range s.scene.Boxes {
		if r.Overlaps(&s.scene.Boxes[i]) {
			inside[zones.Hit{ID: s.scene.IDs[i]}] = true
		}
	}
	return inside
}
