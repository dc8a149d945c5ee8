package zones_test

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

func TestHeldSnapshotsCostBoundedMemory(t *testing.T) {
	const n = 8000
	for _, mode := range []zones.Mode{zones.SingleVersion, zones.Versioned} {
		for _, hold := range []int{1, 3, 10, 100} {
			t.Run(fmt.Sprint(mode, " ", hold), func(t *testing.T) {
				if testing.Short() && hold != 3 {
					t.Skip("short mode")
				}
				r := newRig(t)
				l := r.layer("held", mode)
				tick := func() {
					r.fill(l, n, float64(r.tick)/1024)
					r.step()
				}
				empty := liveHeap()
				for range 40 {
					tick()
				}
				// With no reader there are two or three versions, and the staging buffers.
				steady := liveHeap() - empty
				var peak int64
				for range max(2, 30/hold) {
					snap, x := r.Snapshot(), float64(r.tick-1)/1024
					for range hold {
						tick()
					}
					if got := xOf(snap, zones.Hit{Layer: l.ID()}); got != x {
						t.Fatalf("the held snapshot changed from %v to %v", x, got)
					}
					peak = max(peak, liveHeap()-empty)
					snap.Release()
				}
				for range 40 {
					tick()
				}
				if after := liveHeap() - empty; peak > 2*steady || after > steady+steady/8 {
					t.Errorf("%d bytes with no snapshot, %d with one held, %d afterwards", steady, peak, after)
				}
				runtime.KeepAlive(r)
			})
		}
	}
}

func TestManySnapshotsAreGivenBack(t *testing.T) {
	r := newRig(t)
	run := func(ticks int, each func()) int64 {
		for range ticks {
			r.fill(r, 4000, float64(r.tick%2))
			r.step()
			each()
		}
		return liveHeap()
	}
	before := run(30, func() {})
	var held []zones.Snapshot
	peak := run(100, func() { held = append(held, r.Snapshot()) })
	for _, snap := range held {
		snap.Release()
	}
	held = nil
	if after := run(30, func() {}); after-before > (peak-before)/20 {
		t.Errorf("heap went from %d to %d and back to %d", before, peak, after)
	}
	runtime.KeepAlive(r)
}

func TestAMillionCommitsNeedNoFence(t *testing.T) {
	r := newRig(t)
	l := r.layer("versioned", zones.Versioned)
	forgotten, held := l.Batch(), r.Snapshot() // neither may make the layer keep everything
	defer held.Release()
	r.ok(forgotten.Put(1, dotAt(1)))
	const window = 2000
	commits := scaled(1_000_000)
	before, peak := liveHeap(), int64(0)
	for i := range commits / 2 {
		r.ok(l.Add(uint64(i+window), gridBox(i%window, 0)))
		r.ok(l.TryRemove(uint64(i)))
		if i%(commits/20) == 0 {
			peak = max(peak, liveHeap()-before)
		}
	}
	if entries := r.Stats().Entries; entries != window || peak > 8<<20 {
		t.Errorf("%d entries in up to %d bytes", entries, peak)
	}
}

func TestLongTransactionStillSeesAnOldRemoval(t *testing.T) {
	r := newRig(t)
	l := r.layer("versioned", zones.Versioned)
	r.ok(errors.Join(l.Add(1, dotAt(1)), l.Add(2, dotAt(2))))
	removed, untouched := l.Batch(), l.Batch()
	r.ok(errors.Join(removed.Put(1, dotAt(5)), untouched.Move(2, dotAt(5)), l.Remove(1)))
	for round := range uint64(80) { // more removals than the history keeps
		add := l.Batch()
		for i := range uint64(1000) {
			r.ok(add.Add(10+1000*round+i, dotAt(float64(i))))
		}
		r.ok(add.Commit())
		b := l.Batch()
		for i := range uint64(1000) {
			r.ok(b.Remove(10 + 1000*round + i))
		}
		r.ok(b.Commit())
	}
	r.is(removed.Commit(), zones.ErrConflict)
	r.ok(untouched.Commit())
}

// spareBuffers is room for the staging buffers that an index always keeps.
const spareBuffers = 5 << 20

func TestHeapLevelsOffUnderMassChurn(t *testing.T) {
	r := newRig(t)
	n, start := scaled(100_000), liveHeap()
	var full, emptied []int64
	for round := range 10 {
		for _, adding := range []bool{true, false} {
			b := r.Batch()
			for i := range n {
				if id := uint64(round*n + i); adding {
					r.ok(b.Add(id, gridBox(i, 0)))
				} else {
					r.ok(b.Remove(id))
				}
			}
			r.ok(b.Commit())
			r.step()
			if adding {
				full = append(full, liveHeap()-start)
			} else {
				emptied = append(emptied, liveHeap()-start)
			}
		}
	}
	for range 200 {
		r.step()
	}
	if idle := liveHeap() - start; full[9] > full[2]*5/4 || emptied[9] > emptied[2]*5/4 || idle > spareBuffers {
		t.Errorf("full %v, emptied %v, idle %d", full, emptied, idle)
	}
	runtime.KeepAlive(r)
}

func TestBurstOfStagedWritesIsGivenBack(t *testing.T) {
	r := newRig(t)
	start := liveHeap()
	for i := range scaled(200_000) {
		b := r.Batch()
		r.ok(errors.Join(r.Put(uint64(i%100), dotAt(1)), b.Put(1, dotAt(2)), b.Commit()))
	}
	burst := liveHeap() - start
	for range 300 {
		r.step()
	}
	if after := liveHeap() - start; after > spareBuffers+burst/20 {
		t.Errorf("%d bytes of the burst's %d remain", after, burst)
	}
	runtime.KeepAlive(r)
}

func TestOneTickDoesNotCollectRejectionsForEver(t *testing.T) {
	r := newRig(t)
	const each, fences = 10_000, 12
	for fence := range uint64(fences) {
		for i := range uint64(each) {
			r.ok(r.Remove(fence*each + i))
		}
		r.ok(r.Fence(0).Wait())
	}
	report, _ := r.Report(0)
	if n := len(report.Rejected); report.Writes != each*fences || n != 1<<16+each || report.Rejected[n-each].ID < (fences-1)*each {
		t.Errorf("%d writes and %d rejections", report.Writes, n)
	}
}

func TestStagingLimit(t *testing.T) {
	const limit = 5000
	inBatch := func(r *rig, id uint64) error {
		b := r.Batch()
		return errors.Join(b.Put(id, dotAt(1)), b.Commit())
	}
	var big zones.Batch
	for _, c := range []struct {
		name     string
		write    func(r *rig, id uint64) error
		from, to int
	}{
		{"singles", func(r *rig, id uint64) error { return r.Put(id, dotAt(1)) }, limit, 2*limit + 128*runtime.GOMAXPROCS(0)},
		{"singles to one ID", func(r *rig, _ uint64) error { return r.Put(0, dotAt(1)) }, limit, 2 * limit},
		{"small batches", inBatch, limit / 8, limit/8 + 1},
		{"one batch", func(r *rig, id uint64) error {
			if id == 0 {
				big = r.Batch()
			}
			err := big.Put(id, dotAt(1))
			if err != nil {
				r.ok(big.Commit())
			}
			return err
		}, limit, limit + 2048},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, zones.WithStagingLimit(limit))
			for range 3 {
				accepted, err := -1, error(nil)
				for ; err == nil && accepted <= c.to; accepted++ {
					err = c.write(r, uint64(accepted+1))
				}
				r.is(err, zones.ErrBacklog)
				r.ok(r.layer(fmt.Sprint(r.tick), zones.SingleVersion).Put(1, dotAt(1)))
				if taken := r.step().Writes - 1; accepted < c.from || taken != accepted {
					t.Fatalf("%d writes accepted and %d taken, want %d to %d", accepted, taken, c.from, c.to)
				}
			}
		})
	}
}

func TestQueriesDoNotAllocate(t *testing.T) {
	r := newRig(t)
	versioned := r.layer("versioned", zones.Versioned)
	r.fill(r, 3000, 0)
	r.fill(versioned, 3000, 0.5)
	r.ok(versioned.Move(5, gridBox(5, 0.25)))
	r.step()
	snap, f, at := r.Snapshot(), zones.Filter{None: 1, SkipDisabled: true}, geom.Vec{X: 20.3, Y: 20.7}
	defer snap.Release()
	hits, near, pairs := make([]zones.Hit, 0, 1000), make([]zones.Neighbor, 0, 1000), make([]zones.Pair, 0, 4000)
	ray := geom.NewRay(geom.Vec{X: -1, Y: 0.5}, geom.Vec{X: 1})
	for name, query := range map[string]func() (found int){
		"snapshot": func() int { s := r.Snapshot(); defer s.Release(); return s.Len() },
		"get":      func() int { return int(sure(snap.Get(zones.Hit{ID: 5})).ID) },
		"bounds":   func() int { return int(sure(snap.Bounds(0)).Max.X) },
		"append":   func() int { return len(sure(snap.Append(hits, geom.Circle(at, 15), f))) },
		"count":    func() int { return sure(snap.Count(geom.Sector(at, 1, 2, 30), f)) },
		"nearest":  func() int { return len(sure(snap.Nearest(near, at, 50, math.Inf(1), f))) },
		"cast":     func() int { return len(sure(snap.Cast(near, ray, f))) },
		"pairs":    func() int { return len(sure(snap.AppendPairs(pairs, f))) },
		"any": func() (n int) {
			if sure(snap.Any(geom.Area(0, 0, 9, 9), f)) {
				n++
			}
			return n
		},
		"first hit": func() int { hit, _, err := snap.FirstHit(ray, f); return int(sure(hit, err).Distance) },
		"search": func() (n int) {
			for _, err := range snap.Search(geom.Frustum(at, geom.Rotation{}, 1, 1, 30, 1), f) {
				r.ok(err)
				n++
			}
			return n
		},
		"all": func() (n int) {
			for _, err := range snap.All(f) {
				r.ok(err)
				n++
			}
			return n
		},
		"visit": func() (n int) {
			r.ok(snap.Visit(f, func(b geom.Box, _ int) bool { return b.Distance(at) < 9 }, func(zones.Entry) bool { n++; return true }))
			return n
		},
	} {
		if found, allocs := query(), testing.AllocsPerRun(20, func() { query() }); found == 0 || allocs != 0 {
			t.Errorf("%s: %d found, with %v allocations", name, found, allocs)
		}
	}
}

func TestSteadyTicksHardlyAllocate(t *testing.T) {
	const n = 5000
	ids, boxes := make([]uint64, n), make([]geom.Box, n)
	for name, stage := range map[string]func(r *rig, shift float64){
		"batch": func(r *rig, shift float64) { r.fill(r, n, shift) },
		"slices out of order": func(r *rig, shift float64) {
			for i := range n {
				ids[i], boxes[i] = uint64(i*37%n), gridBox(i*37%n, shift)
			}
			b := r.Batch()
			sure(b.MoveAll(ids, boxes))
			r.ok(b.Commit())
		},
		"small batches": func(r *rig, shift float64) {
			for id := range n {
				b := r.Batch()
				r.ok(b.Move(uint64(id), gridBox(id, shift)))
				r.ok(b.Commit())
			}
		},
		"singles": func(r *rig, shift float64) {
			for id := range n {
				r.ok(r.Put(uint64(id), gridBox(id, shift), 1, 2))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.fill(r, n, 0)
			// The least of several ticks, as the runtime allocates for itself at times.
			staging, fencing := uint64(math.MaxUint64), uint64(math.MaxUint64)
			var before, staged, fenced runtime.MemStats
			for range 20 {
				runtime.ReadMemStats(&before)
				stage(r, float64(r.tick%2)/4)
				runtime.ReadMemStats(&staged)
				r.step()
				runtime.ReadMemStats(&fenced)
				staging, fencing = min(staging, staged.Mallocs-before.Mallocs), min(fencing, fenced.Mallocs-staged.Mallocs)
			}
			if staging != 0 || fencing > 4 {
				t.Errorf("%d allocations to stage %d writes, and %d to fence them", staging, n, fencing)
			}
		})
	}
}

func TestBurstOfSnapshotsIsGivenBack(t *testing.T) {
	for name, mode := range map[string]zones.Mode{"by fences": zones.SingleVersion, "by commits": zones.Versioned} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			l := r.layer("layer", mode)
			run := func() int64 {
				for i := range 1200 {
					if r.ok(l.Put(1, dotAt(float64(i)))); mode == zones.SingleVersion {
						r.step()
					}
				}
				return liveHeap()
			}
			before := run()
			held := make([]zones.Snapshot, 100_000)
			for i := range held {
				held[i] = r.Snapshot()
			}
			last := held[len(held)-1] // one that stays must not keep the room of the rest
			defer last.Release()
			for _, snap := range held[:len(held)-1] {
				snap.Release()
			}
			if kept, pinned := run()-before, r.Stats().Snapshots; kept > 1<<20 || pinned != 1 {
				t.Errorf("%d bytes kept for %d snapshots", kept, pinned)
			}
		})
	}
}

func TestIdleWorldGivesBackWhatWasRemoved(t *testing.T) {
	const n = 200_000
	for _, mode := range []zones.Mode{zones.SingleVersion, zones.Versioned} {
		for _, left := range []int{0, n / 100, n / 2} {
			t.Run(fmt.Sprint(mode, " ", left), func(t *testing.T) {
				idleHeap := func(most int) int64 {
					r, start := newRig(t), liveHeap()
					l := r.layer("layer", mode)
					for shift := range 3 {
						r.fill(l, most, float64(shift))
						r.step()
					}
					b := l.Batch()
					for id := most - 1; id >= left; id-- {
						r.ok(b.Remove(uint64(id)))
					}
					r.ok(b.Commit())
					for range 200 {
						r.step()
					}
					defer runtime.KeepAlive(r)
					return liveHeap() - start
				}
				// The one version that stays may have room for as many again.
				fresh, emptied := idleHeap(left), idleHeap(n)
				if emptied > 2*fresh+2<<20 {
					t.Errorf("%d bytes, against %d for a layer that never held more", emptied, fresh)
				}
			})
		}
	}
}

func TestIdleWorldGivesBackADispersedPile(t *testing.T) {
	const n = 100_000
	for _, mode := range []zones.Mode{zones.SingleVersion, zones.Versioned} {
		idleHeap := func(piled bool) int64 {
			r, start := newRig(t), liveHeap()
			l := r.layer("layer", mode)
			r.fill(l, n, 0)
			if r.step(); piled {
				open, b := l.Batch(), l.Batch() // one that is open makes the layer keep a history
				for id := range uint64(n) {
					r.ok(b.Move(id, dotAt(7)))
				}
				r.ok(b.Commit())
				r.step()
				r.fill(l, n, 0)
				open.Discard()
			}
			for range 200 {
				r.step()
			}
			defer runtime.KeepAlive(r)
			return liveHeap() - start
		}
		if fresh, dispersed := idleHeap(false), idleHeap(true); dispersed > fresh+fresh/4 {
			t.Errorf("mode %v: %d bytes, against %d for a layer that never piled up", mode, dispersed, fresh)
		}
	}
}
