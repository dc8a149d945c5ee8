package bench

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/vicinity/vicinity/bench/peer"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

const metresInADegree = 111_195

// fleet is vehicles around longitude 10 and latitude 60, at 30 to a square kilometre.
// Copies made by clone move alike.
type fleet struct {
	source rand.PCG
	side   float64    // of its area, in degrees of latitude
	places []geom.Box // by ID
	ids    []uint64   // that moved in the last step,
	boxes  []geom.Box // and where to
}

func newFleet(n int, seed uint64) *fleet {
	f := &fleet{source: *rand.NewPCG(seed, 60), side: math.Sqrt(float64(n)/30) * 1000 / metresInADegree}
	for id := range n {
		f.ids, f.places = append(f.ids, uint64(id)), append(f.places, geom.Point(f.anywhere()))
	}
	return f
}

func (f *fleet) clone() *fleet {
	return &fleet{source: f.source, side: f.side, places: slices.Clone(f.places)}
}

// spread returns a number from -0.5 to 0.5.
func (f *fleet) spread() float64 { return float64(f.source.Uint64()>>11)*0x1p-53 - 0.5 }

func (f *fleet) anywhere() geom.Vec {
	return geom.Vec{X: 10 + 2*f.side*f.spread(), Y: 60 + f.side*f.spread()}
}

// step moves one vehicle in every so many, by up to 30 m each way.
func (f *fleet) step(every int) {
	f.ids, f.boxes = f.ids[:0], f.boxes[:0]
	for group := 0; group < len(f.places); group += every {
		id := min(group+int(f.source.Uint64()%uint64(every)), len(f.places)-1)
		f.places[id] = f.places[id].Translate(geom.Vec{X: 2 * f.spread(), Y: f.spread()}.Scale(60.0 / metresInADegree))
		f.ids, f.boxes = append(f.ids, uint64(id)), append(f.boxes, f.places[id])
	}
}

// tracker is Vicinity with a fleet.
type tracker struct {
	*fleet
	index   *zones.Index
	regions *trigger.Regions
	ticks   uint64
	events  []peer.Event
}

func (b *setup) newTracker() *tracker {
	sched := jobs.New(jobs.WithWorkers(b.workers))
	b.closers, b.scene = append(b.closers, func() error { sched.Close(); return nil }), "fleet"
	t := &tracker{fleet: newFleet(b.entities, b.Scene.Seed), index: zones.New(sched)}
	t.regions = trigger.NewRegions(t.index)
	return t
}

// age adds the vehicles, and runs the ticks of Age.
func (b *setup) age(t *tracker, every int) (err error) {
	for id, box := range t.places {
		err = errors.Join(err, t.index.Add(uint64(id), box))
	}
	for range 1 + b.Age {
		t.step(every)
		if err := errors.Join(err, b.ctx.Err(), t.tick()); err != nil {
			return err
		}
	}
	return nil
}

func (t *tracker) tick() error {
	batch := t.index.Batch()
	_, err := batch.MoveAll(t.ids, t.boxes)
	t.ticks++
	if err := errors.Join(err, batch.Commit(), t.regions.Evaluate(t.ticks, t.index.Fence(t.ticks)).Wait()); err != nil {
		return err
	}
	t.events = t.events[:0]
	for e := range t.regions.Events() {
		t.events = append(t.events, peer.Event{ID: e.ID, Region: int32(e.Key), Enter: e.Kind == trigger.Enter})
	}
	return nil
}

func geoNearest(b *setup) error {
	const k = 10
	t := b.newTracker()
	if err := b.age(t, 1); err != nil {
		return err
	}
	points := make([]geom.Vec, queriesAStep*(8+b.entities/8/queriesAStep))
	for i := range points {
		points[i] = t.anywhere()
	}
	snap, tree := t.index.Snapshot(), peer.NewGeoPoints(t.places)
	b.closers = append(b.closers, func() error { snap.Release(); return nil })
	b.Ours = asking(ourName, points,
		func(dst []zones.Neighbor, p *geom.Vec) ([]zones.Neighbor, error) {
			return snap.GeoNearest(dst, *p, k, math.Inf(1), zones.Filter{})
		},
		func(_ *geom.Vec, n *zones.Neighbor) uint64 { return mix(n.ID, math.Float64bits(n.Distance)) })
	b.Peer = asking("rtree Nearby, haversine", points,
		func(dst []int, p *geom.Vec) ([]int, error) { return tree.Nearest(dst, *p, k), nil },
		func(p *geom.Vec, slot *int) uint64 {
			return mix(uint64(*slot), math.Float64bits(geom.GeoDistance(*p, t.places[*slot].Min)))
		})
	return nil
}

// geoSparse has three circles for ten vehicles, with radii from 50 to 500 m.
func geoSparse(b *setup) error {
	const every = 100
	t := b.newTracker()
	centres, radii := make([]geom.Vec, 1+b.entities*3/10), []float64(nil)
	for i := range centres {
		centres[i], radii = t.anywhere(), append(radii, 275+450*t.spread())
		if _, err := t.regions.Create(trigger.Region{Key: uint64(i), Shape: geom.GeoCircle(centres[i].X, centres[i].Y, radii[i])}); err != nil {
			return err
		}
	}
	if err := b.age(t, every); err != nil {
		return err
	}
	theirs, fences := t.clone(), peer.NewGeoFences(t.places, b.workers)
	for i, centre := range centres {
		fences.Add(centre, radii[i])
	}
	b.Ours = &Side{
		Name:    ourName,
		prepare: func() error { t.step(every); return nil },
		work:    func() (int, error) { return 1, t.tick() },
		digest:  func() (uint64, error) { return digestEvents(slices.Values(t.events)), nil },
	}
	b.Peer = &Side{
		Name:    "rtree of the circles",
		prepare: func() error { theirs.step(every); return nil },
		work:    func() (int, error) { fences.Tick(theirs.ids, theirs.boxes); return 1, nil },
		digest:  func() (uint64, error) { return digestEvents(fences.Events()), nil },
	}
	return nil
}
