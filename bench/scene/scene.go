// Package scene generates the seeded worlds that the stress command and the
// benchmarks run on, and moves them from tick to tick.
//
// [New] builds a scene by name or from a file, [Scene.Step] moves it and lists
// what changed, and [Scene.Probes] gives queries that suit its density.
package scene

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/vicinity/vicinity/geom"
)

// Limits on a scene. At a few hundred bytes an entity, the largest takes several gigabytes.
const (
	MaxEntities = 16_000_000
	MaxRegions  = 2_000_000
)

// Config chooses a scene. Unset fields take the scene's own defaults.
type Config struct {
	Name     string   // one of Names, or a file; swarm if empty
	Entities int      // not for files, which give their own
	Regions  *int     // number of trigger regions
	Moving   *float64 // share of the entities that move in a tick
	Seed     uint64
	Variant  Variant
	// Read gives the boxes of a file. It is needed if Name is one.
	Read func(name string) (boxes []geom.Box, is3D bool, err error)
}

// Scene is a world of moving boxes and fixed regions. An entity lives in a
// slot, its position in IDs and Boxes. Any number of goroutines may read a
// Scene while none calls Step.
type Scene struct {
	Name    string
	IDs     []uint64
	Boxes   []geom.Box
	Regions []Region
	World   geom.Box // the walls; only deliberate outliers lie beyond them
	Is3D    bool
	OnXZ    bool    // the ground is the XZ plane and Y is height
	Filled  bool    // entities and regions spread over all three axes
	Speed   float64 // the longest move along one axis in one tick
	Moving  float64 // share of the entities that the next Step moves

	velocity []geom.Vec
	areas    []geom.Box              // the walls that entities bounce between
	areaOf   []uint8                 // by slot, an index into areas; nil if all use the first
	place    func(*rand.Rand) Region // draws a region of about 50 occupants
	shuffled bool                    // writes come in a new order each tick
	churns   bool
	tethered bool    // areas has one for each slot
	inRooms  bool    // areas has one for each RoomEntities slots
	drift    float64 // share of the rows that swap places in a tick
	follows  bool    // region i is a circle around the entity in slot i
	lastID   uint64
	seed     uint64
	source   rand.PCG
	identity []int32   // 0, 1, 2...: the slots of a tick in which everything moves
	outcome  []outcome // by slot, scratch space for churn
	changes  Changes
	moved    Writes // backs changes.Moved unless that is the whole scene in order
}

// Region is a shape together with what a peer needs to know about it.
type Region struct {
	Shape  geom.Shape
	Bounds geom.Box // infinite along an axis that the shape does not limit
	IsBox  bool     // the shape is exactly Bounds

	// Radius is above 0 for a circle on the XY plane, or a sphere, around At.
	Radius float64
	At     geom.Vec

	ring  []geom.Vec // the corners, if the shape is a polygon on the XY plane
	faces *faces     // if it has flat sides
}

// Overlaps reports whether b touches the region. For a box region, and for a
// point in a polygon, it does not rely on package geom.
func (r *Region) Overlaps(b *geom.Box) bool {
	return Touch(&r.Bounds, b) && (r.IsBox || r.Refine(b))
}

// Refine is Overlaps for a box that is known to touch Bounds.
func (r *Region) Refine(b *geom.Box) bool {
	if r.faces != nil {
		return r.faces.overlaps(r, b)
	}
	if r.ring == nil || b.Min != b.Max {
		return r.Shape.Overlaps(*b)
	}
	// The usual count of crossings. It could be wrong within rounding of an edge,
	// where a random point as good as never is.
	p, inside := b.Min, false
	from := r.ring[len(r.ring)-1]
	for _, to := range r.ring {
		if up := to.Y > p.Y; up != (from.Y > p.Y) && up == ((to.X-from.X)*(p.Y-from.Y) > (to.Y-from.Y)*(p.X-from.X)) {
			inside = !inside
		}
		from = to
	}
	return inside
}

// Touch reports whether two closed boxes share a point.
func Touch(a, b *geom.Box) bool {
	return a.Min.X <= b.Max.X && b.Min.X <= a.Max.X &&
		a.Min.Y <= b.Max.Y && b.Min.Y <= a.Max.Y &&
		a.Min.Z <= b.Max.Z && b.Min.Z <= a.Max.Z
}

// New builds the scene that c describes. Equal configs give equal scenes.
func New(c Config) (*Scene, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	s := &Scene{Name: cmp.Or(c.Name, "swarm"), Moving: 1, seed: c.Seed}
	s.source.Seed(c.Seed, 0)
	rng := rand.New(&s.source)
	kind, builtIn := find(s.Name)
	if builtIn {
		kind.fill(s, rng, cmp.Or(c.Entities, kind.entities))
	} else if err := s.read(rng, c); err != nil {
		return nil, err
	}
	if c.Moving != nil {
		s.Moving = *c.Moving
	}
	regions := min(max(1, len(s.IDs)/cmp.Or(kind.perRegion, 100)), MaxRegions)
	if c.Regions != nil {
		regions = *c.Regions
	}
	s.Regions = s.draw(1, regions)
	s.vary(c.Variant)
	limit := maxOccupants
	if !builtIn && c.Regions == nil {
		limit = maxOccupantsUnasked
	}
	if err := s.checkCrowding(limit); err != nil {
		return nil, err
	}
	s.identity = make([]int32, len(s.IDs))
	for i := range s.identity {
		s.identity[i] = int32(i)
	}
	return s, nil
}

// Check refuses a config that New could not build, without building anything.
func (c Config) Check() error {
	_, builtIn := find(cmp.Or(c.Name, "swarm"))
	switch {
	case c.Entities < 0 || c.Entities > MaxEntities:
		return fmt.Errorf("entities must be from 1 to %d, not %d", MaxEntities, c.Entities)
	case c.Regions != nil && (*c.Regions < 0 || *c.Regions > MaxRegions):
		return fmt.Errorf("regions must be from 0 to %d, not %d", MaxRegions, *c.Regions)
	case c.Moving != nil && !(*c.Moving >= 0 && *c.Moving <= 1):
		return fmt.Errorf("moving must be a fraction from 0 to 1, not %v", *c.Moving)
	case !builtIn && c.Read == nil:
		return fmt.Errorf("there is no scene called %q", c.Name)
	case builtIn:
		return nil
	}
	if _, err := os.Stat(c.Name); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%q is neither a file nor a scene (%s)", c.Name, strings.Join(Names(), ", "))
	}
	if c.Entities != 0 {
		return fmt.Errorf("the number of entities comes from the file %s and cannot be set", c.Name)
	}
	return nil
}

// IsFile reports whether the config names a file rather than a built-in scene.
func (c Config) IsFile() bool {
	_, builtIn := find(cmp.Or(c.Name, "swarm"))
	return !builtIn
}

// Occupants and their first events take up to 80 bytes each, garbage included.
const (
	maxOccupants        = 200e6 // 16 GB
	maxOccupantsUnasked = 25e6  // 2 GB, for a file whose number of regions was not given
)

// checkCrowding refuses regions whose occupants would not fit in memory, as
// when most of a file's rows lie on one point.
func (s *Scene) checkCrowding(limit float64) error {
	if float64(len(s.Regions))*float64(len(s.Boxes)) <= limit {
		return nil
	}
	// Each region meets a few entities, a million pairs or so in all.
	rng := rand.New(rand.NewPCG(s.seed, 3))
	each := 1 + 1_000_000/len(s.Regions)
	hits := 0
	for i := range s.Regions {
		for range each {
			if Touch(&s.Regions[i].Bounds, &s.Boxes[rng.IntN(len(s.Boxes))]) {
				hits++
			}
		}
	}
	// A handful of hits is chance, however many entities each stands for.
	if total := float64(hits) / float64(each) * float64(len(s.Boxes)); hits > 100 && total > limit {
		return fmt.Errorf("%d regions would hold about %.0f occupants in all, and the limit is %.0f: use fewer regions", len(s.Regions), total, limit)
	}
	return nil
}

// Probes returns n query shapes drawn like the scene's regions. They depend on
// the seed alone, not on how far the scene has moved.
func (s *Scene) Probes(n int) []Region { return s.draw(2, n) }

func (s *Scene) draw(stream uint64, n int) []Region {
	rng := rand.New(rand.NewPCG(s.seed, stream))
	regions := make([]Region, n)
	for i := range regions {
		regions[i] = s.place(rng)
	}
	return regions
}

// Center returns the middle of a region, at height 0 if it spans all heights.
func (r *Region) Center() geom.Vec {
	mid := func(lo, hi float64) float64 {
		if lo == -hi {
			return 0
		}
		return lo/2 + hi/2
	}
	b := r.Bounds
	return geom.Vec{X: mid(b.Min.X, b.Max.X), Y: mid(b.Min.Y, b.Max.Y), Z: mid(b.Min.Z, b.Max.Z)}
}

// Clone returns a scene that goes through the same ticks as s from here on.
func (s *Scene) Clone() *Scene {
	c := *s
	c.IDs, c.Boxes, c.velocity = slices.Clone(s.IDs), slices.Clone(s.Boxes), slices.Clone(s.velocity)
	if s.follows {
		c.Regions = slices.Clone(s.Regions)
	}
	c.outcome, c.changes, c.moved = nil, Changes{}, Writes{}
	return &c
}

// Ground returns the corners of b as seen from above.
func (s *Scene) Ground(b *geom.Box) (lo, hi [2]float64) {
	if s.OnXZ {
		return [2]float64{b.Min.X, b.Min.Z}, [2]float64{b.Max.X, b.Max.Z}
	}
	return [2]float64{b.Min.X, b.Min.Y}, [2]float64{b.Max.X, b.Max.Y}
}

// Velocity returns how far the entity in a slot goes when it next moves.
func (s *Scene) Velocity(slot int) geom.Vec { return s.velocity[slot] }
