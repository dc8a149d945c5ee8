package fov_test

import (
	"slices"
	"testing"

	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

// parade is entries that walk past a row of observers. Most have a value, which tells
// the tick, the entry and the parade.
type parade struct {
	*rig
	number int
	value  *fov.Component[[3]int]
}

const paradeObservers = 30

func newParade(t *testing.T, number int) *parade {
	p := &parade{rig: newRig(t), number: number}
	var err error
	p.value, err = fov.AddComponent(p.Views, fov.Accessor[[3]int]{Name: "value", Get: func(h zones.Hit) ([3]int, bool) {
		return [3]int{int(p.tick), int(h.ID), number}, h.ID%5 != 0
	}})
	p.ok(err)
	for id := range uint64(paradeObservers) {
		p.ok(p.Put(id, fov.Observer{Shape: geom.Circle(geom.Vec{X: float64(3 * id)}, 7)}))
	}
	return p
}

func (p *parade) walk() {
	for id := range uint64(100) {
		p.at(id, float64(id+p.tick*(id%3)), 0)
	}
	p.ok(p.try())
}

func (p *parade) result(observer uint64) fov.Result {
	r, err := p.Result(observer)
	p.ok(err)
	return r
}

func (p *parade) check(c fov.Changes, r fov.Result) {
	same := func(got []fov.Seen, change fov.Change) bool {
		want := slices.DeleteFunc(slices.Clone(r.Seen), func(s fov.Seen) bool { return s.Change != change })
		return slices.EqualFunc(got, want, func(s, want fov.Seen) bool {
			value, has := p.value.Of(s)
			return s.Hit == want.Hit && s.Box == want.Box && has == (s.ID%5 != 0) && (!has || value == [3]int{int(r.Tick), int(s.ID), p.number})
		})
	}
	if c.Observer != r.Observer || c.Tick != r.Tick || !same(c.Appeared, fov.Appeared) || !same(c.Moved, fov.Moved) || !slices.Equal(c.Disappeared, r.Disappeared) {
		p.Fatalf("changes %+v for the result %+v", c, r)
	}
}

func TestChangesInOneBufferLastUntilItIsReset(t *testing.T) {
	parades := []*parade{newParade(t, 0), newParade(t, 1)}
	var buffer fov.ChangeBuffer
	for range 3 {
		buffer.Reset()
		var checks []func()
		for range 3 {
			for _, p := range parades {
				p.walk()
			}
			for i := range uint64(2 * paradeObservers) {
				p := parades[i%2]
				c, r := buffer.Append(p.result(i/2)), p.result(i/2).Clone()
				_, _, _ = append(c.Appeared, fov.Seen{}), append(c.Moved, fov.Seen{}), append(c.Disappeared, zones.Hit{}) // must spoil no other list
				checks = append(checks, func() { p.check(c, r) })
			}
		}
		for _, check := range checks {
			check()
		}
	}
}

func TestAReusedChangeBufferDoesNotAllocate(t *testing.T) {
	var parades []*parade
	for number := range 2 {
		p := newParade(t, number)
		p.walk()
		p.walk()
		parades = append(parades, p)
		var buffer fov.ChangeBuffer
		changed := 0
		allocations := testing.AllocsPerRun(3, func() {
			buffer.Reset()
			for id := range uint64(paradeObservers) {
				for _, p := range parades {
					changed += len(buffer.Append(p.result(id)).Moved)
				}
			}
		})
		if allocations != 0 || changed == 0 {
			t.Errorf("%d views: %v allocations for %d changes", len(parades), allocations, changed)
		}
	}
}
