package fov

import (
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/jobrun"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/order"
	"github.com/vicinity/vicinity/zones"
)

// tour is the due observers in spatial order, so that each finds in the cache much of
// what the one before it read.
type tour struct {
	hub    *cut.Hub
	runner *jobrun.Runner
	body   func(lo, hi, worker int) // locate, bound once to spare an allocation
	sorter order.Records
	curve  order.Curve

	due      []*observer
	statuses []status // by index in due
	// A record has its place on the curve as ID, and its index in due as Other.
	given  [1][]order.Record
	sorted []order.Record
}

func (t *tour) init(hub *cut.Hub) {
	t.hub, t.runner, t.body = hub, jobrun.NewRunner(hub.Sched, hub.JobName("fov.views")), t.locate
}

// plan finds the entries that the observers follow, and the order.
func (t *tour) plan(due []*observer) {
	if eval.Oversized(cap(t.statuses), len(due)+1024) {
		t.statuses, t.given[0], t.sorted, t.sorter = nil, nil, nil, order.Records{}
	}
	bounds, _ := t.hub.Cut.Now.Bounds(0)
	t.due, t.curve = due, order.NewCurve(bounds)
	t.statuses, t.given[0] = memory.Sized(t.statuses, len(due)), memory.Sized(t.given[0], len(due))
	if len(due) > 0 {
		t.runner.Run(len(due), 256, t.body)
	}
	t.sorted = t.sorter.Sort(t.runner, t.sorted, t.given[:])
}

func (t *tour) locate(lo, hi, _ int) {
	var room [32]zones.Hit
	var centres [len(room)]geom.Vec
	for due := range slices.Chunk(t.due[lo:hi], len(room)) {
		hits := room[:0]
		for _, o := range due {
			if o.spec.follows {
				hits = append(hits, o.spec.followed)
			}
		}
		found, next := eval.Centres(t.hub.Cut.Now, hits, centres[:]), 0
		for _, o := range due {
			var at status
			if l := &o.spec.sight; l.follows {
				if at.followed, at.anchored = l.followed, found>>next&1 != 0; at.anchored {
					at.anchor = centres[next]
				}
				if next++; l.turns {
					at.facing = t.hub.Volumes.Rotation(int(l.followed.Layer), l.followed.ID)
				}
				t.given[0][lo].ID = t.curve.Place(at.anchor)
			} else {
				t.given[0][lo].ID = t.curve.Place(l.shape.Bounds().Center())
			}
			t.statuses[lo], t.given[0][lo].Other = at, uint64(lo)
			lo++
		}
	}
}

// index returns where the ith of the tour is among the due.
func (t *tour) index(i int) int { return int(t.sorted[i].Other) }

// at returns the ith observer and where it stands.
func (t *tour) at(i int) (*observer, *status) { return t.due[t.index(i)], &t.statuses[t.index(i)] }

// prefetch starts loading the ith observer, if there is one.
func (t *tour) prefetch(i int) {
	if i < len(t.sorted) {
		o, at := t.at(i)
		kernel.Prefetch(t.hub.Kernels, o)
		kernel.Prefetch(t.hub.Kernels, at)
	}
	if i+1 < len(t.sorted) { // the next call reads this
		kernel.Prefetch(t.hub.Kernels, &t.due[t.index(i+1)])
	}
}
