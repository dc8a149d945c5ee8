package trigger_test

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// pairRig has a default, a static and a Versioned layer, with volumes in the first.
type pairRig struct {
	t       rapid.TB
	sched   *jobs.Scheduler
	index   *zones.Index
	volumes *trigger.Volumes
	pairs   *trigger.Pairs
	tick    uint64
}

func newPairRig(t rapid.TB, sched *jobs.Scheduler, opts ...zones.Option) *pairRig {
	r := &pairRig{t: t, sched: sched, index: zones.New(sched, opts...)}
	_, err := r.index.AddLayer(zones.LayerOptions{Name: "static", Static: true})
	r.ok(err)
	_, err = r.index.AddLayer(zones.LayerOptions{Name: "versioned", Mode: zones.Versioned})
	r.ok(err)
	r.volumes, err = trigger.NewVolumes(r.index, zones.DefaultLayer)
	r.ok(err)
	r.pairs, err = trigger.NewPairs(r.index, trigger.PairOptions{})
	r.ok(err)
	return r
}

func pairScheduler(t testing.TB, opts ...jobs.Option) *jobs.Scheduler {
	sched := jobs.New(opts...)
	t.Cleanup(sched.Close)
	return sched
}

func (r *pairRig) ok(err error) {
	if err != nil {
		r.t.Helper()
		r.t.Fatal(err)
	}
}

func (r *pairRig) step() []trigger.PairEvent {
	r.tick++
	r.ok(r.pairs.Evaluate(r.tick, r.index.Fence(r.tick)).Wait())
	return slices.Collect(r.pairs.Events())
}

func (r *pairRig) orient() {
	r.ok(r.pairs.SetOptions(trigger.PairOptions{Oriented: []*trigger.Volumes{r.volumes}}))
}

func (r *pairRig) sections() []zones.Section {
	return []zones.Section{r.pairs.Section("pairs"), r.volumes.Section("volumes")}
}

// reloaded returns a new rig that has only what a save of r holds.
func (r *pairRig) reloaded() *pairRig {
	var save bytes.Buffer
	r.ok(r.index.Save(&save, r.sections()...))
	to := newPairRig(r.t, r.sched)
	if len(r.pairs.Options().Oriented) > 0 {
		to.orient()
	}
	_, err := to.index.Load(&save, to.sections()...)
	r.ok(err)
	to.tick = r.tick
	return to
}

type pairTwinEntry struct {
	box        geom.Box
	turned     *geom.OrientedBox
	categories uint64
	disabled   bool
}

type pairTwin map[zones.Hit]pairTwinEntry

func (e pairTwinEntry) matches(h zones.Hit, f zones.Filter) bool {
	return !e.disabled && (f.Any == 0 || e.categories&f.Any != 0) && e.categories&f.All == f.All &&
		e.categories&f.None == 0 && (f.Layers == 0 || f.Layers>>h.Layer&1 != 0)
}

func (e pairTwinEntry) touches(o pairTwinEntry, exact bool) bool {
	switch {
	case exact && e.turned != nil && o.turned != nil:
		return e.turned.Overlaps(*o.turned)
	case exact && e.turned != nil:
		return e.turned.Shape().Overlaps(o.box)
	case exact && o.turned != nil:
		return o.touches(e, true)
	}
	return e.box.Overlaps(o.box)
}

func (w pairTwin) pairs(o trigger.PairOptions) (found []zones.Pair) {
	hits, other := slices.SortedFunc(maps.Keys(w), zones.Hit.Compare), *cmp.Or(o.Against, &o.Filter)
	entries := make([]pairTwinEntry, len(hits))
	for i, h := range hits {
		entries[i] = w[h]
	}
	for i, a := range hits {
		for j := i + 1; j < len(hits); j++ {
			b, x, y := hits[j], &entries[i], &entries[j]
			if x.box.Min.X <= y.box.Max.X && y.box.Min.X <= x.box.Max.X && x.box.Min.Y <= y.box.Max.Y && y.box.Min.Y <= x.box.Max.Y &&
				(x.matches(a, o.Filter) && y.matches(b, other) || y.matches(b, o.Filter) && x.matches(a, other)) &&
				x.touches(*y, len(o.Oriented) > 0) {
				found = append(found, zones.Pair{A: a, B: b})
			}
		}
	}
	return found
}

func pairDifference(before, now []zones.Pair) (events []trigger.PairEvent) {
	kinds := map[zones.Pair]trigger.Kind{}
	for _, p := range before {
		kinds[p] = trigger.Leave
	}
	for _, p := range now {
		if kinds[p] == 0 {
			kinds[p] = trigger.Enter
		} else {
			delete(kinds, p)
		}
	}
	for p, kind := range kinds {
		events = append(events, trigger.PairEvent{Pair: p, Kind: kind})
	}
	slices.SortFunc(events, func(p, q trigger.PairEvent) int { return cmp.Or(p.A.Compare(q.A), p.B.Compare(q.B)) })
	return events
}

// pairModel makes the same random changes to a rig and its twin.
type pairModel struct {
	*pairRig
	rng    *rand.Rand
	ids    uint64 // in each layer; as many again are volumes
	side   int
	twin   pairTwin
	want   []zones.Pair
	paused bool
}

func (m *pairModel) place() geom.Vec {
	return geom.Vec{X: float64(m.rng.IntN(m.side)), Y: float64(m.rng.IntN(m.side))}
}

func (m *pairModel) writeEntry(layer *zones.Layer) {
	h := zones.Hit{ID: m.rng.Uint64N(m.ids), Layer: layer.ID()}
	e, present := m.twin[h]
	switch op := m.rng.IntN(10); {
	case op == 0:
		m.ok(layer.TryRemove(h.ID))
		delete(m.twin, h)
		return
	case op == 1 && present:
		if e.disabled = !e.disabled; e.disabled {
			m.ok(layer.Disable(h.ID))
		} else {
			m.ok(layer.Enable(h.ID))
		}
	default:
		at, size := m.place(), float64(m.rng.IntN(4))
		if h.ID == 0 && op == 2 {
			at, size = geom.Vec{}, 1e9
		}
		e.box, e.categories = geom.Rect(at.X, at.Y, at.X+size, at.Y+size), m.rng.Uint64N(8)
		m.ok(layer.Put(h.ID, e.box, e.categories))
	}
	m.twin[h] = e
}

func (m *pairModel) writeVolume() {
	id := m.ids + m.rng.Uint64N(m.ids)
	v, err := m.volumes.Get(id)
	if _, present := m.twin[zones.Hit{ID: id}]; present != (err == nil) {
		m.t.Fatalf("volume %d: %v", id, err)
	}
	turn := geom.Yaw(math.Pi / 4 * float64(m.rng.IntN(8)))
	switch op := m.rng.IntN(4); {
	case err == nil && op == 0:
		m.ok(m.volumes.Remove(id))
		delete(m.twin, zones.Hit{ID: id})
		return
	case err == nil && op == 1: // the mirror image has the same detection box
		v.Transform.Rotation = v.Transform.Rotation.Inverse()
		m.ok(m.volumes.Move(id, v.Transform))
	default:
		v = trigger.Volume{ID: id, Size: geom.Vec{X: 6, Y: 0.5}, Categories: m.rng.Uint64N(8)}
		v.Transform = geom.Transform{Position: m.place(), Rotation: turn}
		m.ok(m.volumes.Put(v))
	}
	m.twin[zones.Hit{ID: id}] = pairTwinEntry{box: v.Bounds(), turned: new(v.Oriented()), categories: v.Categories}
}

func (m *pairModel) filter() (f zones.Filter) {
	some := func() uint64 { return m.rng.Uint64N(8) * (m.rng.Uint64N(3) / 2) }
	return zones.Filter{Any: some(), All: some() & 1, None: some() & 4, Layers: zones.LayerSet(some())}
}

func (m *pairModel) reconfigure() {
	o := trigger.PairOptions{Filter: m.filter()}
	if m.rng.IntN(2) == 0 {
		o.Against = new(m.filter())
	}
	if m.rng.IntN(3) > 0 {
		o.Oriented = []*trigger.Volumes{m.volumes}
	}
	m.ok(m.pairs.SetOptions(o))
}

// refuse has an evaluation skipped, or fail at the limit if it can.
func (m *pairModel) refuse(o trigger.PairOptions) {
	m.is(m.pairs.Evaluate(m.tick, failedJob()).Wait(), jobs.ErrSkipped)
	plain := 0 // pairs that the volumes written since the fence cannot have changed
	for _, p := range m.twin.pairs(o) {
		if p.A.ID < m.ids && p.B.ID < m.ids {
			plain++
		}
	}
	if plain > 1 && !m.paused {
		o = m.pairs.Options()
		low := o
		low.Limit = 1
		m.ok(m.pairs.SetOptions(low))
		m.is(m.pairs.Evaluate(m.tick).Wait(), trigger.ErrTooManyPairs)
		m.ok(m.pairs.SetOptions(o))
	}
}

func (m *pairModel) run(ticks int) {
	options := m.pairs.Options()
	for tick := range ticks {
		writes := func() uint64 {
			if tick == 0 {
				return 2 * m.ids
			}
			return m.rng.Uint64N(m.ids) * m.rng.Uint64N(2) // often none, so that pairs carry over
		}
		for _, layer := range m.index.Layers() {
			for range writes() {
				m.writeEntry(layer)
			}
		}
		if m.rng.IntN(4) == 0 {
			m.reconfigure()
			options = m.pairs.Options()
		}
		if m.paused = m.rng.IntN(8) == 0; m.paused {
			m.pairs.Pause()
		} else {
			m.pairs.Resume()
		}
		m.tick += 1 + m.rng.Uint64N(2)
		if m.rng.IntN(4) == 0 {
			m.ok(m.volumes.Sync().Wait())
		}
		m.ok(m.index.Fence(m.tick).Wait())
		before, refused := m.want, tick > 0 && m.rng.IntN(5) == 0
		if !m.paused && !refused {
			m.want = m.twin.pairs(options)
		}

		// What comes after the fence belongs to the next tick, synced or not.
		for range writes() {
			if m.writeVolume(); m.rng.Uint64N(m.ids) == 0 {
				m.ok(m.volumes.Sync().Wait())
			}
		}
		if m.rng.IntN(6) == 0 {
			m.pairRig = m.reloaded()
		}
		if refused {
			m.refuse(options)
		} else {
			m.ok(m.pairs.Evaluate(m.tick).Wait())
		}
		if got, want := slices.Collect(m.pairs.Events()), pairDifference(before, m.want); !slices.Equal(got, want) {
			m.t.Fatalf("tick %d, %+v: %d events, want %d\n%v\n%v", m.tick, options, len(got), len(want), got[:min(len(got), 20)], want[:min(len(want), 20)])
		}
		if !slices.Equal(m.pairs.Append(nil), m.want) || m.pairs.Stats().Pairs != len(m.want) {
			m.t.Fatalf("tick %d: the pairs are not the %d wanted", m.tick, len(m.want))
		}
		if m.rng.IntN(6) == 0 {
			m.pairRig = m.reloaded()
		}
	}
}

func TestPairsMatchBruteForce(t *testing.T) {
	sched := pairScheduler(t, jobs.WithWorkers(2))
	rapid.Check(t, func(t *rapid.T) {
		m := pairModel{pairRig: newPairRig(t, sched), twin: pairTwin{}, rng: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))}
		m.ids, m.side = rapid.Uint64Range(1, 25).Draw(t, "ids"), rapid.IntRange(1, 20).Draw(t, "side")
		m.run(rapid.IntRange(1, 12).Draw(t, "ticks"))
	})
}

// The twin fixes the order, so this also shows that it is the same everywhere.
func TestManyPairsMatchBruteForceOnAnyWorkers(t *testing.T) {
	for i, option := range []jobs.Option{
		jobs.WithWorkers(64), jobs.WithExecutor(jobs.Goroutines(), 3), jobs.WithExecutor(jobs.Inline(), 1),
	} {
		if i > 0 && testing.Short() {
			break
		}
		var opts []zones.Option
		if i%2 == 1 {
			opts = append(opts, zones.WithoutSIMD())
		}
		m := pairModel{pairRig: newPairRig(t, pairScheduler(t, option), opts...), twin: pairTwin{}, ids: 1400, side: 75}
		m.rng = rand.New(rand.NewPCG(uint64(i), 1))
		m.run(1)
		m.ok(m.pairs.SetOptions(trigger.PairOptions{Filter: zones.Filter{Any: 1}, Against: &zones.Filter{Any: 2}, Oriented: []*trigger.Volumes{m.volumes}}))
		m.run(1)
		m.orient()
		m.run(1)
	}
}
