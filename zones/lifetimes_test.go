package zones_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/vicinity/vicinity/internal/stall"
	"github.com/vicinity/vicinity/zones"
)

const goneKept = 1024

func (r *rig) steps(n int) {
	for range n {
		r.step()
	}
}

func (r *rig) idsIn(layer zones.LayerID) (ids []uint64) {
	for h := range worldIn(r.t, r.Index) {
		if h.Layer == layer {
			ids = append(ids, h.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

// The twin is a map from ID to the tick of its last write, in which MaxUint64 is the coming one.
func TestExpiryAgreesWithAMap(t *testing.T) {
	for seed := range uint64(8) {
		rng, mode, after := rand.New(rand.NewPCG(seed, 1)), zones.Mode(seed%2), 1+seed/2*3
		ids, written := []uint64{40, 3000}[seed/2%2], make(map[uint64]uint64)
		start := func() (*rig, *zones.Layer, *zones.Expiry) {
			r := newRig(t)
			l := r.layer("fleet", mode)
			return r, l, sure(zones.NewExpiry(r.Index, l.ID(), int(after)))
		}
		r, l, expiry := start()
		write := func(to anyWriter) error {
			for range rng.Uint64N(1 + ids>>rng.IntN(9)) {
				id := rng.Uint64N(ids)
				_, present := written[id]
				switch written[id] = math.MaxUint64; rng.IntN(5) {
				case 0:
					_ = to.TryRemove(id)
					delete(written, id)
				case 1:
					if _ = to.Move(id, dotAt(1)); !present {
						delete(written, id)
					}
				default:
					_ = to.Place(id, dotAt(1))
				}
			}
			return nil
		}
		for range 80 {
			switch rng.IntN(12) {
			case 0:
				r.ok(l.Write(func(e *zones.Editor) error { return write(e) }).Wait())
			case 1:
				clear(written)
				r.ok(l.Write(func(e *zones.Editor) error { return errors.Join(e.Clear(), write(e)) }).Wait())
			case 2:
				saved := bytesOf(t, r.Index, expiry.Section("expiry"))
				r, l, expiry = start()
				r.tick = sure(r.Load(bytes.NewReader(saved), expiry.Section("expiry")))
			case 3, 4, 5:
				b := l.Batch()
				r.ok(write(b))
				_ = b.Commit()
			case 6, 7, 8:
				r.ok(write(l))
			}
			r.tick += rng.Uint64N(3)
			r.ok(r.Fence(r.tick).Wait())
			var want []uint64
			for id, tick := range written {
				if tick == math.MaxUint64 {
					written[id] = r.tick
				} else if r.tick-tick >= after {
					want = append(want, id)
					delete(written, id)
				}
			}
			if slices.Sort(want); !slices.Equal(expiry.Expired(nil), want) {
				t.Fatalf("seed %d, tick %d: %v expired, want %v", seed, r.tick, expiry.Expired(nil), want)
			}
			if got, want := r.idsIn(l.ID()), slices.Sorted(maps.Keys(written)); !slices.Equal(got, want) {
				t.Fatalf("seed %d, tick %d: the layer holds %v, want %v", seed, r.tick, got, want)
			}
		}
	}
}

func TestExpiryOfEntriesThatWereThereBefore(t *testing.T) {
	r := newRig(t)
	r.fill(r, 3, 0)
	r.steps(10)
	sure(zones.NewExpiry(r.Index, zones.DefaultLayer, 2))
	saved := bytesOf(t, r.Index)
	for range 2 { // the second time after a load that has no times
		r.steps(2)
		r.ok(r.Move(1, dotAt(0)))
		if report := r.step(); report.Writes != 1 || !slices.Equal(r.idsIn(0), []uint64{1}) {
			t.Fatalf("%d writes left %v", report.Writes, r.idsIn(0))
		}
		r.tick = sure(r.Load(bytes.NewReader(saved)))
	}
}

func TestExpiryConflictsWithAnOpenTransaction(t *testing.T) {
	r := newRig(t)
	l := r.layer("live", zones.Versioned)
	sure(zones.NewExpiry(r.Index, l.ID(), 1))
	r.ok(l.Add(1, dotAt(0)))
	b := l.Batch()
	r.ok(b.Place(1, dotAt(1)))
	r.steps(2)
	r.is(b.Commit(), zones.ErrConflict)
}

func TestExpiryAndKeysRefuseBadLayers(t *testing.T) {
	r := newRig(t)
	expiry := func(x *zones.Index, l zones.LayerID, ticks int) error {
		_, err := zones.NewExpiry(x, l, ticks)
		return err
	}
	keys := func(l zones.LayerID) error {
		_, err := zones.NewKeys[string](r.Index, l)
		return err
	}
	r.is(expiry(r.Index, 0, 0), zones.ErrLayer)
	succeed(t, expiry(r.Index, 0, 1), keys(0))
	for _, err := range []error{expiry(nil, 0, 1), expiry(r.Index, 1, 1), expiry(r.Index, 0, 1), keys(0), keys(1)} {
		r.is(err, zones.ErrLayer)
	}
}

func TestKeysForgetWhatHasGone(t *testing.T) {
	for _, mode := range []zones.Mode{zones.SingleVersion, zones.Versioned} {
		r := newRig(t)
		l := r.layer("fleet", mode)
		keys := sure(zones.NewKeys[string](r.Index, l.ID()))
		sure(zones.NewExpiry(r.Index, l.ID(), 3*goneKept))
		known := func(want ...string) {
			t.Helper()
			var got []string
			for id := range uint64(9) {
				if key, ok := keys.Key(id); ok {
					if back, _ := keys.ID(key); back != id {
						t.Fatalf("ID %d has key %q, which has ID %d", id, key, back)
					}
					got = append(got, key)
				}
			}
			if !slices.Equal(got, want) || keys.Len() != len(want) {
				t.Fatalf("%v, tick %d: %d keys %q, want %q", mode, r.tick, keys.Len(), got, want)
			}
		}
		succeed(t, keys.Place("silent", dotAt(0)), keys.Place("removed", dotAt(0)))
		brief := keys.Assign("brief")
		keys.Assign("unused")
		if keys.Place("bad", dotAt(math.NaN())) == nil {
			t.Fatal("a NaN was placed")
		}
		r.steps(goneKept - 2)
		r.ok(l.Add(brief, dotAt(0)))
		r.step()
		r.ok(l.Remove(brief)) // just before its first check
		r.steps(10)
		known("silent", "removed", "brief")
		r.ok(l.Remove(keys.Assign("removed")))
		r.steps(goneKept)
		known("silent", "removed")
		r.step()
		known("silent")
		r.steps(2 * goneKept)
		known()
		if id := keys.Assign("silent"); id != 5 {
			t.Fatalf("a forgotten key came back with ID %d", id)
		}
	}
}

func TestFrozenPlaceKeepsItsKeyAndStopsNobody(t *testing.T) {
	r := newRig(t)
	keys := sure(zones.NewKeys[string](r.Index, 0))
	id := keys.Assign("van")
	thaw := r.freeze(stall.RingOrdered, 1, func() error { return keys.Place("van", dotAt(1)) })
	r.unhindered(func() error {
		r.steps(2*goneKept + 2)
		return keys.Place("bus", dotAt(2))
	})
	thaw()
	r.step()
	if key, _ := keys.Key(id); key != "van" || !slices.Equal(r.idsIn(0), []uint64{1, 2}) {
		t.Fatalf("ID %d has key %q among %v", id, key, r.idsIn(0))
	}
}

func TestKeysFromManyGoroutines(t *testing.T) {
	r := newRig(t)
	keys := sure(zones.NewKeys[string](r.Index, 0))
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for i := range 500 {
				if err := keys.Place(fmt.Sprint(i), dotAt(float64(i))); err != nil {
					t.Error(err)
				}
			}
		})
	}
	r.steps(20)
	wg.Wait()
	r.step()
	world := worldIn(t, r.Index)
	for h, e := range world {
		if key, _ := keys.Key(h.ID); key != fmt.Sprint(e.Box.Min.X) || len(world) != 500 {
			t.Fatalf("%v of %d has key %q", e, len(world), key)
		}
	}
}

type uuid [16]byte

// keyedWorld has both kinds of key, and an expiry.
type keyedWorld struct {
	*rig
	names    *zones.Keys[string]
	uuids    *zones.Keys[uuid]
	sections []zones.Section
}

func newKeyedWorld(t testing.TB) keyedWorld {
	r := newRig(t)
	w := keyedWorld{rig: r, names: sure(zones.NewKeys[string](r.Index, 0)), uuids: sure(zones.NewKeys[uuid](r.Index, r.layer("live", zones.Versioned).ID()))}
	w.sections = []zones.Section{w.names.Section("names"), w.uuids.Section("uuids"), sure(zones.NewExpiry(r.Index, 0, 5)).Section("expiry")}
	return w
}

func (w keyedWorld) populate() {
	succeed(w.t, w.names.Place("", dotAt(1)), w.uuids.Place(uuid{15: 7}, dotAt(2)))
	w.steps(3)
	w.ok(w.names.Place("véhicule", dotAt(3)))
	w.step()
}

func TestKeysAndExpiryLoad(t *testing.T) {
	original := newKeyedWorld(t)
	original.populate()
	saved := bytesOf(t, original.Index, original.sections...)
	for _, save := range [][]byte{saved, sure(os.ReadFile("testdata/lifetimes_v1.bin"))} {
		w := newKeyedWorld(t)
		w.names.Assign("replaced")
		w.tick = sure(w.Load(bytes.NewReader(save), w.sections...))
		name, _ := w.names.Key(2)
		id, _ := w.uuids.ID(uuid{15: 7})
		if next := w.names.Assign("replaced"); name != "véhicule" || id != 1 || next != 3 || w.names.Assign("") != 1 {
			t.Fatalf("loaded name %q, ID %d and next ID %d", name, id, next)
		}
		for _, want := range [][]uint64{{1, 2}, {2}, {2}, {2}, nil} {
			if w.step(); !slices.Equal(w.idsIn(0), want) {
				t.Fatalf("tick %d has %v, want %v", w.tick, w.idsIn(0), want)
			}
		}
	}
	_, err := original.Load(bytes.NewReader(saved), original.uuids.Section("names"))
	original.is(err, zones.ErrLayer)
}

// Else a new key would take over an old entry, and its stays in regions.
func TestNewKeysAvoidEntriesThatHaveNone(t *testing.T) {
	original := newKeyedWorld(t)
	original.populate()
	original.ok(original.Put(math.MaxUint64, dotAt(4))) // the count must not wrap round
	original.step()
	saved := bytesOf(t, original.Index)

	w, later := newKeyedWorld(t), newRig(t)
	sure(w.Load(bytes.NewReader(saved)))
	sure(later.Load(bytes.NewReader(saved)))
	got := []uint64{w.names.Assign("new"), w.uuids.Assign(uuid{}), sure(zones.NewKeys[string](later.Index, 0)).Assign("new")}
	if want := []uint64{3, 2, 3}; !slices.Equal(got, want) {
		t.Errorf("the new keys have the IDs %v, want %v", got, want)
	}
}

func TestNewKeysAvoidEntriesRemovedSinceTheSavedFence(t *testing.T) {
	original, w := newRig(t), newRig(t)
	o := zones.LayerOptions{Name: "vans", Mode: zones.Versioned}
	layer := sure(original.AddLayer(o))
	original.ok(layer.Put(5, dotAt(4)))
	original.ok(original.Fence(1).Wait())
	original.ok(layer.Remove(5))
	keys := sure(zones.NewKeys[string](w.Index, sure(w.AddLayer(o)).ID()))
	sure(w.Load(bytes.NewReader(bytesOf(t, original.Index))))
	if id := keys.Assign("new"); id != 6 {
		t.Errorf("the new key has the ID %d, want 6", id)
	}
}

func FuzzKeysAndExpirySections(f *testing.F) {
	w := newKeyedWorld(f)
	w.populate()
	for _, s := range w.sections {
		f.Add(sure(s.Save()))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		w := newKeyedWorld(t)
		for _, s := range w.sections {
			install, err := s.Load(data)
			if err == nil {
				install()
			} else if !errors.Is(err, zones.ErrCorrupt) && !errors.Is(err, zones.ErrVersion) && !errors.Is(err, zones.ErrLayer) {
				t.Fatal(err)
			}
		}
		// What was accepted must work, and save as something that loads.
		w.populate()
		id, _ := w.names.ID("véhicule")
		if name, _ := w.names.Key(id); name != "véhicule" || !slices.Contains(w.idsIn(0), id) {
			t.Fatalf("ID %d has the key %q, among %v", id, name, w.idsIn(0))
		}
		for _, s := range w.sections {
			if _, err := s.Load(sure(s.Save())); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestKeysAreForgottenAfterAClear(t *testing.T) {
	r := newRig(t)
	l := r.layer("fleet", zones.SingleVersion)
	keys := sure(zones.NewKeys[string](r.Index, l.ID()))
	r.ok(keys.Place("van", dotAt(0)))
	r.steps(goneKept + 2) // past the check that a new key gets
	r.ok(l.Write(func(e *zones.Editor) error { return e.Clear() }).Wait())
	if r.steps(goneKept + 2); keys.Len() != 0 {
		t.Fatal("the key is still known")
	}
}

func TestKeysRefuseASectionThatWouldShareAnID(t *testing.T) {
	r := newRig(t)
	section := sure(zones.NewKeys[string](r.Index, 0)).Section("names")
	load := func(last, secondKey byte) error {
		_, err := section.Load([]byte{1, 0, last, 2, 1, 1, 'a', 2, 1, secondKey})
		return err
	}
	r.ok(load(2, 'b'))
	r.is(load(2, 'a'), zones.ErrCorrupt)
	r.is(load(1, 'b'), zones.ErrCorrupt)
}
