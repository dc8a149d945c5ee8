package verify

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/goloop"
	"github.com/vicinity/vicinity/zones"
)

// View is the part of a snapshot that is checked.
type View interface {
	Tick() uint64
	Append(dst []zones.Hit, shape geom.Shape, filter zones.Filter) ([]zones.Hit, error)
	AppendSorted(dst []zones.Hit, shape geom.Shape, filter zones.Filter) ([]zones.Hit, error)
	Cast(dst []zones.Neighbor, ray geom.Ray, filter zones.Filter) ([]zones.Neighbor, error)
	Count(shape geom.Shape, filter zones.Filter) (int, error)
	Get(hit zones.Hit) (zones.Entry, error)
	Nearest(dst []zones.Neighbor, p geom.Vec, k int, maxDistance float64, filter zones.Filter) ([]zones.Neighbor, error)
}

// CheckQueries compares a region query, a round query and a nearest query on the
// current tick with a scan of every entity. The scan also checks the R-tree.
func (o *Oracle) CheckQueries(v View) error {
	probe := o.probe()
	want := o.scan(probe)
	if fromTree := o.search(probe); !slices.Equal(fromTree, want) {
		return fmt.Errorf("rtree against brute force, in %v: %w", probe.Bounds, difference(fromTree, want))
	}
	var c Checker
	if err := c.query(v, probe, want); err != nil {
		return err
	}

	probe = o.probe()
	center, radius := probe.Center(), probe.Bounds.Max.X/2-probe.Bounds.Min.X/2
	round := scene.Region{Shape: geom.Circle(center, radius), Bounds: everywhere()}
	if o.scene.Is3D {
		round.Shape = geom.Sphere(center, radius)
	}
	round.Bounds.Min.X, round.Bounds.Max.X = center.X-2*radius, center.X+2*radius
	if err := c.query(v, &round, o.scan(&round)); err != nil {
		return fmt.Errorf("within %v of %v: %w", radius, center, err)
	}
	return o.checkNearest(v, o.probe().Center())
}

// CheckEntries compares every entity's box with the scene's. A larger scene than
// entriesATick takes several ticks to go round.
func (o *Oracle) CheckEntries(v View) error {
	const entriesATick = 1 << 16
	for range min(len(o.scene.IDs), entriesATick) {
		o.slot = (o.slot + 1) % len(o.scene.IDs)
		if err := (entry{o.scene.IDs[o.slot], o.scene.Boxes[o.slot]}).check(v); err != nil {
			return err
		}
	}
	return nil
}

func (o *Oracle) probe() *scene.Region { return &o.probes[o.rng.IntN(len(o.probes))] }

func (o *Oracle) search(r *scene.Region) []uint64 {
	ids := o.tree.Append(nil, r)
	slices.Sort(ids)
	return ids
}

const scanChunk = 1 << 15

func (o *Oracle) scan(r *scene.Region) []uint64 {
	return o.where(func(slot int) bool { return r.Overlaps(&o.scene.Boxes[slot]) })
}

// where returns the IDs of the entities that keep accepts, in order.
func (o *Oracle) where(keep func(slot int) bool) []uint64 {
	found := make([][]uint64, goloop.Workers())
	goloop.For(len(found), len(o.scene.Boxes), scanChunk, func(w, lo, hi int) {
		for i := lo; i < hi; i++ {
			if keep(i) {
				found[w] = append(found[w], o.scene.IDs[i])
			}
		}
	})
	ids := slices.Concat(found...)
	slices.Sort(ids)
	return ids
}

type neighbor struct {
	ID       uint64
	Distance float64
}

func neighbors(found []zones.Neighbor) (list []neighbor) {
	for _, n := range found {
		list = append(list, neighbor{n.ID, n.Distance})
	}
	return list
}

func closer(a, b neighbor) int {
	return cmp.Or(cmp.Compare(a.Distance, b.Distance), cmp.Compare(a.ID, b.ID))
}

// first returns the k first by distance and ID, of the entities that measure accepts.
func (o *Oracle) first(k int, measure func(slot int) (float64, bool)) []neighbor {
	best := make([][]neighbor, goloop.Workers())
	goloop.For(len(best), len(o.scene.Boxes), scanChunk, func(w, lo, hi int) {
		own := best[w]
		for i := lo; i < hi; i++ {
			if d, ok := measure(i); ok && (len(own) < k || d <= own[k-1].Distance) {
				n := neighbor{o.scene.IDs[i], d}
				at, _ := slices.BinarySearchFunc(own, n, closer)
				own = slices.Insert(own, at, n)
				own = own[:min(len(own), k)]
			}
		}
		best[w] = own
	})
	all := slices.Concat(best...)
	slices.SortFunc(all, closer)
	return all[:min(len(all), k)]
}

func (o *Oracle) checkNearest(v View, p geom.Vec) error {
	const k = 10
	want := o.first(k, func(slot int) (float64, bool) { return o.scene.Boxes[slot].Distance(p), true })
	found, err := v.Nearest(nil, p, k, math.Inf(1), entities)
	if err != nil {
		return fmt.Errorf("nearest to %v: %w", p, err)
	}
	if got := neighbors(found); !slices.Equal(got, want) {
		return fmt.Errorf("nearest to %v: got %+v, want %+v", p, got, want)
	}
	return nil
}

// difference names the first difference between two sorted, unequal lists.
func difference(got, want []uint64) error {
	i := 0
	for i < len(got) && i < len(want) && got[i] == want[i] {
		i++
	}
	switch {
	case i == len(got), i < len(want) && want[i] < got[i]:
		return fmt.Errorf("ID %d is missing", want[i])
	case i > 0 && got[i] == got[i-1]:
		return fmt.Errorf("ID %d comes twice", got[i])
	}
	return fmt.Errorf("ID %d does not belong", got[i])
}

func everywhere() geom.Box {
	inf := math.Inf(1)
	return geom.Box{Min: geom.Vec{X: -inf, Y: -inf, Z: -inf}, Max: geom.Vec{X: inf, Y: inf, Z: inf}}
}

// entities leaves out the layers that do not hold the scene.
var entities = zones.Filter{Layers: zones.Only(zones.DefaultLayer)}
