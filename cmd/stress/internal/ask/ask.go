// Package ask answers single questions about a list of boxes, by indexing them.
package ask

import (
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/bench/world"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// Answer names boxes by their place in the list.
type Answer struct {
	Count     int64
	Rows      []uint64
	Distances []float64 // beside Rows, for Nearest
}

// Question is a valid query, waiting for its boxes.
type Question func(boxes []geom.Box) (Answer, error)

// Touching asks for the boxes that overlap shape, in the order of the list.
func Touching(shape geom.Shape) (Question, error) {
	return func(boxes []geom.Box) (a Answer, err error) {
		err = indexed(boxes, func(_ *jobs.Scheduler, snap zones.Snapshot) error {
			hits, err := snap.Append(nil, shape, zones.Filter{})
			for _, h := range hits {
				a.Rows = append(a.Rows, h.ID)
			}
			return err
		})
		slices.Sort(a.Rows)
		a.Count = int64(len(a.Rows))
		return a, err
	}, shape.Err()
}

// Nearest asks for the k boxes closest to p, with ties in the order of the list.
// With flat, heights are left out.
func Nearest(p geom.Vec, k int, flat bool) (Question, error) {
	return func(boxes []geom.Box) (a Answer, err error) {
		if flat {
			boxes = slices.Clone(boxes)
			for i := range boxes {
				boxes[i].Min.Z, boxes[i].Max.Z = 0, 0
			}
		}
		err = indexed(boxes, func(_ *jobs.Scheduler, snap zones.Snapshot) error {
			found, err := snap.Nearest(nil, p, min(k, len(boxes)), math.Inf(1), zones.Filter{})
			for _, n := range found {
				// JSON has no infinity, which opposite ends of float64 are apart.
				a.Rows, a.Distances = append(a.Rows, n.ID), append(a.Distances, min(n.Distance, math.MaxFloat64))
			}
			return err
		})
		a.Count = int64(len(a.Rows))
		return a, err
	}, geom.Point(p).Check()
}

// Pairs counts the pairs of boxes that overlap. It never lists them: a file with
// many rows on one point has more pairs than fit in memory.
func Pairs(boxes []geom.Box) (Answer, error) {
	var ends atomic.Int64
	err := indexed(boxes, func(sched *jobs.Scheduler, snap zones.Snapshot) error {
		return sched.For(len(boxes), func(r jobs.Range) error {
			var sum int64
			piles := map[geom.Box]int{} // counting one anew for each of its rows would be quadratic
			for _, b := range boxes[r.Lo:r.Hi] {
				n, known := piles[b]
				if !known {
					var err error
					if n, err = snap.Count(b.Shape(), zones.Filter{}); err != nil {
						return err
					}
					if n >= 256 {
						piles[b] = n
					}
				}
				sum += int64(n - 1) // not the box itself
			}
			ends.Add(sum)
			return nil
		}).Wait()
	})
	return Answer{Count: ends.Load() / 2}, err
}

func indexed(boxes []geom.Box, query func(*jobs.Scheduler, zones.Snapshot) error) (err error) {
	s := &scene.Scene{IDs: make([]uint64, len(boxes)), Boxes: boxes}
	for i := range s.IDs {
		s.IDs[i] = uint64(i)
	}
	w, err := world.New(s, world.Options{NoRegions: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	if err := w.Tick(s.Load()); err != nil {
		return err
	}
	snap := w.Index.Snapshot()
	defer snap.Release()
	return query(w.Sched, snap)
}
