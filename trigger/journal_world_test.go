package trigger_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// durableWorld has every kind of state that a journal keeps. Two that are equal stay so
// when they play the same seeds.
type durableWorld struct {
	index         *zones.Index
	walls, named  *zones.Layer // Versioned
	regions       *trigger.Regions
	pairs         *trigger.Pairs
	volumes       [2]*trigger.Volumes // in a layer of each mode
	keys          *zones.Keys[string]
	sections      []zones.Section
	results       []string // of calls that may differ from world to world
	refusedByDisk error
}

const durableSide = 40

func orPanic[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newDurableWorld(sched *jobs.Scheduler) *durableWorld {
	x := zones.New(sched)
	layer := func(name string, mode zones.Mode) *zones.Layer {
		return orPanic(x.AddLayer(zones.LayerOptions{Name: name, Mode: mode}))
	}
	w := &durableWorld{index: x, walls: layer("walls", zones.Versioned), named: layer("named", zones.Versioned), regions: trigger.NewRegions(x)}
	w.regions.TrackReasons()
	w.pairs = orPanic(trigger.NewPairs(x, trigger.PairOptions{}))
	w.keys = orPanic(zones.NewKeys[string](x, w.named.ID()))
	w.sections = []zones.Section{
		w.regions.Section("regions", nil), w.pairs.Section("pairs"), w.keys.Section("keys"),
		orPanic(zones.NewExpiry(x, w.named.ID(), 5)).Section("names' times"),
		orPanic(zones.NewExpiry(x, zones.DefaultLayer, 7)).Section("times"),
	}
	for i, mode := range []zones.Mode{zones.SingleVersion, zones.Versioned} {
		w.volumes[i] = orPanic(trigger.NewVolumes(x, layer(mode.String(), mode).ID()))
		w.sections = append(w.sections, w.volumes[i].Section(mode.String()))
	}
	return w
}

// note keeps a call's outcome, to compare.
func (w *durableWorld) note(err error) {
	if errors.Is(err, zones.ErrJournal) {
		w.refusedByDisk = err
	}
	w.results = append(w.results, fmt.Sprint(err))
}

func durablePlace(rng *rand.Rand) geom.Vec {
	return geom.Vec{X: float64(rng.IntN(durableSide)), Y: float64(rng.IntN(durableSide))}
}

func durableBox(rng *rand.Rand) geom.Box {
	at := durablePlace(rng)
	return geom.Box{Min: at, Max: at.Add(geom.Vec{X: 4, Y: 4, Z: float64(rng.IntN(20) / 19)})}
}

type entryWriter interface {
	Put(id uint64, box geom.Box, categories ...uint64) error
	Move(id uint64, box geom.Box) error
	Teleport(id uint64, box geom.Box) error
	TryRemove(id uint64) error
	Disable(id uint64) error
	Enable(id uint64) error
}

func writeAtRandom(to entryWriter, rng *rand.Rand, n int) (err error) {
	for range n {
		switch id, box := rng.Uint64N(16), durableBox(rng); rng.IntN(9) {
		case 0:
			err = to.Teleport(id, box)
		case 1:
			err = to.TryRemove(id)
		case 2:
			err = to.Disable(id)
		case 3:
			err = to.Enable(id)
		case 4, 5:
			err = to.Move(id, box)
		default:
			err = to.Put(id, box, rng.Uint64N(4))
		}
	}
	return err
}

// commit makes one Versioned commit.
func (w *durableWorld) commit(seed uint64) {
	switch rng := rand.New(rand.NewPCG(seed, 1)); rng.IntN(8) {
	case 0, 1:
		w.note(w.keys.Place(fmt.Sprint("key ", rng.IntN(40)), durableBox(rng)))
	case 2, 3:
		w.note(writeAtRandom(w.walls, rng, 1))
	case 4:
		w.note(w.walls.Write(func(e *zones.Editor) error {
			return errors.Join(e.Clear(), e.Put(rng.Uint64N(16), durableBox(rng)))
		}).Wait())
	default:
		b := w.walls.Batch()
		_ = writeAtRandom(b, rng, []int{3, 8, 200, 300}[rng.IntN(4)]) // Commit reports the same
		w.note(b.Commit())
	}
}

func durableRegion(rng *rand.Rand) trigger.Region {
	r := trigger.Region{Key: rng.Uint64N(100), Shape: geom.Circle(durablePlace(rng), 9), Dwell: rng.IntN(4), ExitMargin: float64(rng.IntN(3))}
	switch rng.IntN(4) {
	case 0:
		r.Every, r.PinPhase = 2+rng.IntN(3), rng.IntN(2) == 0
	case 1: // an entry that expired in a lost tick, and was then placed, has jumped
		r.Swept, r.Filter.Layers = true, zones.Only(0, 1, 3, 4)
	}
	if rng.IntN(3) == 0 {
		r.Shape, r.Follow = geom.Circle(geom.Vec{}, 9), &zones.Hit{ID: rng.Uint64N(16), Layer: zones.LayerID(rng.IntN(2))}
	}
	return r
}

// edit changes some of everything that only a record makes durable.
func (w *durableWorld) edit(rng *rand.Rand) {
	var handles []trigger.Handle
	for h := range w.regions.All() {
		handles = append(handles, h)
	}
	switch n := len(handles); {
	case n > 1000: // so the slots shrink
		for _, h := range handles[5:] {
			w.note(w.regions.Destroy(h))
		}
	case rng.IntN(1000) == 0:
		for range 1100 {
			orPanic(w.regions.Create(trigger.Region{Shape: geom.Area(-9, -9, -8, -8)}))
		}
	case n < 3+rng.IntN(6):
		w.results = append(w.results, fmt.Sprint(w.regions.Create(durableRegion(rng))))
	case rng.IntN(4) == 0:
		w.note(w.regions.Update(handles[rng.IntN(n)], durableRegion(rng)))
	case rng.IntN(4) == 0:
		w.note(w.regions.Destroy(handles[rng.IntN(n)]))
	}
	switch vs, id, to := w.volumes[rng.IntN(2)], rng.Uint64N(4), (geom.Transform{Position: durablePlace(rng)}); rng.IntN(8) {
	case 0:
		w.note(vs.Remove(id))
	case 1:
		w.note(vs.Teleport(id, to))
	case 2:
		w.note(vs.Move(id, to))
	case 3:
		w.note(w.volumes[1].Sync().Wait())
	case 4, 5:
		w.note(vs.Put(trigger.Volume{ID: id, Size: geom.Vec{X: 6, Y: 6}, Transform: to}))
	}
	switch rng.IntN(30) {
	case 0:
		w.pairs.Pause()
	case 1, 2, 3:
		w.pairs.Resume()
	case 4:
		w.note(w.pairs.SetOptions(trigger.PairOptions{Filter: zones.Filter{None: rng.Uint64N(3)}}))
	case 5, 6, 7:
		w.note(w.index.Write(func(e *zones.Editor) error { return e.Put(rng.Uint64N(16), durableBox(rng)) }).Wait())
	}
}

// fence begins a tick.
func (w *durableWorld) fence(tick, seed uint64) {
	rng := rand.New(rand.NewPCG(seed, 2))
	w.edit(rng)
	w.note(writeAtRandom(w.index, rng, rng.IntN(8)))
	w.note(w.index.Fence(tick).Wait())
}

// evaluate ends a tick, and returns the events of the regions and of the pairs.
func (w *durableWorld) evaluate(tick, seed uint64) (regions, pairs []trigger.FeedEvent) {
	rng := rand.New(rand.NewPCG(seed, 3))
	var skip jobs.Promise
	skip.Complete(errors.New("skip"))
	switch rng.IntN(12) {
	case 0:
		w.note(w.regions.Evaluate(tick, skip.Handle()).Wait())
	case 1:
		var last trigger.Handle
		for last = range w.regions.All() {
		}
		w.note(w.regions.EvaluateOne(tick, last).Wait())
	default:
		w.note(w.regions.Evaluate(tick).Wait())
	}
	for e := range w.regions.Events() {
		regions = append(regions, trigger.FeedEvent{Tick: tick, Section: "regions", Region: e, Reason: w.regions.Reason(e)})
	}
	w.note(w.pairs.Evaluate(tick).Wait())
	for e := range w.pairs.Events() {
		pairs = append(pairs, trigger.FeedEvent{Tick: tick, Section: "pairs", Pair: e})
	}
	w.edit(rng)
	return regions, pairs
}

// state describes all that the public calls show, and the results since the last time.
func (w *durableWorld) state() []string {
	snap := w.index.Snapshot()
	defer snap.Release()
	var lines []string
	add := func(v ...any) { lines = append(lines, fmt.Sprintln(v...)) }
	add("tick", snap.Tick(), w.pairs.Options().Filter, w.pairs.Stats().Paused, w.pairs.Append(nil))
	for e, err := range snap.All(zones.Filter{}) {
		add("entry", orPanic(e, err))
	}
	for h, r := range w.regions.All() {
		add("region", h, r.Key, r.Every, r.Dwell, r.Placed.Bounds(), r.Occupants, orPanic(w.regions.Status(h)), orPanic(w.regions.Occupants(nil, h)))
	}
	for _, vs := range w.volumes {
		for v := range vs.All() {
			add("volume", vs.Layer(), v.ID, v.Bounds())
		}
	}
	for id := range uint64(w.keys.Len()) {
		key, _ := w.keys.Key(id + 1)
		add(key, id+1)
	}
	slices.Sort(lines)
	lines, w.results = append(lines, w.results...), nil
	return lines
}

func differenceOf[T comparable](got, want []T) error {
	for i := range max(len(got), len(want)) {
		if i >= min(len(got), len(want)) || got[i] != want[i] {
			return fmt.Errorf("got %+v, want %+v", got[i:min(i+1, len(got))], want[i:min(i+1, len(want))])
		}
	}
	return nil
}
