package cluster

import (
	"math"
	"math/rand/v2"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/cells"
	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/testkit/mapstore"
	"github.com/vicinity/vicinity/zones"
)

// Each entity circles a home of its own. Its box is a function of the tick, so
// the truth is known whatever a cell has been through, and it stays within the
// reach of any cell that has owned it, even one that is dead.
const (
	orbit = 8
	reach = 2*orbit + 2
)

// plan is a world, which every process works out for itself. Entities have the
// IDs below Entities, and observer i belongs to cell i / Observers.
type plan struct {
	Cells, Entities, Observers int
	Seed                       uint64
	Seamless, Crowd, Faults    bool
}

func (p *plan) side() float64 { return 10 * math.Sqrt(float64(p.Entities)) }

func (p *plan) middle() geom.Vec { return geom.Vec{X: p.side() / 2, Y: p.side() / 2} }

// grid is the squarest that has the right number of cells.
func (p *plan) grid() (nx, ny int) {
	for ny = int(math.Sqrt(float64(p.Cells))); p.Cells%ny != 0; {
		ny--
	}
	return p.Cells / ny, ny
}

func (p *plan) layout() cells.Layout {
	nx, ny := p.grid()
	return cells.Grid(geom.Rect(0, 0, p.side(), p.side()), nx, ny, 1)
}

func (p *plan) secret(id uint64) uint64 { return scene.Mix(scene.Mix(p.Seed) + id) }

func (p *plan) box(id, tick uint64) geom.Box {
	a := p.secret(id)
	b := scene.Mix(a)
	unit := func(bits uint64) float64 { return float64(uint32(bits)) / (1 << 32) }
	speed, half := 0.5+unit(b)/2, 0.5+unit(b>>32)
	sin, cos := math.Sincos(float64(id) + float64(tick)*speed/orbit)
	x, y := p.side()*unit(a), p.side()*unit(a>>32)
	if p.Crowd && id%5 != 0 {
		nx, ny := p.grid()
		x, y = x/float64(nx), y/float64(ny)
	}
	x, y = x+orbit*cos, y+orbit*sin
	return geom.Rect(x-half, y-half, x+half, y+half)
}

func categories(id uint64) uint64 { return 1 << (id % 3) }

// stealthOf is a component that most entities have.
func stealthOf(id uint64) (int, bool) { return int(id % 10), id%7 != 0 }

// period is how many ticks lie between an observer's questions.
func period(observer uint64) uint64 { return 1 + observer%5/4 }

// store holds the components of the entities that a cell owns.
type store struct {
	Stealth map[uint64]int    // other cells may see this
	Secret  map[uint64]uint64 // and not this, which every entity has
}

func (s *store) add(p *plan, id uint64) {
	s.Secret[id] = p.secret(id)
	if level, ok := stealthOf(id); ok {
		s.Stealth[id] = level
	}
}

// observerSet is the views over an index, a cell's or the whole world's.
type observerSet struct {
	store
	plan    *plan
	views   *fov.Views
	stealth *fov.Component[int]
	secret  *fov.Component[uint64]
	radar   func(strength int) fov.Predicate
	repeats int // arrivals of entities that were here already
}

func newObserverSet(p *plan, index *zones.Index) (e *observerSet, err error) {
	e = &observerSet{plan: p, views: fov.New(index)}
	if e.stealth, err = fov.AddComponent(e.views, mapstore.Shared("stealth", &e.Stealth)); err != nil {
		return nil, err
	}
	secret := mapstore.Private("secret", &e.Secret, func(uint64) { e.repeats++ })
	if e.secret, err = fov.AddComponent(e.views, secret); err != nil {
		return nil, err
	}
	rule, err := fov.AddRule(e.views, "radar", e.stealth.Select(), func(c *fov.Candidate, strength int) fov.Selection {
		switch level, _ := e.stealth.Get(c.Hit); {
		case level > strength:
			return fov.Nothing
		case level > strength/2:
			return fov.Bare
		}
		return fov.Everything
	})
	e.radar = rule.With
	return e, err
}

// observer describes one as it asks in a tick. It sees about 50 entities, before
// its filters. A quarter stand on a border of their cell, and one in eight
// anywhere in the world.
func (e *observerSet) observer(id, tick uint64) fov.Observer {
	p, rng := e.plan, rand.New(rand.NewPCG(e.plan.Seed, id))
	nx, ny := p.grid()
	cell, x, y := int(id)/p.Observers, rng.Float64(), rng.Float64()
	switch id % uint64(p.Observers) % 8 {
	case 0: // the border that faces the middle
		x = float64(1 - 2*(cell%nx)/nx)
	case 4:
		y = float64(1 - 2*(cell/nx)/ny)
	case 2:
		cell = rng.IntN(p.Cells)
	}
	angle := float64(id) + float64(tick)/16
	sin, cos := math.Sincos(angle)
	eye := geom.Vec{X: (float64(cell%nx)+x)*p.side()/float64(nx) + orbit*cos, Y: (float64(cell/nx)+y)*p.side()/float64(ny) + orbit*sin}
	o := fov.Observer{Shape: geom.Circle(eye, 40), Eye: &eye, Frequency: fov.Every(int(period(id)))}
	switch rng.IntN(4) {
	case 0:
		o.Shape = geom.Sector(eye, angle, math.Pi/2, 80)
	case 1:
		o.Shape = geom.Area(eye.X-35, eye.Y-35, eye.X+35, eye.Y+35)
	}
	if rng.IntN(4) == 0 {
		o.Filter.None = 1
	}
	if rng.IntN(4) == 0 {
		o.Nearest = 10
	}
	if rng.IntN(2) == 0 {
		o.Predicate = e.radar(4 + int((tick+id)%6))
	}
	return o
}

func (e *observerSet) items(seen []fov.Seen) []item {
	items := make([]item, len(seen))
	for i, s := range seen {
		sum := s.Categories
		if level, ok := e.stealth.Of(s); ok {
			sum += uint64(level+1) << 8
		}
		for _, x := range [...]float64{s.Box.Min.X, s.Box.Min.Y, s.Box.Max.X, s.Box.Max.Y} {
			sum = scene.Mix(sum + math.Float64bits(x))
		}
		items[i] = item{s.ID, sum}
	}
	return items
}
