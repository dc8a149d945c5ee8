package trigger_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// regionModel drives regions and their twins through one random history.
type regionModel struct {
	t       *testing.T
	rng     *rand.Rand
	sched   *jobs.Scheduler
	opts    []zones.Option
	plane   geom.Plane
	fault   *fault // of the fragile shapes, if there are any
	index   *zones.Index
	regions *trigger.Regions

	tick        uint64
	before, now worldTwin
	stamps      int
	twins       map[trigger.Handle]*regionTwin
	log         []trigger.Event
	failures    int
	evaluated   bool         // since the last step that may have loaded, so that no tick may go back
	paths       map[bool]int // evaluations by whether they were sparse
}

const (
	modelSide = 100.0
	modelIDs  = 150
)

func (m *regionModel) must(err error) {
	if m.t.Helper(); err != nil {
		m.t.Fatalf("tick %d: %v", m.tick, err)
	}
}

func (m *regionModel) open() {
	m.index = zones.New(m.sched, m.opts...)
	m.regions = trigger.NewRegions(m.index)
	for _, o := range []zones.LayerOptions{{Name: "static", Static: true}, {Name: "versioned", Mode: zones.Versioned}} {
		_, err := m.index.AddLayer(o)
		m.must(err)
	}
}

func (m *regionModel) point(side float64) geom.Vec {
	a, b := math.Round(m.rng.Float64()*side), math.Round(m.rng.Float64()*side)
	if m.plane == geom.XZ {
		return geom.Vec{X: a, Y: float64(m.rng.IntN(3)), Z: b}
	}
	return geom.Vec{X: a, Y: b}
}

func (m *regionModel) hit() zones.Hit {
	return zones.Hit{ID: m.rng.Uint64N(modelIDs), Layer: zones.LayerID(m.rng.IntN(3))}
}

func (m *regionModel) write() {
	h := m.hit()
	layer, e, err := m.index.Layers()[h.Layer], m.now[h], error(nil)
	_, present := m.now[h]
	p := m.point(modelSide)
	far := geom.Box{Min: p, Max: p.Add(m.point(2))}
	m.stamps++
	switch op := m.rng.IntN(12); {
	case !present:
		e = entryTwin{zones.Entry{Hit: h, Box: far, Categories: m.rng.Uint64N(4)}, m.stamps}
		err = layer.Add(h.ID, e.Box, e.Categories)
	case op == 0:
		delete(m.now, h)
		m.must(layer.Remove(h.ID))
		return
	case op == 1:
		e.Box, e.stamp = far, m.stamps
		err = layer.Teleport(h.ID, e.Box)
	case op == 2:
		e.Box = far
		err = layer.Move(h.ID, e.Box)
	case op == 3:
		e.Categories = m.rng.Uint64N(4)
		err = layer.Update(h.ID, e.Box, e.Categories)
	case op == 4 && !e.Disabled:
		e.Disabled, err = true, layer.Disable(h.ID)
	case op < 7 && e.Disabled:
		e.Disabled, err = false, layer.Enable(h.ID)
	default:
		e.Box = e.Box.Translate(m.point(6).Sub(m.point(6)))
		err = layer.Move(h.ID, e.Box)
	}
	m.must(err)
	m.now[h] = e
}

func (m *regionModel) region() trigger.Region {
	rng := m.rng
	d := trigger.Region{Key: rng.Uint64(), Target: trigger.Target(rng.IntN(3)), PinPhase: rng.IntN(2) == 0}
	p := m.point(modelSide)
	if rng.IntN(3) == 0 {
		d.Follow, d.SkipFollowed, p = new(m.hit()), rng.IntN(2) == 0, geom.Vec{}
	}
	switch size := float64(1 + rng.IntN(20)); rng.IntN(9) {
	case 0:
		d.Shape = geom.Area(math.Inf(-1), math.Inf(-1), math.Inf(1), math.Inf(1))
	case 1:
		d.Shape = geom.Sphere(p, size)
	case 2, 3:
		d.Shape = geom.Circle(p, size).On(m.plane)
	case 4:
		d.Shape = geom.Polygon([]geom.Vec{p, p.Add(m.point(40)), p.Add(m.point(40)), p.Sub(m.point(20))}).On(m.plane)
	default:
		d.Shape = geom.Box{Min: p, Max: p.Add(m.point(30))}.Shape()
	}
	for _, option := range []func(){
		func() { d.Filter = zones.Filter{Any: rng.Uint64N(4), None: rng.Uint64N(2)} },
		func() { d.Filter.Layers = zones.LayerSet(rng.IntN(8)) },
		func() { d.Every = rng.IntN(6) },
		func() { d.ExitMargin = float64(rng.IntN(4)) },
		func() { d.Dwell = rng.IntN(5) },
		func() { d.Swept = d.Every <= 1 },
	} {
		if rng.IntN(3) == 0 {
			option()
		}
	}
	d.Swept = d.Swept || d.Follow != nil && d.Every <= 1 && rng.IntN(2) == 0
	return d
}

func (m *regionModel) handles() []trigger.Handle { return slices.Sorted(maps.Keys(m.twins)) }

func (m *regionModel) editRegions() {
	handles := m.handles()
	if len(handles) < 25 {
		def := m.region()
		isFragile := m.fault != nil && def.Shape.IsBox() && m.rng.IntN(2) == 0
		if isFragile {
			def.Shape = geom.Custom(fragile{def.Shape.Bounds(), m.fault})
		}
		h, err := m.regions.Create(def)
		m.must(err)
		m.twins[h] = &regionTwin{def: def, fragile: isFragile, inside: map[zones.Hit]*stayTwin{}, passed: map[zones.Hit]bool{}}
		return
	}
	h := handles[m.rng.IntN(len(handles))]
	switch twin := m.twins[h]; {
	case twin.destroyed:
		if err := m.regions.Destroy(h); !errors.Is(err, trigger.ErrNoRegion) {
			m.t.Fatalf("second Destroy: %v", err)
		}
	case m.rng.IntN(2) == 0 || twin.fragile:
		twin.destroyed = true
		m.must(m.regions.Destroy(h))
	default:
		def := m.region()
		def.Dwell = twin.def.Dwell
		twin.mayWait = twin.mayWait || max(def.Every, 1) != max(twin.def.Every, 1) || def.PinPhase != twin.def.PinPhase
		twin.def = def
		m.must(m.regions.Update(h, def))
	}
}

func (m *regionModel) expect(want []trigger.Event) {
	got := slices.Collect(m.regions.Events())
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			m.t.Fatalf("tick %d: from event %d on, got %v, want %v", m.tick, i, got[i:min(len(got), i+2)], want[i:min(len(want), i+2)])
		}
	}
	m.log = append(m.log, got...)
}

func (m *regionModel) evaluateOne() {
	handles := m.handles()
	h := handles[m.rng.IntN(len(handles))]
	twin, err := m.twins[h], m.regions.EvaluateOne(m.tick, h).Wait()
	var want []trigger.Event
	var wantErr error
	if may, _ := twin.window(); twin.destroyed {
		wantErr = trigger.ErrNoRegion
	} else if m.tick < may {
		wantErr = trigger.ErrNotDue
	} else {
		want = twin.evaluate(h, m.tick, m.now)
	}
	if !errors.Is(err, wantErr) {
		m.t.Fatalf("tick %d: EvaluateOne: %v, want %v", m.tick, err, wantErr)
	}
	m.expect(want)
}

func (m *regionModel) evaluate() {
	var failure error
	if m.fault != nil && m.rng.IntN(4) == 0 {
		how := faults[m.rng.IntN(len(faults))]
		m.fault.Store(&how)
		if failure = m.regions.Evaluate(m.tick).Wait(); failure != nil && !how.caused(failure) {
			m.must(failure)
		}
		m.fault.Store(nil)
	} else {
		m.must(m.regions.Evaluate(m.tick).Wait())
	}
	if failure != nil {
		m.failures++
	}
	m.paths[m.regions.Stats().Sparse]++
	due := slices.Collect(m.regions.Evaluated())
	var want []trigger.Event
	for _, h := range m.handles() {
		twin, evaluated := m.twins[h], slices.Contains(due, h)
		if may, must := twin.window(); !twin.destroyed && (evaluated && m.tick < may || !evaluated && m.tick >= must && (failure == nil || !twin.fragile)) {
			m.t.Fatalf("tick %d: evaluated is %v for a region due from %d to %d", m.tick, evaluated, may, must)
		}
		if evaluated || twin.destroyed {
			want = append(want, twin.evaluate(h, m.tick, m.now)...)
		}
		if twin.destroyed {
			delete(m.twins, h)
			continue
		}
		inside, err := m.regions.Occupants(nil, h)
		m.must(err)
		status, err := m.regions.Status(h)
		m.must(err)
		if status != twin.status || !slices.Equal(inside, slices.SortedFunc(maps.Keys(twin.inside), zones.Hit.Compare)) {
			m.t.Fatalf("tick %d: %+v with %d occupants, want %+v with %d", m.tick, status, len(inside), twin.status, len(twin.inside))
		}
	}
	m.expect(want)
}

// refuse has an evaluation skipped, or refused for its tick.
func (m *regionModel) refuse(skip bool) {
	err, want := m.regions.Evaluate(m.tick, failedJob()).Wait(), jobs.ErrSkipped
	if !skip {
		err, want = m.regions.Evaluate(0).Wait(), zones.ErrTick
	}
	if due := slices.Collect(m.regions.Evaluated()); !errors.Is(err, want) || due != nil {
		m.t.Fatalf("tick %d: %v with %v due, want %v", m.tick, err, due, want)
	}
	m.expect(nil)
}

func (m *regionModel) locate() {
	e, ok := m.now[m.hit()]
	if !ok {
		return
	}
	var at, containing []trigger.Handle
	for h, info := range m.regions.All() {
		if twin := m.twins[h]; twin.def.Follow == nil && !twin.fragile && !info.Placed.Equal(twin.def.Shape) {
			m.t.Fatalf("tick %d: region %#x has another shape", m.tick, h)
		} else if info.Placed.Overlaps(e.Box) {
			if at = append(at, h); twin.counts(e.Entry) {
				containing = append(containing, h)
			}
		}
	}
	gotAt, err := m.regions.At(nil, e.Box)
	m.must(err)
	got, err := m.regions.Containing(nil, e.Entry)
	if m.must(err); !slices.Equal(gotAt, at) || !slices.Equal(got, containing) {
		m.t.Fatalf("tick %d: at %v and containing %v, want %v and %v", m.tick, gotAt, got, at, containing)
	}
}

func (m *regionModel) reload() {
	var file bytes.Buffer
	m.must(m.index.Save(&file, m.regions.Section("regions", nil)))
	if m.tick%2 == 0 {
		m.open()
	}
	_, err := m.index.Load(&file, m.regions.Section("regions", fragileShapes(m.fault)))
	m.must(err)
}

func (m *regionModel) run(reloads bool) {
	m.open()
	for step := range 110 {
		m.tick += 1 + uint64(m.rng.IntN(20)/17*m.rng.IntN(8))
		m.before = maps.Clone(m.now)
		for range []int{0, 1, 3, 10, 10, 400}[m.rng.IntN(6)] {
			m.write()
		}
		m.must(m.index.Fence(m.tick).Wait())
		for _, twin := range m.twins {
			twin.sweep(m.before, m.now)
		}
		if step > 0 && m.rng.IntN(4) == 0 {
			m.evaluateOne()
		}
		if step > 0 && m.rng.IntN(6) == 0 {
			m.refuse(m.rng.IntN(2) == 0 || !m.evaluated)
		} else {
			m.evaluate()
			m.evaluated = true
		}
		for range max(m.rng.IntN(3), 25-25*step) {
			m.editRegions()
		}
		m.evaluated = m.evaluated && step%7 != 3
		if m.locate(); reloads && step%7 == 3 {
			m.reload()
		}
	}
}

// TestRegionsAgainstTwin also replays each history with other workers and
// kernels, and with saves and loads, none of which may change an event. A third
// run has shapes that fail.
func TestRegionsAgainstTwin(t *testing.T) {
	seeds := uint64(4)
	if testing.Short() {
		seeds = 2
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			var logs [][]trigger.Event
			for _, workers := range []int{1, 64, 8} {
				m := &regionModel{
					t: t, rng: rand.New(rand.NewPCG(seed, 0)), sched: jobs.New(jobs.WithWorkers(workers)), plane: geom.Plane(seed % 2),
					now: worldTwin{}, twins: map[trigger.Handle]*regionTwin{}, paths: map[bool]int{},
				}
				defer m.sched.Close()
				switch workers {
				case 64:
					m.opts = []zones.Option{zones.WithoutSIMD()}
				case 8:
					m.fault = new(fault)
				}
				if m.run(workers > 1); m.fault != nil && m.failures < 3 || m.paths[true] < 10 || m.paths[false] < 10 || len(m.log) < 1000 {
					t.Fatalf("history is too tame: %d events, %d failures, evaluations by sparseness %v", len(m.log), m.failures, m.paths)
				}
				logs = append(logs, m.log)
			}
			if !slices.Equal(logs[0], logs[1]) {
				t.Fatal("the two runs gave different events")
			}
		})
	}
}
