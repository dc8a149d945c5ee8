package trigger_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

func TestLookupsFollowEveryEdit(t *testing.T) {
	r, rng := newRegionRig(t), rand.New(rand.NewPCG(3, 4))
	r.ok(r.Add(1, dot(20, 20)))
	defs := map[trigger.Handle]trigger.Region{}
	point := func() geom.Vec { return geom.Vec{X: float64(rng.IntN(40)), Y: float64(rng.IntN(40))} }
	for range 150 {
		handles := slices.Sorted(maps.Keys(defs))
		for range []int{1, 5, 30}[rng.IntN(3)] {
			def := trigger.Region{Key: rng.Uint64N(20), Filter: zones.Filter{Any: rng.Uint64N(3)}}
			def.Shape = []geom.Shape{geom.Circle(point(), 8), geom.Circle(point(), 8).On(geom.XZ), geom.Sphere(point(), 8)}[rng.IntN(3)]
			if rng.IntN(8) == 0 {
				def.Shape, def.Follow = geom.Circle(geom.Vec{}, 15), &zones.Hit{ID: 1}
			}
			switch i := rng.IntN(len(handles) + 20); {
			case i >= len(handles):
				defs[r.create(def)] = def
			case i%3 == 0:
				r.ok(r.regions.Destroy(handles[i]))
				delete(defs, handles[i])
				handles = slices.Delete(handles, i, i+1)
			default:
				r.ok(r.regions.Update(handles[i], def))
				defs[handles[i]] = def
			}
		}
		if rng.IntN(5) == 0 {
			r.ok(r.Move(1, geom.Point(point())), r.advance())
		}

		e, key := zones.Entry{Hit: zones.Hit{ID: 2}, Box: geom.Point(point()), Categories: 1}, rng.Uint64N(20)
		var at, keyed []trigger.Handle
		keysAt, keysContaining := []uint64{99}, []uint64(nil)
		for h, info := range r.regions.All() {
			if defs[h].Key == key {
				keyed = append(keyed, h)
			}
			if info.Placed.Overlaps(e.Box) {
				if at, keysAt = append(at, h), append(keysAt, defs[h].Key); defs[h].Filter.Any != 2 {
					keysContaining = append(keysContaining, defs[h].Key)
				}
			}
		}
		gotAt, err1 := r.regions.At(nil, e.Box)
		gotKeys, err2 := r.regions.KeysAt([]uint64{99}, e.Box)
		gotContaining, err3 := r.regions.KeysContaining(nil, e)
		if r.ok(err1, err2, err3); !slices.Equal(gotAt, at) || !slices.Equal(gotKeys, keysAt) || !slices.Equal(gotContaining, keysContaining) {
			t.Fatalf("got %v, %v and %v; want %v, %v and %v", gotAt, gotKeys, gotContaining, at, keysAt, keysContaining)
		}
		if got := r.regions.ByKey(nil, key); !slices.Equal(got, keyed) {
			t.Fatalf("key %d: got %v, want %v", key, got, keyed)
		}
	}
}
