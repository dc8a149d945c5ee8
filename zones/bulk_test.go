package zones_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/testkit/twin"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/simd"
	"github.com/vicinity/vicinity/zones"
)

// bulkRig is an index with a default, a Versioned and a static layer, and its twin.
type bulkRig struct {
	*rig
	model [3]twin.Layer
}

func newBulkRig(t testing.TB, workers int, set simd.Set) *bulkRig {
	sched := jobs.New(jobs.WithWorkers(workers))
	t.Cleanup(sched.Close)
	r := &bulkRig{&rig{Index: zones.New(sched, zones.WithSIMD(set)), t: t, sched: sched}, [3]twin.Layer{{}, {}, {}}}
	r.layer("versioned", zones.Versioned)
	sure(r.AddLayer(zones.LayerOptions{Name: "static", Static: true}))
	return r
}

// send makes those of the writes that can succeed.
func (r *bulkRig) send(layer int, writes []twin.Write) {
	b := r.Layers()[layer].Batch()
	for _, w := range writes {
		if r.model[layer].Apply(w) == twin.Done {
			r.ok(sendWrite(&b, w))
		}
	}
	r.ok(b.Commit())
}

// copied returns an index with the same entries and no history.
func (r *bulkRig) copied(workers int, set simd.Set) *bulkRig {
	var save bytes.Buffer
	r.ok(r.Save(&save))
	to := newBulkRig(r.t, workers, set)
	sure(to.Load(&save))
	return to
}

func (r *bulkRig) read(l *zones.Lists, job jobs.Handle, distances bool) []twin.List {
	r.t.Helper()
	r.ok(job.Wait())
	lists := make([]twin.List, l.Len())
	for i := range lists {
		ids, layers, far := l.IDs(i), l.Layers(i), l.Distances(i)
		if len(layers) != len(ids) || distances && len(far) != len(ids) || !distances && far != nil {
			r.t.Fatalf("list %d has %d IDs, %d layers and %d distances", i, len(ids), len(layers), len(far))
		}
		lists[i] = twin.List{Of: twinKey(l.Entry(i)), Results: make([]twin.Neighbor, len(ids))}
		for j, id := range ids {
			if lists[i].Results[j].Key = twinKey(zones.Hit{ID: id, Layer: layers[j]}); distances {
				lists[i].Results[j].Distance = far[j]
			}
		}
	}
	return lists
}

func (r *bulkRig) neighbors(l *zones.Lists, q twin.NeighborSearch) []twin.List {
	r.t.Helper()
	o := zones.NeighborOptions{Of: zonesFilter(q.Of), Among: zonesFilter(q.Among), Within: q.Within, K: q.K, Distances: q.Distances}
	lists := r.read(l, r.FindNeighbors(l, o), q.Distances)
	for i := range lists {
		h := l.Entry(i)
		if at, ok := l.Find(h); !ok || at != i {
			r.t.Fatalf("%v is found at %d, %v, want %d", h, at, ok, i)
		}
		h.ID++
		if at, ok := l.Find(h); ok != (i+1 < len(lists) && l.Entry(i+1) == h) && h.ID != 0 {
			r.t.Fatalf("%v is found at %d, %v", h, at, ok)
		}
	}
	return lists
}

func sameLists(a, b []twin.List) bool {
	return slices.EqualFunc(a, b, func(a, b twin.List) bool { return a.Of == b.Of && slices.Equal(a.Results, b.Results) })
}

func (r *bulkRig) checkQueries(l *zones.Lists, w twin.World, g twin.Gen, n int) {
	shapes, rays, f := g.Queries(w, n)
	snap := r.Snapshot()
	defer snap.Release()
	inShapes := r.read(l, r.FindInShapes(l, shapes, zonesFilter(f)), false)
	k := []int{0, 1, 3, math.MaxInt}[g.IntN(4)]
	onRays := r.read(l, r.FindOnRays(l, rays, k, zonesFilter(f)), true)
	if _, found := l.Find(zones.Hit{}); found || len(inShapes) != n || len(onRays) != n {
		r.t.Fatalf("%d and %d lists for %d queries; an entry is found: %v", len(inShapes), len(onRays), n, found)
	}
	for i := range n {
		r.ok(errors.Join(w.CheckInShape(inShapes[i].Results, shapes[i], f), w.CheckOnRay(onRays[i].Results, rays[i], k, f)))
		kept := zones.Hit{ID: math.MaxUint64, Layer: 9}
		single := sure(snap.AppendSorted([]zones.Hit{kept}, shapes[i], zonesFilter(f)))
		if single[0] != kept || !slices.EqualFunc(single[1:], inShapes[i].Results, func(h zones.Hit, n twin.Neighbor) bool { return twinKey(h) == n.Key }) {
			r.t.Fatalf("AppendSorted differs from list %d", i)
		}
	}
}

func supportedSets() (sets []simd.Set) {
	for set := range simd.AVX512 + 1 {
		if set.Supported() {
			sets = append(sets, set)
		}
	}
	return sets
}

// One Lists serves every world and search. The twin checks some of the lists, and an
// index with other workers, kernels and history must agree on them all.
func TestBulkCallsMatchTwin(t *testing.T) {
	var lists, others zones.Lists
	sets := supportedSets()
	for seed := range max(scaled(48), 16) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := twin.Gen{Terrain: twin.Terrain(seed) % twin.Terrains, Is3D: seed/int(twin.Terrains)%2 == 1, Layers: 3}.Seeded(uint64(seed))
			r := newBulkRig(t, 1+g.IntN(3), sets[len(sets)-1-g.IntN(len(sets))*g.IntN(2)])
			n, layers := []int{40, 200, 700, 1500}[g.IntN(4)], g.Perm(3)[:max(1, g.IntN(4))]
			if g.Terrain == twin.Stacked {
				n = min(n, 600)
			}
			n /= len(layers)
			for _, pattern := range []twin.Pattern{twin.Fill, twin.Drift, twin.Mix} {
				for i, layer := range layers {
					some := g
					some.Is3D = g.Is3D && i != 1
					r.send(layer, some.Writes(pattern, 0, n, r.model[layer]))
					for range 2 { // these stay in a Versioned layer's log
						r.send(layer, some.Writes(twin.Mix, g.IntN(n), 8, r.model[layer]))
					}
				}
				r.step()
				w, other := twin.Freeze(r.model[:]...), r.copied(1+g.IntN(5), sets[g.IntN(len(sets))])
				for range 3 {
					q := g.NeighborSearch(w)
					got := r.neighbors(&lists, q)
					if r.ok(w.CheckNeighbors(got, q, 30)); !sameLists(got, other.neighbors(&others, q)) {
						r.ok(w.CheckNeighbors(got, q, len(w)+1))
						r.ok(w.CheckNeighbors(other.neighbors(&others, q), q, len(w)+1))
						t.Fatalf("%+v: the two indexes differ", q)
					}
				}
				r.checkQueries(&lists, w, g, g.IntN(8))
			}
		})
	}
}

// On a lattice whose points are moved by a rounding, most neighbours are at the very
// limit, and most of the nearest all but tie.
func TestNeighborsAtTheLimitAtEveryScale(t *testing.T) {
	var lists zones.Lists
	for i, step := range []float64{1, 0.1, 75.02750896, 1e-19, 3e-22, 1e-42, 1e-300, 1e16, 1e19, 1e38, 1e150} {
		g := twin.Gen{}.Seeded(uint64(i))
		for _, origin := range []float64{0, 1e4 * step, -1e12 * step} {
			sets := supportedSets()
			r, depth := newBulkRig(t, 2, sets[g.IntN(len(sets))]), 1+2*g.IntN(2)
			writes := make([]twin.Write, 360)
			blur := []float64{0, 0x1p-52, 0x1p-24, 0x1p-17}[g.IntN(4)]
			for id := range writes {
				at := func(n int) float64 { return origin + (float64(n)+blur*float64(g.IntN(5)))*step }
				p := geom.Vec{X: at(id / depth % 30), Y: at(id / depth / 30), Z: float64(id%depth) * step}
				writes[id] = twin.Write{Op: twin.Put, ID: g.Uint64(), Box: geom.Point(p)}
			}
			r.send(0, writes)
			r.step()
			w := twin.Freeze(r.model[:]...)
			for _, within := range []float64{step, math.Nextafter(step, 0), math.Nextafter(2*step, math.Inf(1)), math.Sqrt2 * step} {
				q := twin.NeighborSearch{Within: within, K: []int{0, 0, 3, 6}[g.IntN(4)]}
				r.ok(w.CheckNeighbors(r.neighbors(&lists, q), q, 60))
			}
		}
	}
}

// From 20,000 entries on, shapes are answered in spatial order.
func TestBulkCallsInALargeWorld(t *testing.T) {
	var lists zones.Lists
	g, r := twin.Gen{Layers: 3}.Seeded(1), newBulkRig(t, 3, simd.Best())
	r.send(0, g.Writes(twin.Fill, 0, 21_000, nil))
	r.send(1, g.Writes(twin.Fill, 0, 500, nil))
	r.step()
	w := twin.Freeze(r.model[:]...)
	for _, q := range []twin.NeighborSearch{{Within: 6}, {K: 5, Among: twin.Filter{Layers: 1}}} {
		r.ok(w.CheckNeighbors(r.neighbors(&lists, q), q, 40))
	}
	r.checkQueries(&lists, w, g, 9)
	shapes, rays := make([]geom.Shape, 5000), make([]geom.Ray, 5000)
	for i := range shapes {
		p := g.Box().Min.Scale(1.2)
		shapes[i], rays[i] = geom.Circle(p, 9), geom.Segment(p, p.Add(geom.Vec{X: 20, Y: 9}))
	}
	inShapes, onRays := r.read(&lists, r.FindInShapes(&lists, shapes, zones.Filter{}), false), r.read(&lists, r.FindOnRays(&lists, rays, 2, zones.Filter{}), true)
	for i := 0; i < len(shapes); i += 199 {
		r.ok(errors.Join(w.CheckInShape(inShapes[i].Results, shapes[i], twin.Filter{}), w.CheckOnRay(onRays[i].Results, rays[i], 2, twin.Filter{})))
	}
	r.checkQueries(&lists, w, g, 0)
}

// From 500,000 entries on, so are rays.
func TestBulkRaysInALargerWorld(t *testing.T) {
	const side = 710
	r, rng := newBulkRig(t, 3, simd.Best()), rand.New(rand.NewPCG(1, 2))
	batch := r.Batch()
	for id := range uint64(side * side) {
		x, y := float64(id%side), float64(id/side)
		r.ok(batch.Put(id, geom.Rect(x, y, x+0.2, y+0.2), 1<<(id%3)))
	}
	r.ok(batch.Commit())
	r.step()
	rays, filter, lists := make([]geom.Ray, 500), zones.Filter{None: 2}, new(zones.Lists)
	for i := range rays {
		from := geom.Vec{X: rng.Float64() * side, Y: rng.Float64() * side}
		rays[i] = geom.Segment(from, from.Add(geom.Vec{X: rng.NormFloat64(), Y: rng.NormFloat64()}.Scale(9)))
	}
	r.ok(r.FindOnRays(lists, rays, 1, filter).Wait())
	snap := r.Snapshot()
	defer snap.Release()
	for i, ray := range rays {
		want, found, err := snap.FirstHit(ray, filter)
		if got := lists.IDs(i); err != nil || found != (len(got) == 1) || found && (got[0] != want.ID || lists.Distances(i)[0] != want.Distance) {
			t.Fatalf("ray %d hits %v, want %v, %v, %v", i, got, want, found, err)
		}
	}
}

func TestListsMayAllBeEmpty(t *testing.T) {
	var lists zones.Lists
	r := newBulkRig(t, 1, simd.Best())
	r.fill(r, 100, 0)
	r.step()
	for range 3 {
		if got := r.read(&lists, r.FindInShapes(&lists, []geom.Shape{dotAt(-9).Shape()}, zones.Filter{}), false); len(got) != 1 || len(got[0].Results) != 0 {
			t.Fatalf("got %v, want one empty list", got)
		}
	}
}

func TestNoNeighborIsLeftFromAnEarlierSearch(t *testing.T) {
	var lists zones.Lists
	r := newBulkRig(t, 1, simd.Best())
	r.fill(r, 12, 0)
	r.step()
	r.neighbors(&lists, twin.NeighborSearch{Within: 5})
	for _, l := range r.neighbors(&lists, twin.NeighborSearch{Within: 5, Among: twin.Filter{Any: 1 << 9}}) {
		if len(l.Results) != 0 {
			t.Fatalf("%v has the neighbours %v, which the filter leaves out", l.Of, l.Results)
		}
	}
}

func TestAFailedSearchLeavesNoEntriesBehind(t *testing.T) {
	r := newBulkRig(t, 1, simd.Best())
	for id := range uint64(6) {
		r.ok(r.Put(id, dotAt(1), 1<<(id/3)))
	}
	r.step()
	var lists zones.Lists
	for _, c := range []struct{ categories, limit int }{{1, 0}, {2, 14}, {2, 0}} {
		lists.Limit = c.limit
		if err := r.FindNeighbors(&lists, zones.NeighborOptions{Of: zones.Filter{Any: uint64(c.categories)}}).Wait(); (err != nil) != (c.limit != 0) {
			t.Fatalf("limit %d: %v", c.limit, err)
		}
	}
	if lists.Len() != 3 || lists.Entry(0).ID != 3 {
		t.Errorf("%d lists, from ID %d; want 3, from 3", lists.Len(), lists.Entry(0).ID)
	}
}

func TestListsKeepToTheirLimit(t *testing.T) {
	r := newBulkRig(t, 2, simd.Best())
	const n = 300
	for id := range uint64(n) {
		r.ok(r.Put(id, dotAt(1)))
	}
	r.step()
	var lists zones.Lists
	shapes, rays := slices.Repeat([]geom.Shape{allSpace()}, 70), slices.Repeat([]geom.Ray{geom.NewRay(geom.Vec{}, geom.Vec{X: 1})}, 70)
	for total, search := range map[int]func() jobs.Handle{
		n * (n - 1): func() jobs.Handle { return r.FindNeighbors(&lists, zones.NeighborOptions{}) },
		n * 4:       func() jobs.Handle { return r.FindNeighbors(&lists, zones.NeighborOptions{K: 4}) },
		70 * n:      func() jobs.Handle { return r.FindInShapes(&lists, shapes, zones.Filter{}) },
		70 * 9:      func() jobs.Handle { return r.FindOnRays(&lists, rays, 9, zones.Filter{}) },
	} {
		for _, lists.Limit = range []int{total, total - 1, 1, total} {
			err, found := search().Wait(), 0
			for i := range lists.Len() {
				found += len(lists.IDs(i))
			}
			if fits := lists.Limit == total; fits && (err != nil || found != total) || !fits && (!errors.Is(err, zones.ErrTooManyResults) || lists.Len() != 0) {
				t.Fatalf("limit %d for %d results: %d in %d lists, %v", lists.Limit, total, found, lists.Len(), err)
			}
		}
	}
}

// brokenShape covers everything, and calls a function when asked about a box.
type brokenShape func()

func (brokenShape) Bounds() geom.Box         { return twin.Everything() }
func (s brokenShape) Overlaps(geom.Box) bool { s(); return true }

func TestAFailedBulkCallLeavesNoLists(t *testing.T) {
	var lists zones.Lists
	r, all := newBulkRig(t, 2, simd.Best()), zones.Filter{}
	r.send(0, twin.Gen{Layers: 3}.Seeded(1).Writes(twin.Fill, 0, 200, nil))
	r.step()
	w, good := twin.Freeze(r.model[:]...), twin.NeighborSearch{Within: 40}
	fails := func(search func() jobs.Handle) error {
		t.Helper()
		r.ok(w.CheckNeighbors(r.neighbors(&lists, good), good, 20))
		err := search().Wait()
		if _, found := lists.Find(zones.Hit{}); lists.Len() != 0 || found {
			t.Fatalf("%d lists are left after %v", lists.Len(), err)
		}
		lists.Limit = 0
		return err
	}
	for _, o := range []zones.NeighborOptions{{Within: -1}, {Within: math.NaN()}, {K: -1}} {
		r.is(fails(func() jobs.Handle { return r.FindNeighbors(&lists, o) }), geom.ErrInvalid)
	}
	for _, search := range []func() jobs.Handle{
		func() jobs.Handle { return r.FindInShapes(&lists, []geom.Shape{allSpace(), {}}, all) },
		func() jobs.Handle { return r.FindOnRays(&lists, []geom.Ray{{}}, 1, all) },
		func() jobs.Handle { return r.FindOnRays(&lists, nil, -1, all) },
		func() jobs.Handle { lists.Limit = -1; return r.FindInShapes(&lists, nil, all) },
		func() jobs.Handle { lists.Limit = 1<<30 + 1; return r.FindNeighbors(&lists, zones.NeighborOptions{}) },
	} {
		r.is(fails(search), geom.ErrInvalid)
	}
	for _, n := range []int{1, 500} {
		with := func(fail func()) func() jobs.Handle {
			shapes := slices.Repeat([]geom.Shape{dotAt(0).Shape()}, n)
			shapes[n/2] = geom.Custom(brokenShape(fail))
			return func() jobs.Handle { return r.FindInShapes(&lists, shapes, all) }
		}
		if p, ok := errors.AsType[*jobs.PanicError](fails(with(func() { panic("broken") }))); !ok || p.Value != "broken" {
			t.Fatalf("%d shapes: got %v, want the shape's panic", n, p)
		}
		r.is(fails(with(runtime.Goexit)), jobs.ErrGoexit)
	}
	r.is(r.FindNeighbors(nil, zones.NeighborOptions{}).Wait(), jobs.ErrInvalid)
	r.ok(w.CheckNeighbors(r.neighbors(&lists, good), good, 20))
}

func TestJobsThatShareListsRunInOrder(t *testing.T) {
	var lists zones.Lists
	var gate jobs.Promise
	r := newBulkRig(t, 4, simd.Best())
	r.fill(r, 12, 0)
	r.step()
	shapes := slices.Repeat([]geom.Shape{allSpace()}, 20)
	var all []jobs.Handle
	for n := range shapes {
		after := jobs.Handle{}
		if n == 0 {
			after = gate.Handle()
		}
		all = append(all, r.FindInShapes(&lists, shapes[:n+1], zones.Filter{}, after))
	}
	r.ok(r.Read(func(zones.Snapshot) error { return nil }).Wait()) // other readers are not held up
	last := all[len(all)-1]
	if slices.ContainsFunc(all, jobs.Handle.Done) {
		t.Error("a job ran ahead of the first")
	}
	gate.Complete(nil)
	if r.ok(last.Wait()); slices.ContainsFunc(all, func(h jobs.Handle) bool { return !h.Done() }) {
		t.Error("the last job ended before another")
	}
	if r.ok(jobs.Combine(all...).Wait()); lists.Len() != len(shapes) {
		t.Errorf("%d lists, want the last job's %d", lists.Len(), len(shapes))
	}
}

func TestASkippedBulkCallLeavesNoLists(t *testing.T) {
	var lists zones.Lists
	r, cause := newBulkRig(t, 2, simd.Best()), errors.New("failed")
	r.fill(r, 12, 0)
	r.step()
	failed := r.sched.Go(func() error { return cause })
	for _, search := range []func(after ...jobs.Handle) jobs.Handle{
		func(after ...jobs.Handle) jobs.Handle {
			return r.FindNeighbors(&lists, zones.NeighborOptions{}, after...)
		},
		func(after ...jobs.Handle) jobs.Handle {
			return r.FindInShapes(&lists, []geom.Shape{allSpace()}, zones.Filter{}, after...)
		},
		func(after ...jobs.Handle) jobs.Handle {
			return r.FindOnRays(&lists, []geom.Ray{geom.NewRay(geom.Vec{}, geom.Vec{X: 1})}, 1, zones.Filter{}, after...)
		},
	} {
		if r.ok(search(failed.OrderOnly()).Wait()); lists.Len() == 0 {
			t.Fatal("no lists after a prerequisite that only orders")
		}
		err := search(r.sched.Go(func() error { return nil }), failed).Wait()
		if !errors.Is(err, jobs.ErrSkipped) || !errors.Is(err, cause) || lists.Len() != 0 {
			t.Fatalf("%d lists are left after %v", lists.Len(), err)
		}
	}
}

func TestReusedListsHardlyAllocate(t *testing.T) {
	const n = 21_000
	r := newBulkRig(t, 1, simd.Best())
	r.fill(r, n, 0)
	r.step()
	shapes, rays := make([]geom.Shape, 5000), make([]geom.Ray, 5000)
	for i := range shapes {
		p := gridBox(4*i, 0).Min
		shapes[i], rays[i] = geom.Circle(p, 5), geom.Segment(p, p.Add(geom.Vec{X: 9}))
	}
	for name, search := range map[string]func(*zones.Lists) jobs.Handle{
		"within": func(l *zones.Lists) jobs.Handle { return r.FindNeighbors(l, zones.NeighborOptions{Within: 5}) },
		"nearest": func(l *zones.Lists) jobs.Handle {
			return r.FindNeighbors(l, zones.NeighborOptions{K: 3, Distances: true})
		},
		"shapes": func(l *zones.Lists) jobs.Handle { return r.FindInShapes(l, shapes, zones.Filter{}) },
		"rays":   func(l *zones.Lists) jobs.Handle { return r.FindOnRays(l, rays, 0, zones.Filter{}) },
	} {
		var lists zones.Lists
		r.ok(search(&lists).Wait())
		if allocations := testing.AllocsPerRun(3, func() { r.ok(search(&lists).Wait()) }); allocations > 60 {
			t.Errorf("%s: %v allocations", name, allocations)
		}
	}
}
