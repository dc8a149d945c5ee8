package scene

import (
	"math"
	"math/rand/v2"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/goloop"
)

// Writes lists entities in the order in which a program would report them. The
// three slices run side by side, so that reading them costs no cache misses.
type Writes struct {
	Slots []int32
	IDs   []uint64
	Boxes []geom.Box
}

// Changes is what one tick did to a scene. A slot appears at most once.
type Changes struct {
	Moved      Writes
	Teleported Writes
	Added      Writes
	Removed    []uint64 // Removed[i] is the ID that had slot Added.Slots[i]
}

type outcome uint8

const (
	stays outcome = iota
	replaced
	teleported
)

// All lists every entity as it is now.
func (s *Scene) All() Writes { return Writes{s.identity, s.IDs, s.Boxes} }

// Step advances the scene by one tick. The result is valid until the next Step.
func (s *Scene) Step() *Changes {
	rng := rand.New(&s.source)
	c := &s.changes
	s.swapRows(rng)
	defer s.follow()
	if s.churns {
		s.churn(rng)
	}
	if s.Moving == 1 && !s.churns && !s.shuffled {
		goloop.For(goloop.Workers(), len(s.Boxes), 1<<14, func(_, lo, hi int) {
			for slot := lo; slot < hi; slot++ {
				s.advance(slot)
			}
		})
		c.Moved = s.All()
		return c
	}

	m := &s.moved
	m.Slots = m.Slots[:0]
	s.sample(rng, s.Moving, func(slot int) {
		if !s.churns || s.outcome[slot] == stays {
			m.Slots = append(m.Slots, int32(slot))
		}
	})
	if s.shuffled {
		rng.Shuffle(len(m.Slots), func(i, j int) { m.Slots[i], m.Slots[j] = m.Slots[j], m.Slots[i] })
	}
	n := len(m.Slots)
	if cap(m.IDs) < n {
		m.IDs, m.Boxes = make([]uint64, cap(m.Slots)), make([]geom.Box, cap(m.Slots))
	}
	m.IDs, m.Boxes = m.IDs[:n], m.Boxes[:n]
	goloop.For(goloop.Workers(), n, 1<<14, func(_, lo, hi int) {
		for i := lo; i < hi; i++ {
			slot := int(m.Slots[i])
			s.advance(slot)
			m.IDs[i], m.Boxes[i] = s.IDs[slot], s.Boxes[slot]
		}
	})
	c.Moved = *m
	return c
}

// churn replaces 2% of the entities by new ones and teleports another 1%.
func (s *Scene) churn(rng *rand.Rand) {
	if s.outcome == nil {
		s.outcome = make([]outcome, len(s.IDs))
	}
	clear(s.outcome)
	c := &s.changes
	c.Added.reset()
	c.Teleported.reset()
	c.Removed = c.Removed[:0]
	s.sample(rng, 0.03, func(slot int) {
		if rng.IntN(3) == 0 {
			s.outcome[slot] = teleported
			b := s.Boxes[slot]
			s.Boxes[slot] = within(rng, s.World, b.Max.X-b.Min.X)
			c.Teleported.add(s, slot)
			return
		}
		s.outcome[slot] = replaced
		c.Removed = append(c.Removed, s.IDs[slot])
		s.lastID++
		s.IDs[slot] = s.lastID
		s.spawn(rng, slot)
		c.Added.add(s, slot)
	})
}

// sample visits each slot with probability p, in order, at a cost in proportion
// to the slots visited: the gaps between them are geometric.
func (s *Scene) sample(rng *rand.Rand, p float64, visit func(slot int)) {
	if p == 0 {
		return
	}
	rate := -math.Log1p(-p)
	for slot := 0; slot < len(s.IDs); slot++ {
		if p < 1 {
			gap := rng.ExpFloat64() / rate
			if gap >= float64(len(s.IDs)-slot) {
				return
			}
			slot += int(gap)
		}
		visit(slot)
	}
}

func (s *Scene) walls(slot int) *geom.Box {
	if s.tethered {
		return &s.areas[slot]
	}
	if s.inRooms {
		return &s.areas[slot/RoomEntities]
	}
	if s.areaOf == nil {
		return &s.areas[0]
	}
	return &s.areas[s.areaOf[slot]]
}

func (s *Scene) advance(slot int) {
	b, v, w := &s.Boxes[slot], &s.velocity[slot], s.walls(slot)
	slide(&b.Min.X, &b.Max.X, &v.X, w.Min.X, w.Max.X)
	slide(&b.Min.Y, &b.Max.Y, &v.Y, w.Min.Y, w.Max.Y)
	if s.Is3D {
		slide(&b.Min.Z, &b.Max.Z, &v.Z, w.Min.Z, w.Max.Z)
	}
}

// slide moves an interval by v, or turns it round if that would cross a wall.
func slide(lo, hi, v *float64, floor, ceiling float64) {
	if l, h := *lo+*v, *hi+*v; l >= floor && h <= ceiling {
		*lo, *hi = l, h
	} else {
		*v = -*v
	}
}

func (w *Writes) reset() { w.Slots, w.IDs, w.Boxes = w.Slots[:0], w.IDs[:0], w.Boxes[:0] }

func (w *Writes) add(s *Scene, slot int) {
	w.Slots, w.IDs, w.Boxes = append(w.Slots, int32(slot)), append(w.IDs, s.IDs[slot]), append(w.Boxes, s.Boxes[slot])
}

// Len returns the number of writes that the changes take.
func (c *Changes) Len() int {
	return len(c.Moved.IDs) + len(c.Teleported.IDs) + len(c.Added.IDs) + len(c.Removed)
}

// Load returns the changes that fill an empty index with the scene as it is now.
func (s *Scene) Load() *Changes { return &Changes{Added: s.All()} }
