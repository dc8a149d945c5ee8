// Package ask answers single questions about a file, by indexing its boxes.
// Where the scene has a feature's geometry, that decides, and not its box.
package ask

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/bench/world"
	"github.com/vicinity/vicinity/cmd/stress/internal/scenefile"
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

// Question is a valid query, waiting for its file.
type Question func(*scenefile.Scene) (Answer, error)

// Touching asks for what overlaps shape, in the order of the list. anchor is the
// centre of a round shape, or a corner of a box.
func Touching(shape geom.Shape, anchor geom.Vec) (Question, error) {
	touches := func(f feature) bool {
		// A shape that meets no edge is wholly inside a polygon, or wholly outside.
		level := geom.Vec{X: anchor.X, Y: anchor.Y, Z: min(max(anchor.Z, f.box.Min.Z), f.box.Max.Z)}
		return f.meetsEdge(shape) || f.covers(level) && shape.Overlaps(geom.Point(level))
	}
	return touching(shape, touches), shape.Err()
}

func touching(shape geom.Shape, touches func(feature) bool) Question {
	return func(s *scenefile.Scene) (a Answer, err error) {
		err = indexed(s.Boxes, func(_ *jobs.Scheduler, snap zones.Snapshot) error {
			hits, err := snap.Append(nil, shape, zones.Filter{})
			for _, h := range hits {
				if g, ok := s.Geometries[int(h.ID)]; !ok || touches(feature{g, s.Boxes[h.ID]}) {
					a.Rows = append(a.Rows, h.ID)
				}
			}
			return err
		})
		slices.Sort(a.Rows)
		a.Count = int64(len(a.Rows))
		return a, err
	}
}

// Nearest asks for the k entries closest to p, with ties in the order of the list.
// With flat, heights are left out.
func Nearest(p geom.Vec, k int, flat bool) (Question, error) {
	return func(s *scenefile.Scene) (a Answer, err error) {
		boxes := s.Boxes
		if flat {
			boxes = slices.Clone(boxes)
			for i := range boxes {
				boxes[i] = flatten(boxes[i])
			}
		}
		err = indexed(boxes, func(_ *jobs.Scheduler, snap zones.Snapshot) error {
			// Any feature may be farther than its box, and give up its place.
			k := min(k, len(boxes))
			found, err := snap.Nearest(nil, p, min(k+len(s.Geometries), len(boxes)), math.Inf(1), zones.Filter{})
			a = best(found, k, func(n zones.Neighbor) float64 {
				g, ok := s.Geometries[int(n.ID)]
				if !ok {
					return n.Distance
				}
				f := feature{g, boxes[n.ID]}
				if flat {
					f = f.flattened()
				}
				return max(n.Distance, f.distance(p))
			})
			return err
		})
		return a, err
	}, geom.Point(p).Check()
}

// best returns the k nearest by their true distances, of some that are in the order of their boxes'.
func best(found []zones.Neighbor, k int, distance func(zones.Neighbor) float64) (a Answer) {
	var farthest float64 // of the first k
	for i, n := range found {
		if i >= k && n.Distance > farthest {
			found = found[:i]
			break
		}
		if found[i].Distance = distance(n); i < k {
			farthest = max(farthest, found[i].Distance)
		}
	}
	slices.SortFunc(found, func(a, b zones.Neighbor) int {
		return cmp.Or(cmp.Compare(a.Distance, b.Distance), cmp.Compare(a.ID, b.ID))
	})
	for _, n := range found[:min(k, len(found))] {
		// JSON has no infinity, which opposite ends of float64 are apart.
		a.Rows, a.Distances = append(a.Rows, n.ID), append(a.Distances, min(n.Distance, math.MaxFloat64))
	}
	a.Count = int64(len(a.Rows))
	return a
}

// Pairs counts the pairs that overlap. It never lists them: a file with many rows
// on one point has more pairs than fit in memory.
func Pairs(s *scenefile.Scene) (Answer, error) {
	boxes := s.Boxes
	var apart int64
	var ends atomic.Int64
	err := indexed(boxes, func(sched *jobs.Scheduler, snap zones.Snapshot) error {
		var err error
		if apart, err = falsePairs(s, snap); err != nil {
			return err
		}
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
	return Answer{Count: ends.Load()/2 - apart}, err
}

// falsePairs counts the pairs whose boxes overlap, though as seen from above
// their geometries do not.
func falsePairs(s *scenefile.Scene, snap zones.Snapshot) (apart int64, err error) {
	footprints := make(map[int]geom.Shape, len(s.Geometries))
	for i, g := range s.Geometries {
		if s.Geo {
			footprints[i] = g.GeoShape(0)
		} else {
			footprints[i] = g.Shape()
		}
	}
	var hits []zones.Hit
	for i, g := range s.Geometries {
		if hits, err = snap.Append(hits[:0], s.Boxes[i].Shape(), zones.Filter{}); err != nil {
			return 0, err
		}
		for _, h := range hits {
			j := int(h.ID)
			other, isFeature := s.Geometries[j]
			switch {
			case !isFeature && !footprints[i].Overlaps(s.Boxes[j]),
				isFeature && i < j && !(feature{g, s.Boxes[i]}).meetsEdge(footprints[j]) && !(feature{other, s.Boxes[j]}).meetsEdge(footprints[i]):
				apart++
			}
		}
	}
	return apart, nil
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
