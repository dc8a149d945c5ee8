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

// In a quiet world few entries change between two evaluations, which then follow the
// changes and do not search.

// rounds returns how many seeds a test of a quiet world takes.
func rounds(n uint64) uint64 {
	if testing.Short() {
		return 1
	}
	return n
}

// quietRegions is one of several evaluators of a model's index, with its own rate.
type quietRegions struct {
	regions *trigger.Regions
	twins   map[trigger.Handle]*regionTwin
	every   int
}

// addScenery adds entries that the model's writes leave alone.
func (m *regionModel) addScenery(layer *zones.Layer, n uint64) {
	b := layer.Batch()
	for id := range n {
		p := m.point(modelSide)
		e := zones.Entry{Hit: zones.Hit{ID: modelIDs + id, Layer: layer.ID()}, Box: geom.Point(p), Categories: m.rng.Uint64N(4)}
		m.now[e.Hit] = entryTwin{Entry: e}
		m.must(b.Add(e.ID, e.Box, e.Categories))
	}
	m.must(b.Commit())
}

// nudge moves the followed entries a little, within their regions' leeway or just past it.
func (m *regionModel) nudge() {
	for _, h := range m.handles() {
		if f := m.twins[h].def.Follow; f != nil && m.rng.IntN(6) == 0 {
			if e, ok := m.now[*f]; ok {
				e.Box = e.Box.Translate(m.point(2).Sub(m.point(2)).Scale(0.5))
				m.now[*f] = e
				m.must(m.index.Layers()[f.Layer].Move(f.ID, e.Box))
			}
		}
	}
}

func (m *regionModel) runQuietly(evaluators []quietRegions) (sparseAfterAGap int) {
	for step := range 90 {
		m.tick++
		m.before = maps.Clone(m.now)
		for range []int{400, 0, 1, 2, 3, 6}[min(step%45, 1+m.rng.IntN(5))] {
			m.write()
		}
		switch m.nudge(); step {
		case 30:
			layer, err := m.index.AddLayer(zones.LayerOptions{Name: "late"})
			m.must(err)
			m.addScenery(layer, 3)
		case 60:
			var file bytes.Buffer
			var sections []zones.Section
			for i, e := range evaluators {
				sections = append(sections, e.regions.Section(fmt.Sprint(i), fragileShapes(m.fault)))
			}
			m.must(m.index.Fence(m.tick).Wait())
			m.sweepOnce(evaluators[0])
			m.must(m.index.Save(&file, sections...))
			_, err := m.index.Load(&file, sections...)
			m.must(err)
			continue
		}
		m.must(m.index.Fence(m.tick).Wait())
		for i, e := range evaluators {
			if i == 0 {
				m.sweepOnce(e)
			} else if m.regions, m.twins = e.regions, e.twins; step%e.every == 0 || m.rng.IntN(12) == 0 {
				if m.evaluate(); e.regions.Stats().Sparse && step%e.every == 0 {
					sparseAfterAGap++
				}
			} else {
				continue
			}
			for range max(m.rng.IntN(8)-6, 25-25*step) {
				m.editRegions()
			}
			for h, twin := range m.twins {
				if twin.def.Swept && i > 0 && !twin.destroyed { // a sweep spans one fence only
					twin.def.Swept = false
					m.must(m.regions.Update(h, twin.def))
				}
			}
			for range 4 {
				m.locate()
			}
		}
	}
	return sparseAfterAGap
}

func (m *regionModel) sweepOnce(e quietRegions) {
	m.regions, m.twins = e.regions, e.twins
	for _, twin := range m.twins {
		twin.sweep(m.before, m.now)
	}
	m.evaluate()
}

func TestRegionsAtSeveralRatesInAQuietWorld(t *testing.T) {
	for seed := range rounds(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m := &regionModel{
				t: t, rng: rand.New(rand.NewPCG(seed, 7)), sched: pairScheduler(t, jobs.WithWorkers(1+int(seed%3))), plane: geom.Plane(seed % 2),
				now: worldTwin{}, paths: map[bool]int{},
			}
			if seed%3 == 2 {
				m.fault = new(fault)
			}
			m.open()
			m.addScenery(m.index.Layers()[0], 300)
			var evaluators []quietRegions
			for _, every := range []int{1, 2, 3 + int(seed%5)} {
				evaluators = append(evaluators, quietRegions{trigger.NewRegions(m.index), map[trigger.Handle]*regionTwin{}, every})
			}
			if n := m.runQuietly(evaluators); n < 10 {
				t.Fatalf("only %d evaluations followed the changes of several fences", n)
			}
		})
	}
}

// A crowd's list gets an index after some searches, and loses it in a query or by shrinking.
func TestACrowdThatTurnsOverSlowly(t *testing.T) {
	const n = 1500
	r, rng := newRegionRig(t), rand.New(rand.NewPCG(1, 1))
	h := r.create(trigger.Region{Shape: geom.Area(0, 0, 10, 10), ExitMargin: 1})
	for range 20 { // with more regions, more changes count as few
		r.create(trigger.Region{Shape: geom.Area(-9, -9, -8, -8)})
	}
	x, inside := make([]float64, n), make([]bool, n)
	for tick := range 400 {
		moves, places := 14, []float64{5, 5, 10.5, 20}
		if tick%150 == 0 && tick < 200 {
			moves = 3 * n
		} else if tick > 200 {
			moves, places = 8, places[3:]
		}
		for i := range moves {
			id := rng.IntN(n)
			if tick > 200 {
				id = (tick*moves + i) % n
			}
			x[id] = places[rng.IntN(len(places))]
			r.ok(r.Put(uint64(id), dot(x[id], 5)))
		}
		r.ok(r.advance())
		var want []trigger.Event
		var occupants []zones.Hit
		for id, was := range inside {
			hit := zones.Hit{ID: uint64(id)}
			if inside[id] = x[id] == 5 || was && x[id] == 10.5; inside[id] != was {
				want = append(want, trigger.Event{Region: h, Hit: hit, Kind: map[bool]trigger.Kind{false: trigger.Enter, true: trigger.Leave}[was]})
			}
			if inside[id] {
				occupants = append(occupants, hit)
			}
		}
		got, err := r.regions.Occupants(nil, h)
		if events := slices.Collect(r.regions.Events()); err != nil || !slices.Equal(events, want) || !slices.Equal(got, occupants) {
			t.Fatalf("tick %d: %d events and %d occupants, want %d and %d: %v", tick, len(events), len(got), len(want), len(occupants), err)
		}
		if tick > 0 && tick < 150 && r.regions.Stats().Queries != 0 {
			t.Fatalf("tick %d: a few movers caused a query", tick)
		}
	}
}

// A long list of those yet to dwell keeps the stays that have ended, for a while.
func TestACrowdThatWaitsToDwell(t *testing.T) {
	const n, dwell = 1500, 40
	r, rng := newRegionRig(t), rand.New(rand.NewPCG(1, 2))
	h := r.create(trigger.Region{Shape: geom.Area(0, 0, 10, 10), Dwell: dwell})
	came := make([]uint64, n) // 0 for one that is outside
	for range 200 {
		tick, moves := r.tick+1, map[int]bool{}
		for range map[bool]int{false: 16, true: n}[tick%70 == 1] {
			moves[rng.IntN(n)], moves[rng.IntN(4)] = true, true // a few come and go all the time
		}
		var want []trigger.Event
		for id := range came {
			e := trigger.Event{Region: h, Hit: zones.Hit{ID: uint64(id)}}
			switch {
			case moves[id] && came[id] == 0:
				r.ok(r.Put(e.ID, dot(5, 5)))
				came[id], e.Kind = tick, trigger.Enter
			case moves[id]:
				r.ok(r.Put(e.ID, dot(20, 5)))
				came[id], e.Kind = 0, trigger.Leave
			case came[id] != 0 && came[id]+dwell == tick:
				e.Kind = trigger.Dwell
			default:
				continue
			}
			want = append(want, e)
		}
		r.ok(r.advance())
		if err := differenceOf(slices.Collect(r.regions.Events()), want); err != nil {
			t.Fatalf("tick %d: %v", tick, err)
		}
		if tick == 90 {
			var file bytes.Buffer
			r.ok(r.Save(&file, r.regions.Section("regions", nil)))
			orPanic(r.Load(&file, r.regions.Section("regions", nil)))
		}
	}
}

func TestAFewMoversCostARegionAFewTests(t *testing.T) {
	for _, c := range []struct{ fences, every int }{{1, 1}, {5, 1}, {1, 4}} {
		r, counter := newRegionRig(t), new(fault)
		r.create(trigger.Region{Shape: geom.Custom(fragile{geom.Rect(0, 0, 100, 100), counter}), ExitMargin: 1, Every: c.every})
		for id := range uint64(10_000) {
			r.ok(r.Put(id, dot(float64(id%100), float64(id/100))))
		}
		const warm, measured = 8, 8
		for round := range warm + measured {
			if round == warm {
				counter.calls.Store(0)
			}
			for range c.fences {
				r.tick++
				r.ok(r.Move(r.tick, dot(-50, 0)), r.Fence(r.tick).Wait())
			}
			r.ok(r.regions.Evaluate(r.tick).Wait())
		}
		movers := measured * c.fences
		if calls, left := int(counter.calls.Load()), r.regions.Stats().Leaves; calls > 8*movers || int(left) < movers {
			t.Errorf("%+v: %d tests for %d movers, and %d Leaves in all", c, calls, movers, left)
		}
	}
}

// quietPairs is one of several detectors of a model's index.
type quietPairs struct {
	*trigger.Pairs
	every int
	want  []zones.Pair
}

func (m *pairModel) checkQuietly(p *quietPairs) {
	before := p.want
	switch o := p.Options(); m.rng.IntN(25) {
	case 0:
		m.is(p.Evaluate(m.tick, failedJob()).Wait(), jobs.ErrSkipped)
	case 1:
		p.Pause()
		m.ok(p.Evaluate(m.tick).Wait())
		p.Resume()
	default:
		now := m.twin.pairs(o)
		if err := p.Evaluate(m.tick).Wait(); o.Limit > 0 && len(now) > o.Limit {
			m.is(err, trigger.ErrTooManyPairs)
		} else {
			m.ok(err)
			p.want = now
		}
	}
	if got, want := slices.Collect(p.Events()), pairDifference(before, p.want); !slices.Equal(got, want) {
		m.t.Fatalf("tick %d, every %d, %+v: events %v, want %v", m.tick, p.every, p.Options(), got[:min(len(got), 20)], want[:min(len(want), 20)])
	}
	if !slices.Equal(p.Append(nil), p.want) || p.Stats().Pairs != len(p.want) {
		m.t.Fatalf("tick %d: the pairs are not the %d wanted", m.tick, len(p.want))
	}
	for e := range p.Events() {
		if p.Overlapping(e.B, e.A) != (e.Kind == trigger.Enter) {
			m.t.Fatalf("tick %d: Overlapping contradicts %v", m.tick, e)
		}
	}
}

// addScenery adds entries that touch nothing and that the twin leaves out. They make
// the changes few by comparison.
func (m *pairModel) addScenery(layer *zones.Layer) {
	b := layer.Batch()
	for id := range uint64(3000) {
		m.ok(b.Add(1<<20+id, dot(-10-float64(id%50), -10-float64(id/50+100*uint64(layer.ID())))))
	}
	m.ok(b.Commit())
}

func TestPairsAtSeveralRatesInAQuietWorld(t *testing.T) {
	for seed := range rounds(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m := pairModel{pairRig: newPairRig(t, pairScheduler(t, jobs.WithWorkers(1+int(seed%3)))), twin: pairTwin{}, ids: 25, side: 14}
			m.rng = rand.New(rand.NewPCG(seed, 2))
			for _, layer := range m.index.Layers() {
				m.addScenery(layer)
			}
			detectors, sections := []*quietPairs{{every: 1}, {every: 1}, {every: 2}, {every: 3 + int(seed%6)}}, []zones.Section{m.volumes.Section("volumes")}
			for i, p := range detectors {
				var err error
				p.Pairs, err = trigger.NewPairs(m.index, trigger.PairOptions{})
				m.ok(err)
				sections = append(sections, p.Section(fmt.Sprint(i)))
			}
			for step := range 70 {
				if step == 25 {
					_, err := m.index.AddLayer(zones.LayerOptions{Name: "late"})
					m.ok(err)
				}
				for _, layer := range m.index.Layers() {
					for range []int{40, 0, 0, 1, 3}[min(step, 1+m.rng.IntN(4))] {
						m.writeEntry(layer)
					}
				}
				for range []int{30, 0, 0, 1, 3}[min(step, 1+m.rng.IntN(4))] {
					if m.writeVolume(); m.rng.IntN(5) == 0 {
						m.ok(m.volumes.Sync().Wait())
					}
				}
				m.tick++
				if m.ok(m.index.Fence(m.tick).Wait()); step == 50 {
					var save bytes.Buffer
					m.ok(m.index.Save(&save, sections...))
					_, err := m.index.Load(&save, sections...)
					m.ok(err)
				}
				if m.rng.IntN(10) == 0 {
					m.ok(m.volumes.Sync().Wait())
				}
				for _, p := range detectors {
					if m.pairs = p.Pairs; step == 0 || m.rng.IntN(30) == 0 {
						m.reconfigure()
					} else if o := p.Options(); m.rng.IntN(30) == 0 {
						o.Limit = len(p.want) + 1
						m.ok(p.SetOptions(o))
					}
					if step%p.every == 0 || m.rng.IntN(15) == 0 {
						m.checkQuietly(p)
					}
				}
			}
		})
	}
}

// Two long volumes cross or lie side by side, and keep their boxes either way. Others
// turn far away, so many that the record of the changes is cut short time and again.
func TestATurnInPlaceIsNotLostAmongManyChanges(t *testing.T) {
	m := pairModel{pairRig: newPairRig(t, pairScheduler(t)), rng: rand.New(rand.NewPCG(1, 1))}
	for _, layer := range m.index.Layers() {
		m.addScenery(layer)
	}
	m.orient()
	put := func(id uint64, x, angle float64) {
		m.ok(m.volumes.Put(trigger.Volume{ID: id, Size: geom.Vec{X: 6, Y: 0.5}, Transform: geom.Transform{Position: geom.Vec{X: x, Y: 50}, Rotation: geom.Yaw(angle)}}))
	}
	put(0, 0, math.Pi/4)
	for round := range 30 {
		put(1, 2, math.Pi/4*float64(1-round%2*2))
		for _, others := range [][]uint64{{}, {20}, {0, 60, 20}, {500, 500, 60}, {700, 700}}[m.rng.IntN(5)] {
			for id := range others {
				put(2+id, 100+10*float64(id), 0)
			}
			m.tick++
			m.ok(m.index.Fence(m.tick).Wait())
		}
		if m.step(); m.pairs.Stats().Pairs != round%2 {
			t.Fatalf("round %d: %d pairs", round, m.pairs.Stats().Pairs)
		}
	}
}

// A search around the movers lists some pairs twice, which must not count toward the limit.
func TestAMoverInACrowdKeepsToThePairLimit(t *testing.T) {
	const n = 5000
	r := newPairRig(t, pairScheduler(t))
	for id := range uint64(n) {
		r.ok(r.index.Put(id, dot(float64(id), 0)))
	}
	r.ok(r.pairs.SetOptions(trigger.PairOptions{Limit: n - 1}))
	r.step()
	for _, c := range []struct {
		from float64
		want error
	}{{0.5, nil}, {0.6, nil}, {-1, trigger.ErrTooManyPairs}, {0.7, nil}} {
		r.tick++
		r.ok(r.index.Put(n, geom.Rect(c.from, 0, n, 1)))
		if r.is(r.pairs.Evaluate(r.tick, r.index.Fence(r.tick)).Wait(), c.want); r.pairs.Stats().Pairs != n-1 || r.pairs.Stats().Enters != n-1 {
			t.Fatalf("from %v: %+v", c.from, r.pairs.Stats())
		}
	}
}

// More changes lie between two evaluations than the index keeps.
func TestAnEvaluatorThatFallsFarBehindLosesNothing(t *testing.T) {
	const n, step = 16_000, 500
	r, moved := newPairRig(t, pairScheduler(t)), uint64(0)
	b := r.index.Batch()
	for id := range uint64(n) {
		r.ok(b.Put(id, dot(float64(id), 0)))
	}
	r.ok(b.Commit())
	b = r.index.Layers()[1].Batch()
	for id := range uint64(5 * n) { // beside these, the changes that are kept count as few
		r.ok(b.Put(id, dot(float64(id), 9)))
	}
	r.ok(b.Commit())
	r.step()
	for _, fences := range []int{5, 2, 6, 1} {
		for range fences {
			for range step / 2 { // each joins its neighbour
				r.ok(r.index.Move(moved, dot(float64(moved+1), 0)))
				r.ok(r.index.Move(moved+2, dot(float64(moved+3), 0)))
				moved += 4
			}
			r.tick++
			r.ok(r.index.Fence(r.tick).Wait())
		}
		if events := r.step(); len(events) != fences*step || r.pairs.Stats().Pairs != int(moved/2) {
			t.Fatalf("%d events after %d fences, and %d pairs", len(events), fences, r.pairs.Stats().Pairs)
		}
	}
}

// A follower moves by small steps, which mostly leave its place in the locator as it is.
func TestAFollowerIsFoundAllAlongItsWay(t *testing.T) {
	r := newRegionRig(t)
	h := r.create(trigger.Region{Shape: geom.Area(-8, -8, 8, 8), Follow: &zones.Hit{}, SkipFollowed: true, ExitMargin: 0.5})
	for step := range 60 {
		x := 20 * math.Sin(float64(step)/20)
		r.ok(r.Put(0, dot(x, x)), r.Put(1, dot(500, 500)), r.advance())
		for _, side := range []float64{-1, 1} {
			edge := x + 8*side
			at, err := r.regions.At(nil, dot(edge-side/1000, x))
			past, err2 := r.regions.At(nil, dot(edge+side/1000, x))
			if r.ok(errors.Join(err, err2)); !slices.Equal(at, []trigger.Handle{h}) || len(past) != 0 {
				t.Fatalf("step %d: %v at the edge and %v past it", step, at, past)
			}
			for _, move := range []struct {
				beyond float64
				want   string
			}{{-0.001, "enter 1"}, {0.499, ""}, {0.501, "leave 1"}} {
				r.ok(r.Move(1, dot(edge+side*move.beyond, x)))
				if r.step(move.want); !r.regions.Stats().Sparse {
					t.Fatalf("step %d: the evaluation was not sparse", step)
				}
			}
		}
	}
}
