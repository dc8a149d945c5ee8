package zones_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/vicinity/vicinity/zones"
)

// BenchmarkKeyedTick writes 100,000 vehicles by their names, one at a time, and expires the
// silent ones. By hand that takes a locked map of IDs and times, and a scan of it.
func BenchmarkKeyedTick(b *testing.B) {
	const after = 30
	names := make([]string, 100_000)
	for i := range names {
		names[i] = fmt.Sprint("vehicle-", i)
	}
	run := func(b *testing.B, r *rig, place func(name string, i int) error, endTick func()) {
		for b.Loop() {
			var wg sync.WaitGroup
			for half := range 2 {
				wg.Go(func() {
					for i := half; i < len(names); i += 2 {
						if err := place(names[i], i); err != nil {
							b.Error(err)
						}
					}
				})
			}
			wg.Wait()
			endTick()
			r.step()
		}
	}
	b.Run("side=vicinity", func(b *testing.B) {
		r := newRig(b)
		keys := sure(zones.NewKeys[string](r.Index, 0))
		sure(zones.NewExpiry(r.Index, 0, after))
		run(b, r, func(name string, i int) error { return keys.Place(name, gridBox(i, 0)) }, func() {})
	})
	b.Run("side=peer", func(b *testing.B) {
		type vehicle struct{ id, written uint64 }
		var mu sync.Mutex
		r, vehicles, last := newRig(b), make(map[string]*vehicle), uint64(0)
		run(b, r, func(name string, i int) error {
			mu.Lock()
			v := vehicles[name]
			if v == nil {
				last++
				v = &vehicle{id: last}
				vehicles[name] = v
			}
			v.written = r.tick
			mu.Unlock()
			return r.Place(v.id, gridBox(i, 0))
		}, func() {
			for name, v := range vehicles {
				if r.tick-v.written >= after {
					delete(vehicles, name)
					r.ok(r.Remove(v.id))
				}
			}
		})
	})
}
