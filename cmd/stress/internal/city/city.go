// Package city builds the city scene around a world of moving agents: static
// zone blocks, volumes of every kind, regions of mixed frequency and target, pairs
// and observers. A [Checker] knows what all of them must report.
package city

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/bench/world"
	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

const (
	lotSide      = 40 // one block to a lot, and so to 16 agents
	rebuildEvery = 8  // ticks between two changes to a block
	perObserver  = 100
	viewRange    = 40

	// firstBlock is above every agent's ID, so an ID tells its layer and sorts like it.
	firstBlock               = 1 << 40
	blockLayer zones.LayerID = 1
)

// cityLayers leaves out the props, and any other layer that shares the index.
func cityLayers() zones.Filter {
	return zones.Filter{Layers: zones.Only(zones.DefaultLayer, blockLayer)}
}

// plan is what stands in a city. It knows nothing of the index.
type plan struct {
	grid      zones.Grid
	blocks    []zones.Block
	props     []trigger.Volume
	regions   []trigger.Region
	observers []fov.Observer // by ID
	tick      uint64         // the last one run
}

// City drives a world in place of its own Tick, from one goroutine.
type City struct {
	*plan
	Pairs   *trigger.Pairs
	Views   *fov.Views
	Volumes *trigger.Volumes

	world   *world.World
	layer   *zones.Layer
	source  zones.Source
	changed []zones.Block // for the next sync
	next    uint64
	rng     *rand.Rand
}

// Totals counts what a city has, and what its pairs and observers have reported.
type Totals struct {
	Blocks      int    `json:"blocks"`
	Volumes     int    `json:"volumes"`
	Observers   int    `json:"observers"`
	PairEnters  uint64 `json:"pair_enters"`
	PairLeaves  uint64 `json:"pair_leaves"`
	Appeared    uint64 `json:"appeared"`
	Moved       uint64 `json:"moved"`
	Disappeared uint64 `json:"disappeared"`
}

// New builds a city in a world of s that has not ticked yet. It rewrites the
// world's regions, to periods that are multiples of every.
func New(s *scene.Scene, w *world.World, every int, seed uint64) (c *City, err error) {
	c = &City{plan: new(plan), world: w, Views: fov.New(w.Index), rng: rand.New(rand.NewPCG(seed, 5))}
	if c.layer, err = w.Index.AddLayer(zones.LayerOptions{Name: "blocks", Static: true}); err != nil {
		return nil, err
	}
	c.layBlocks(s.World)
	if err := c.addProps(); err != nil {
		return nil, err
	}
	// Agents meet each other, blocks, and the true shapes of props.
	c.Pairs, err = trigger.NewPairs(w.Index, trigger.PairOptions{
		Filter: zones.Filter{Layers: zones.Only(zones.DefaultLayer)}, Against: &zones.Filter{Layers: cityLayers().Layers | zones.Only(propLayer)},
		Oriented: []*trigger.Volumes{c.Volumes},
	})
	if err != nil {
		return nil, err
	}
	return c, errors.Join(c.mixRegions(s, max(every, 1)), c.addObservers(s))
}

func (c *City) layBlocks(ground geom.Box) {
	across := max(1, int(ground.Max.X/lotSide))
	c.grid, c.blocks = zones.Grid{CellSize: 4, Heights: zones.Between(0, 0)}, make([]zones.Block, across*across)
	for i := range c.blocks {
		c.blocks[i] = zones.Block{ID: firstBlock + uint64(i), Center: geom.Vec{X: float64(i%across*lotSide + lotSide/2), Y: float64(i/across*lotSide + lotSide/2)}}
		c.rebuild(&c.blocks[i])
	}
	c.changed = c.blocks
	c.source = zones.Source{Grid: c.grid, Chunks: func(bool) iter.Seq[zones.Chunk] {
		return slices.Values([]zones.Chunk{zones.ChunkOf(zones.Updated, c.changed...)})
	}}
}

func (c *City) rebuild(b *zones.Block) {
	b.Direction = geom.Vec{X: float64(1 + c.rng.IntN(8)), Y: float64(c.rng.IntN(17) - 8)}
	b.Width, b.Depth = 1+c.rng.IntN(4), 2+c.rng.IntN(4)
}

func (c *City) mixRegions(s *scene.Scene, every int) error {
	periods, targets := [...]int{1, 1, 2, 5, 10}, [...]trigger.Target{trigger.Dynamic, trigger.Both, trigger.Dynamic, trigger.Static}
	for i, h := range c.world.Handles {
		r := trigger.Region{Key: uint64(i), Shape: s.Regions[i].Shape, Filter: cityLayers(), Every: every * periods[i%len(periods)], Target: targets[i%len(targets)]}
		if err := c.world.Regions.Update(h, r); err != nil {
			return err
		}
		c.regions = append(c.regions, r)
	}
	return nil
}

// noticed is the rule of some observers: an entry is seen if its ID is not a
// multiple of 3.
func noticed(id uint64) bool { return id%3 != 0 }

func (c *City) addObservers(s *scene.Scene) error {
	rule, err := fov.AddRule(c.Views, "noticed", fov.Nothing, func(e *fov.Candidate, _ struct{}) fov.Selection {
		if noticed(e.ID) {
			return fov.Bare
		}
		return fov.Nothing
	})
	if err != nil {
		return err
	}
	for i := range max(1, len(s.IDs)/perObserver) {
		o := fov.Observer{Shape: geom.Circle(geom.Vec{}, viewRange), Follow: &zones.Hit{ID: s.IDs[i*perObserver]}, SkipFollowed: true}
		o.Filter, o.Frequency, o.Start = cityLayers(), fov.Every(1+i%3), uint64(i/3%3)
		if i%2 == 1 {
			o.Shape = geom.Sector(geom.Vec{}, 2*math.Pi*c.rng.Float64(), math.Pi/2, 2*viewRange)
		}
		switch i % 5 {
		case 4:
			o.Occluders = &zones.Filter{Layers: zones.Only(propLayer)}
		case 1:
			o.Nearest = 8
		case 2:
			o.Predicate = rule.With(struct{}{})
		case 3:
			o.ExitMargin = 1
		}
		if err := c.Views.Put(uint64(i), o); err != nil {
			return err
		}
		c.observers = append(c.observers, o)
	}
	return nil
}

// Tick syncs the blocks, stages the changes and fences. Then it evaluates
// regions, pairs and observers side by side.
func (c *City) Tick(changes *scene.Changes) error {
	c.tick = c.next
	c.next++
	if c.tick%rebuildEvery == 0 {
		if c.tick > 0 {
			c.changed = c.blocks[c.rng.IntN(len(c.blocks)):][:1]
			c.rebuild(&c.changed[0])
		}
		if err := c.layer.Sync(c.source).Wait(); err != nil {
			return fmt.Errorf("tick %d: %w", c.tick, err)
		}
	}
	if err := errors.Join(c.turnProps(), c.world.Apply(changes)); err != nil {
		return err
	}
	pairs, views := c.Pairs.Evaluate(c.tick), c.Views.Evaluate(c.tick)
	if err := errors.Join(c.world.Evaluate(), pairs.Wait(), views.Wait()); err != nil {
		return fmt.Errorf("tick %d: %w", c.tick, err)
	}
	return nil
}

// Hash folds what the last tick's pairs and observers reported into hash.
func (c *City) Hash(hash uint64) uint64 {
	fold := func(a, b, kind uint64) { hash = scene.Mix(scene.Mix(scene.Mix(hash+c.tick<<8+kind)+a) + b) }
	for e := range c.Pairs.Events() {
		fold(e.A.ID, e.B.ID, uint64(e.Kind))
	}
	for r := range c.Views.Results() {
		for i := range r.Seen {
			fold(r.Observer, r.Seen[i].ID, 8+uint64(r.Seen[i].Change))
		}
		for _, h := range r.Disappeared {
			fold(r.Observer, h.ID, 16)
		}
	}
	return hash
}

// Totals returns the counts so far.
func (c *City) Totals() *Totals {
	p, v := c.Pairs.Stats(), c.Views.Stats()
	return &Totals{len(c.blocks), len(c.props), len(c.observers), p.Enters, p.Leaves, v.Appeared, v.Moved, v.Disappeared}
}
