package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/internal/goloop"
	"github.com/vicinity/vicinity/internal/latency"
)

// DefaultAge is enough ticks for most entities to have left their first neighbours.
const DefaultAge = 150

// Limits on Options.
const (
	MaxAge  = 1_000_000
	MaxTime = 5 * time.Minute
)

// Options apply to every case.
type Options struct {
	Scene  scene.Config  // an unset name or size is the case's own
	Age    int           // ticks that Vicinity runs before anything is timed
	Time   time.Duration // for each side
	Margin float64       // of the fat boxes; 0 to calibrate
	Cell   float64       // of the grid; 0 to calibrate
	Cores  int           // to simulate; 0 for DefaultCores
}

// Check refuses options that are out of range, without building anything.
func (o *Options) Check() error {
	switch {
	case o.Age < 0 || o.Age > MaxAge:
		return fmt.Errorf("age must be from 0 to %d, not %d", MaxAge, o.Age)
	case o.Time <= 0 || o.Time > MaxTime:
		return fmt.Errorf("time must be above 0 and at most %v, not %v", MaxTime, o.Time)
	case o.Cores < 0 || o.Cores > MaxCores:
		return fmt.Errorf("cores must be from 1 to %d, not %d", MaxCores, o.Cores)
	case !(o.Margin >= 0 && o.Margin <= 1e150):
		return fmt.Errorf("margin must be from 0 to 1e150, not %v", o.Margin)
	case !(o.Cell >= 0 && o.Cell <= 1e150):
		return fmt.Errorf("cell must be from 0 to 1e150, not %v", o.Cell)
	}
	return o.Scene.Check()
}

// Case is one kind of work.
type Case struct {
	Name string
	Unit string // what one operation is

	build    func(*setup) error
	scene    string
	entities int
	noScene  bool
	regions  int // for that many entities
	variant  scene.Variant
	ownScene bool // it needs a swarm, whatever scene is asked for
	workers  int  // for a point on the scaling curve
}

// Cases lists every case, in the order of the table.
func Cases() []Case {
	points, following, countries := scene.Variant{Points: true}, scene.Variant{Points: true, Shapes: scene.Following}, scene.Variant{Shapes: scene.Borders}
	cases := []Case{
		{Name: "tick", Unit: "tick", build: tickPlain},
		{Name: "tick-margin", Unit: "tick", build: tickMargin},
		{Name: "tick-grid", Unit: "tick", build: tickGrid},
		{Name: "tick-calls", Unit: "tick", build: tickCalls},
		{Name: "tick-sparse", Unit: "tick", build: tickSparse, scene: "geofence"},
		{Name: "tick-circles", Unit: "tick", build: tickGrid, variant: scene.Variant{Shapes: scene.Circles}},
		{Name: "tick-shapes", Unit: "tick", build: tickGrid, variant: scene.Variant{Shapes: scene.Mixed}},
		{Name: "tick-stirred", Unit: "tick", build: tickGrid, variant: scene.Variant{Drift: 0.05}},
		{Name: "tick-small", Unit: "tick", build: tickGrid, entities: 50_000, variant: scene.Variant{Shapes: scene.Circles}},
		{Name: "tick-room", Unit: "tick", build: tickRoom, entities: 2000, variant: scene.Variant{Shapes: scene.Circles}},
		{Name: "followers", Unit: "tick", build: tickGrid, ownScene: true, entities: 200_000, regions: 10_000, variant: following},
		{Name: "views", Unit: "tick", build: views, ownScene: true, entities: 200_000, regions: 10_000, variant: following},
		{Name: "views-nearest", Unit: "tick", build: viewsNearest, ownScene: true, entities: 200_000, regions: 10_000, variant: following},
		{Name: "neighbours", Unit: "tick", build: neighbours(0), ownScene: true, entities: 200_000, variant: points},
		{Name: "neighbours-k", Unit: "tick", build: neighbours(8), ownScene: true, entities: 200_000, variant: points},
		{Name: "neighbour-calls", Unit: "tick", build: neighbourCalls, ownScene: true, entities: 200_000, variant: points},
		{Name: "sight", Unit: "ray", build: sight, ownScene: true, entities: 50_000},
		{Name: "bulk-shapes", Unit: "tick", build: bulkShapes, ownScene: true, entities: 200_000, regions: 10_000, variant: following},
		{Name: "bulk-rays", Unit: "ray", build: bulkRays, ownScene: true, entities: 50_000},
		{Name: "pair-events", Unit: "tick", build: pairEvents(1), ownScene: true, entities: 500_000},
		{Name: "pair-events-sparse", Unit: "tick", build: pairEvents(0.001), ownScene: true, entities: 500_000},
		{Name: "volume-pairs", Unit: "tick", build: volumePairs, ownScene: true, entities: 100_000},
		{Name: "occluded-views", Unit: "tick", build: viewsOccluded, ownScene: true, entities: 100_000, regions: 2000, variant: following},
		{Name: "borders", Unit: "tick", build: borders(1), ownScene: true, entities: 300_000, variant: countries},
		{Name: "borders-sparse", Unit: "tick", build: borders(sparse), ownScene: true, entities: 300_000, variant: countries},
		{Name: "journal", Unit: "tick", build: journaled, scene: "geofence"},
		{Name: "single-writes", Unit: "move", build: singleWrites},
		{Name: "fence-sparse", Unit: "fence", build: fenceSparse},
		{Name: "query", Unit: "query", build: query},
		{Name: "region", Unit: "region", build: region},
		{Name: "nearest", Unit: "query", build: nearest},
		{Name: "geo-nearest", Unit: "query", build: geoNearest, ownScene: true, entities: 200_000},
		{Name: "geo-sparse", Unit: "tick", build: geoSparse, ownScene: true, entities: 100_000},
		{Name: "pairs", Unit: "search", build: pairs},
		{Name: "rebuild", Unit: "build", build: rebuild},
		{Name: "commit", Unit: "commit", build: commit, entities: 100_000},
		{Name: "simd", Unit: "query", build: kernels},
	}
	cases = append(cases, curve(goloop.Workers())...)
	return append(cases,
		Case{Name: "cores", Unit: "tick", build: cores},
		Case{Name: "rooms", Unit: "tick", build: rooms, ownScene: true, entities: 100_000, regions: 5000, variant: scene.Variant{Rooms: true}},
		Case{Name: "latency", Unit: "query", build: queryLatency},
		Case{Name: "jobs-fanout", Unit: "job", build: jobsFanout, noScene: true},
		Case{Name: "jobs-chain", Unit: "job", build: jobsChain, noScene: true},
		Case{Name: "waiters", Unit: "job", build: waiters, noScene: true},
		Case{Name: "waiters-mixed", Unit: "job", build: waitersMixed, noScene: true})
}

// curve has a case for each power of two below the core count, and then the
// case named scaling for all cores.
func curve(cores int) []Case {
	var cases []Case
	for n := 2; n < cores; n *= 2 {
		cases = append(cases, Case{Name: fmt.Sprint("scaling-", n), Unit: "tick", build: scaling, workers: n})
	}
	return append(cases, Case{Name: "scaling", Unit: "tick", build: scaling, workers: cores})
}

// Select returns the named cases, or all for no names. The name scaling stands
// for the whole curve.
func Select(names []string) ([]Case, error) {
	all := Cases()
	if len(names) == 0 {
		return all, nil
	}
	var chosen []Case
	for _, name := range names {
		known := false
		for _, c := range all {
			if c.Name == name || name == "scaling" && c.workers > 0 {
				known = true
				if !slices.ContainsFunc(chosen, func(d Case) bool { return d.Name == c.Name }) {
					chosen = append(chosen, c)
				}
			}
		}
		if !known {
			var list []string
			for _, c := range all {
				list = append(list, c.Name)
			}
			return nil, fmt.Errorf("no case is called %q (%s)", name, strings.Join(list, ", "))
		}
	}
	return chosen, nil
}

// InputError is a scene that could not be built, as opposed to a failed case.
type InputError struct{ error }

// Unwrap returns the cause.
func (e InputError) Unwrap() error { return e.error }

// Open builds both sides, ages Vicinity's and calibrates the peer.
func (c Case) Open(ctx context.Context, o Options) (*Match, error) {
	b := &setup{ctx: ctx, Options: o, Match: new(Match), workers: cmp.Or(c.workers, goloop.Workers())}
	if !c.noScene {
		config := o.Scene
		if config.Name = cmp.Or(config.Name, c.scene); c.ownScene {
			config.Name = ""
		}
		config.Variant = c.variant
		config.Variant.Polygons = o.Scene.Variant.Polygons
		if !config.IsFile() {
			config.Entities = cmp.Or(config.Entities, c.entities)
		}
		if c.regions > 0 && config.Regions == nil {
			config.Regions = new(max(1, config.Entities/(c.entities/c.regions)))
		}
		s, err := scene.New(config)
		if err != nil {
			return nil, InputError{err}
		}
		b.start, b.scene, b.entities = s, s.Name, len(s.IDs)
	}
	if err := c.build(b); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b.Match, nil
}

// Row is the outcome of a case. Times are nanoseconds for one Unit.
type Row struct {
	Case     string  `json:"case"`
	Peer     string  `json:"peer"`
	OursNS   float64 `json:"ours_ns"`
	PeerNS   float64 `json:"peer_ns"`
	Ratio    float64 `json:"ratio"` // peer ÷ ours
	Unit     string  `json:"unit"`
	Scene    string  `json:"scene,omitempty"`
	Entities int     `json:"entities,omitempty"`

	OursTimes latency.Summary `json:"ours_times_ns"`
	PeerTimes latency.Summary `json:"peer_times_ns"`

	// Workers and SerialShare are set for a point on the scaling curve. The share
	// is the part of a tick's work that lies outside its parallel loops.
	Workers     int      `json:"workers,omitempty"`
	SerialShare *float64 `json:"serial_share,omitempty"`
	// HeapBytes is set for the case rooms: the live heap of one room.
	HeapBytes int64 `json:"heap_bytes,omitempty"`
	// Simulation is set for the case cores, whose times are medians.
	Simulation *Simulation `json:"simulation,omitempty"`
}

// Run measures the case. If ctx ends first, it returns the context's error.
func (c Case) Run(ctx context.Context, o Options) (Row, error) {
	m, err := c.Open(ctx, o)
	if err != nil {
		return Row{}, err
	}
	var share *float64
	if err = m.alternate(ctx, o.Time); err == nil && m.serial != nil && c.workers > 1 {
		share = new(float64)
		*share, err = m.serial()
	}
	if err := errors.Join(err, m.Close()); err != nil {
		return Row{}, err
	}
	if err := ctx.Err(); err != nil {
		return Row{}, err
	}
	ours, peer := m.Ours.Figures(), m.Peer.Figures()
	row := Row{
		Case: c.Name, Peer: m.Peer.Name, OursNS: ours.Mean, PeerNS: peer.Mean, Unit: c.Unit,
		Scene: m.scene, Entities: m.entities, OursTimes: ours, PeerTimes: peer, HeapBytes: m.heap, Workers: c.workers, SerialShare: share,
	}
	if m.simulate != nil {
		row.Simulation, row.PeerNS = m.simulate(), peer.P50
		row.OursNS = peer.P50 / row.Simulation.SpeedUps[len(row.Simulation.SpeedUps)-1].Ratio
	}
	if row.OursNS > 0 {
		row.Ratio = row.PeerNS / row.OursNS
	}
	return row, nil
}
