package verify

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// Finder is the part of an index that answers many queries in one job.
type Finder interface {
	FindNeighbors(dst *zones.Lists, o zones.NeighborOptions, after ...jobs.Handle) jobs.Handle
	FindInShapes(dst *zones.Lists, shapes []geom.Shape, f zones.Filter, after ...jobs.Handle) jobs.Handle
	FindOnRays(dst *zones.Lists, rays []geom.Ray, k int, f zones.Filter, after ...jobs.Handle) jobs.Handle
}

// CheckBulk checks the bulk calls, and the single queries that have the same order.
// The index, the view and the sample must all be of the current tick.
func (o *Oracle) CheckBulk(x Finder, v View, w *Sample) error {
	var lists zones.Lists // not kept, so that the heap's figures leave it out
	err := errors.Join(o.checkShapes(x, v, &lists, w), o.checkRays(x, v, &lists))
	if err == nil && o.tick%4 == 1 && len(o.scene.IDs) > 1 { // it costs several ticks
		err = o.checkNeighbors(x, &lists, o.tick%8 == 1)
	}
	return err
}

// oddShape returns a shape of about a region's size that is no box, of another kind each tick.
func (o *Oracle) oddShape() geom.Shape {
	probe := o.probe()
	p, r, angle := probe.Center(), probe.Bounds.Max.X/2-probe.Bounds.Min.X/2, 2*math.Pi*o.rng.Float64()
	turn, plane := geom.AxisAngle(geom.Vec{X: 0.1, Y: 0.2, Z: 1}, angle), geom.XY
	if o.scene.OnXZ {
		plane = geom.XZ
	}
	switch o.tick % 6 {
	case 0:
		return geom.Sector(p, angle, 6*o.rng.Float64(), r).On(plane)
	case 1:
		return geom.RotatedRect(p, angle, r, 2*r).On(plane)
	case 2:
		return geom.Trapezoid(p, angle, 1.5, r/10, r).On(plane)
	case 3:
		return geom.Cuboid(p, turn, geom.Vec{X: 2 * r, Y: r, Z: r})
	case 4:
		return geom.Frustum(p, turn, 1.5, r/10, r, 1)
	}
	star := make([]geom.Vec, 48)
	for i := range star {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(len(star)))
		star[i] = p.Add(geom.Vec{X: cos, Y: sin, Z: sin}.Scale(r * (1 - float64(i%3)/8)))
	}
	return geom.Polygon(star).On(plane)
}

func (o *Oracle) checkShapes(x Finder, v View, lists *zones.Lists, w *Sample) error {
	odd := o.oddShape()
	shapes, want := []geom.Shape{odd}, [][]uint64{o.where(func(slot int) bool { return odd.Overlaps(o.scene.Boxes[slot]) })}
	for _, a := range w.answers {
		shapes, want = append(shapes, a.probe.Shape), append(want, a.ids)
	}
	if err := filled(x.FindInShapes(lists, shapes, entities), lists, len(shapes)); err != nil {
		return fmt.Errorf("FindInShapes: %w", err)
	}
	for i, shape := range shapes {
		if got := lists.IDs(i); !slices.Equal(got, want[i]) {
			return fmt.Errorf("FindInShapes, in %v: %w", shape.Bounds(), difference(got, want[i]))
		}
		hits, err := v.AppendSorted(nil, shape, entities)
		got := make([]uint64, len(hits))
		for j, h := range hits {
			got[j] = h.ID
		}
		if err == nil && !slices.Equal(got, want[i]) {
			err = difference(got, want[i])
		}
		if err != nil {
			return fmt.Errorf("AppendSorted, in %v: %w", shape.Bounds(), err)
		}
	}
	return nil
}

// checkRays aims at an entity, so that there is something to hit.
func (o *Oracle) checkRays(x Finder, v View, lists *zones.Lists) error {
	const k = 8
	from, to := o.probe().Center(), o.scene.Boxes[o.rng.IntN(len(o.scene.Boxes))].Center()
	ray := geom.Segment(from, to)
	want := o.first(k, func(slot int) (float64, bool) { return ray.Hit(o.scene.Boxes[slot]) })
	found, err := v.Cast(nil, ray, entities)
	if err == nil {
		err = filled(x.FindOnRays(lists, []geom.Ray{ray}, k, entities), lists, 1)
	}
	if err != nil {
		return fmt.Errorf("ray from %v to %v: %w", from, to, err)
	}
	if cast, listed := neighbors(found[:min(k, len(found))]), ranked(lists, 0); !slices.Equal(cast, want) || !slices.Equal(listed, want) {
		return fmt.Errorf("ray from %v to %v: Cast gave %+v and FindOnRays %+v, want %+v", from, to, cast, listed, want)
	}
	return nil
}

// checkNeighbors asks for the nearest, or else for all that are as near as one entity's fourth.
func (o *Oracle) checkNeighbors(x Finder, lists *zones.Lists, nearest bool) error {
	const k, crowd = 4, 32
	n := len(o.scene.IDs)
	slots := [...]int{o.rng.IntN(n), o.rng.IntN(n), o.rng.IntN(n)}
	q := zones.NeighborOptions{Of: entities, Among: entities, K: k, Distances: true}
	if !nearest {
		q.K, q.Distances, q.Within = 0, false, slices.MaxFunc(o.first(k, o.distanceFrom(slots[0])), closer).Distance
		lists.Limit = min(crowd*n, 1<<27)
	}
	if err := filled(x.FindNeighbors(lists, q), lists, n); !nearest && errors.Is(err, zones.ErrTooManyResults) {
		return nil
	} else if err != nil {
		return fmt.Errorf("FindNeighbors: %w", err)
	}
	for _, slot := range slots {
		id, measure := o.scene.IDs[slot], o.distanceFrom(slot)
		i, ok := lists.Find(zones.Hit{ID: id})
		if !ok {
			return fmt.Errorf("FindNeighbors: ID %d has no list", id)
		}
		if nearest {
			if got, want := ranked(lists, i), o.first(k, measure); !slices.Equal(got, want) {
				return fmt.Errorf("FindNeighbors, nearest to ID %d: got %+v, want %+v", id, got, want)
			}
			continue
		}
		want := o.where(func(other int) bool {
			d, ok := measure(other)
			return ok && d <= q.Within
		})
		if got := lists.IDs(i); !slices.Equal(got, want) {
			return fmt.Errorf("FindNeighbors, within %v of ID %d: %w", q.Within, id, difference(got, want))
		}
	}
	return nil
}

// distanceFrom returns a measure of how far the other entities are from one.
func (o *Oracle) distanceFrom(slot int) func(other int) (float64, bool) {
	from := o.scene.Boxes[slot]
	return func(other int) (float64, bool) {
		b := &o.scene.Boxes[other]
		return geom.Box{Min: b.Min.Sub(from.Max), Max: b.Max.Sub(from.Min)}.Distance(geom.Vec{}), other != slot
	}
}

// filled waits for a job that must make n lists.
func filled(job jobs.Handle, lists *zones.Lists, n int) error {
	err := job.Wait()
	if err == nil && lists.Len() != n {
		return fmt.Errorf("%d lists, want %d", lists.Len(), n)
	}
	return err
}

func ranked(lists *zones.Lists, i int) (list []neighbor) {
	for j, id := range lists.IDs(i) {
		list = append(list, neighbor{id, lists.Distances(i)[j]})
	}
	return list
}
