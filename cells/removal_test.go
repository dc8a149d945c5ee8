package cells_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vicinity/vicinity/cells"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

func at(x float64) geom.Box { return geom.Point(geom.Vec{X: x}) }

func (n *node) fence() { ok(n.t, n.index.Fence(n.tick).Wait()) }

// ownedBy checks which cells have an entry.
func (w world) ownedBy(id uint64, want ...int) {
	w[0].t.Helper()
	if got := w.owners(id); !slices.Equal(got, want) {
		w[0].t.Fatalf("tick %d: entry %d is in %v, want %v", w[0].tick, id, got, want)
	}
}

// killCrossing takes entry 1 from cell 0 to cell 1, and removes it after the fence.
func (w world) killCrossing() {
	w.tick(func() {
		w[0].put(1, 101)
		w[0].fence()
		ok(w[0].t, w[0].index.Remove(1))
	})
}

// eachRemoval runs a test for every mode of layer and way of removing entry 1,
// which is in cell 0. immediate says that the removal needs no fence.
func eachRemoval(t *testing.T, test func(t *testing.T, w world, l *zones.Layer, remove func(), immediate bool)) {
	for name, remove := range map[string]func(*zones.Layer) error{
		"Remove":    func(l *zones.Layer) error { return l.Remove(1) },
		"TryRemove": func(l *zones.Layer) error { return l.TryRemove(1) },
		"batch":     func(l *zones.Layer) error { b := l.Batch(); return errors.Join(b.Remove(1), b.Commit()) },
		"editor":    func(l *zones.Layer) error { return l.Write(func(e *zones.Editor) error { return e.Remove(1) }).Wait() },
		"Clear":     func(l *zones.Layer) error { return l.Write((*zones.Editor).Clear).Wait() },
	} {
		for _, mode := range []zones.Mode{zones.SingleVersion, zones.Versioned} {
			t.Run(fmt.Sprint(name, ",", mode), func(t *testing.T) {
				inWorld(t, new(cells.Memory), func(t *testing.T, w world) {
					for _, n := range w {
						ok(t, second(n.index.AddLayer(zones.LayerOptions{Name: "carts", Mode: mode})))
					}
					l := w[0].index.Layer("carts")
					w[0].names[1] = "cart"
					ok(t, l.Put(1, at(99)))
					w.run(1)
					test(t, w, l, func() { ok(t, remove(l)) }, mode == zones.Versioned || name == "editor" || name == "Clear")
				})
			})
		}
	}
}

func (w world) entries() (counts []int) {
	for _, n := range w {
		counts = append(counts, n.index.Stats().Entries)
	}
	return counts
}

func TestAnEntryRemovedAsItCrossesIsGoneEverywhere(t *testing.T) {
	for _, afterSend := range []bool{false, true} {
		eachRemoval(t, func(t *testing.T, w world, l *zones.Layer, remove func(), immediate bool) {
			w.tick(func() {
				ok(t, l.Move(1, at(101)))
				if w[0].fence(); !afterSend {
					remove()
				}
			})
			if afterSend {
				remove()
			}
			arrives := afterSend || !immediate
			if w.run(1); !arrives && w[1].Stats().Arrived != 0 {
				t.Error("it was handed over, though Send could see that it had gone")
			}
			w.run(1)
			var want []cells.Handover
			if arrives {
				want = []cells.Handover{{Entry: zones.Entry{Hit: zones.Hit{ID: 1, Layer: l.ID()}, Box: at(101)}, From: 1, To: 0}}
			}
			got := slices.Collect(w[1].Handovers())
			if !slices.Equal(w.entries(), []int{0, 0, 0}) || len(w[1].names) != 0 || !slices.Equal(got, want) || w[0].Stats().Pending != 0 {
				t.Errorf("after Send %v: entries %v, names %v, handovers %v", afterSend, w.entries(), w[1].names, got)
			}
		})
	}
}

func TestAVolumeRemovedAsItCrossesIsGoneEverywhere(t *testing.T) {
	to := func(x float64) geom.Transform { return geom.Transform{Position: geom.Vec{X: x}} }
	for name, remove := range map[string]func(*trigger.Volumes) error{
		"Remove":    func(vs *trigger.Volumes) error { return vs.Remove(1) },
		"then Sync": func(vs *trigger.Volumes) error { return errors.Join(vs.Remove(1), vs.Sync().Wait()) },
		"after a Sync": func(vs *trigger.Volumes) error {
			return errors.Join(vs.Move(1, to(102)), vs.Sync().Wait(), vs.Remove(1))
		},
	} {
		for i := range 8 {
			halo, mode, afterSend := float64(i&1*20), []zones.Mode{zones.SingleVersion, zones.Versioned}[i>>1&1], i&4 != 0
			t.Run(fmt.Sprintf("%s,halo %v,%v,after Send %v", name, halo, mode, afterSend), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					var w world
					var sets []*trigger.Volumes
					bus := new(cells.Memory)
					for cell := range 3 {
						w = append(w, newNodeWith(t, bus, cell, func(n *node, c *cells.Config) {
							l, err := n.index.AddLayer(zones.LayerOptions{Name: "carts", Mode: mode})
							ok(t, err)
							vs, err := trigger.NewVolumes(n.index, l.ID())
							ok(t, err)
							sets, c.Halo = append(sets, vs), halo
						}))
					}
					tick := func(afterFence func()) {
						w.tick(func() {
							ok(t, jobs.Combine(w[0].Fence(), w[1].Fence(), w[2].Fence()).Wait())
							afterFence()
						})
					}
					// Volume 2 crosses with it, and lives on.
					ok(t, errors.Join(sets[0].Put(trigger.Volume{ID: 1, Transform: to(99)}), sets[0].Put(trigger.Volume{ID: 2, Transform: to(99)})))
					tick(idle)
					ok(t, errors.Join(sets[0].Move(1, to(101)), sets[0].Move(2, to(101))))
					if afterSend {
						tick(idle)
						ok(t, remove(sets[0]))
					} else {
						tick(func() { ok(t, remove(sets[0])) })
					}
					tick(idle)
					tick(idle)
					for cell, n := range w {
						_, removed := n.get(zones.Hit{ID: 1, Layer: 1})
						e, other := n.get(zones.Hit{ID: 2, Layer: 1})
						if removed || second(sets[cell].Get(1)) == nil || (other && e.Categories == 0) != (cell == 1) {
							t.Errorf("cell %d has entry 1: %v, entry 2: %v, and %d volumes", cell, removed, other, sets[cell].Len())
						}
					}
				})
			})
		}
	}
}

func TestAnEntryRemovedAndAddedAgainHasOneOwner(t *testing.T) {
	for owner, x := range []float64{50, 150, 250} {
		eachRemoval(t, func(t *testing.T, w world, l *zones.Layer, remove func(), immediate bool) {
			w.tick(func() {
				ok(t, l.Move(1, at(101)))
				w[0].fence()
				remove()
				if immediate {
					ok(t, l.Write(func(e *zones.Editor) error { return e.Add(1, at(x)) }).Wait())
				} else {
					ok(t, l.Add(1, at(x)))
				}
			})
			want := make([]int, 3)
			if immediate {
				want[owner] = 1
			} else {
				want[1] = 1 // only the outcome of staged writes counts, and that is a late write
			}
			if w.run(4); !slices.Equal(w.entries(), want) {
				t.Errorf("added at %v: entries %v, want %v", x, w.entries(), want)
			}
		})
	}
}

func TestARemovalSparesTheNextEntryWithItsID(t *testing.T) {
	for owner, x := range []float64{50, 150, 250} {
		for _, oldGoesTo := range []float64{50, 150, 250} {
			inWorld(t, new(cells.Memory), func(t *testing.T, w world) {
				w.killCrossing()
				w.tick(func() { w[0].put(1, x); w[1].put(1, oldGoesTo) })
				w.run(5)
				if w.ownedBy(1, owner); w[owner].index.Stats().Entries != 1 {
					t.Errorf("entries %v", w.entries())
				}
			})
		}
	}
}

func TestALateRemovalSparesTheNextEntryWithItsID(t *testing.T) {
	// Cell 1 reads both in the tick in which it hands the old entry on.
	bus := new(stuck)
	inWorld(t, bus, func(t *testing.T, w world) {
		w.killCrossing()
		bus.set(true)
		w.tick(func() { w[0].put(1, 150) })
		w.run(2)
		w.tick(func() {
			bus.set(false)
			time.Sleep(time.Minute)
			w[1].put(1, 250)
		})
		w.run(4)
		w.ownedBy(1, 1)
	})
	// Cell 0 sends both in its first tick after a restart.
	bus = new(stuck)
	inWorld(t, bus, func(t *testing.T, w world) {
		w.killCrossing()
		bus.set(true)
		w.tick(func() { w[0].put(1, 150) })
		w.run(3)
		var saves [3][]byte
		for i, n := range w {
			saves[i] = n.save()
			n.Close()
		}
		bus.set(false)
		for i := range w {
			w[i] = newNode(t, bus, i)
			ok(t, w[i].load(saves[i]))
		}
		w.run(4)
		w.ownedBy(1, 1)
	})
}

// Programs may tidy up after what Handovers shows to have left.
func TestOnlyTheOwnersRemovalCounts(t *testing.T) {
	inWorld(t, new(cells.Memory), func(t *testing.T, w world) {
		w.tick(func() { w[0].put(1, 101); w[0].put(2, 101) })
		ok(t, w[0].index.Move(2, at(102)))
		w.tick(func() { ok(t, w[0].index.Remove(1)) })
		if report, _ := w[0].index.Report(w[0].tick); len(report.Rejected) != 1 {
			t.Errorf("rejected: %v", report.Rejected)
		}
		w.run(3)
		w.ownedBy(1, 1)
		w.ownedBy(2, 1)
	})
}

func TestARemovalCatchesAnEntryThatNeverRests(t *testing.T) {
	inWorld(t, new(cells.Memory), func(t *testing.T, w world) {
		w.killCrossing()
		for range 4 {
			w.tick(func() {
				ok(t, errors.Join(w[0].index.Move(1, at(101)), w[1].index.Move(1, at(99))))
			})
		}
		w.ownedBy(1)
	})
}

// The entry crosses and is removed, and goes on to cell 2 in the next tick. One
// cell saves after some tick, and restarts from that after a later one.
func TestARemovalOutlivesRestarts(t *testing.T) {
	for cell := range 3 {
		for saveAt := range 4 {
			for restartAt := max(saveAt, 2); restartAt < 5; restartAt++ {
				for _, logDown := range []bool{false, true} {
					bus := new(stuck)
					inWorld(t, bus, func(t *testing.T, w world) {
						var save []byte
						for step := range restartAt + 1 {
							// What the cell writes in its last tick is in its save, and not in the log.
							bus.set(logDown && step == saveAt && step == restartAt)
							switch step {
							case 0:
								w.tick(func() { w[0].put(1, 99) })
							case 1:
								w.killCrossing()
							case 2:
								w.tick(func() { w[1].put(1, 250) })
							default:
								w.run(1)
							}
							if step == saveAt {
								save = w[cell].save()
							}
						}
						w[cell].Close()
						bus.set(false)
						w.restart(bus, cell, save)
						bus.land(t)
						if w.run(5); w.owners(1) != nil {
							t.Errorf("cell %d, saved at %d, restarted at %d, log down %v: it is in %v", cell, saveAt, restartAt, logDown, w.owners(1))
						}
					})
				}
			}
		}
	}
}

func TestASaveKeepsARemovalThatIsYetToBeSent(t *testing.T) {
	for _, logDown := range []bool{false, true} {
		bus := new(stuck)
		inWorld(t, bus, func(t *testing.T, w world) {
			w.run(1)
			bus.set(logDown)
			w.killCrossing()
			w[0].fence()
			save := w[0].save()
			w[0].Close()
			bus.set(false)
			w.restart(bus, 0, save)
			bus.land(t)
			w.run(3)
			w.ownedBy(1)
		})
	}
}

// In the log the removal comes first, and then the handover that it must follow.
func TestAReplayPassesOnARemovalThatOvertookItsEntry(t *testing.T) {
	bus := new(cells.Memory)
	inWorld(t, bus, func(t *testing.T, w world) {
		w.killCrossing()
		save := w[1].save()
		ok(t, w[:1].try(func() {}))
		ok(t, w[1:].try(func() { w[1].put(1, 250) }))
		w.restart(bus, 1, save)
		w.run(3)
		w.ownedBy(1)
	})
}

func TestRemovalsAmongJumpersAndOutages(t *testing.T) {
	for seed := range seedCount() {
		bus := new(stuck)
		inWorld(t, bus, func(t *testing.T, w world) {
			const entries = 60
			rng, dead := rand.New(rand.NewPCG(seed, 3)), map[uint64]bool{}
			for id := range uint64(entries) {
				w[0].put(id, 50)
			}
			w.run(1)
			for range 30 {
				bus.set(rng.IntN(4) == 0)
				w.tick(func() {
					for _, n := range w {
						for id := range uint64(entries) {
							ok(t, n.index.Move(id, at(300*rng.Float64()))) // the fence rejects those of other cells
						}
						n.fence()
						if id := rng.Uint64N(entries); n.has(id) {
							dead[id] = true
							ok(t, n.index.Remove(id))
						}
					}
				})
			}
			bus.set(false)
			bus.land(t)
			w.run(40)
			for id := range uint64(entries) {
				if owners := w.owners(id); dead[id] && len(owners) != 0 || !dead[id] && len(owners) != 1 {
					t.Errorf("seed %d: entry %d, removed %v, is in %v", seed, id, dead[id], owners)
				}
			}
		})
	}
}

// The files must never be written again. Cell 0 has removed entry 1 as it crossed,
// which the log knows, and entry 2, which it does not. Cell 1 has sent both on to cell 2.
func TestSavedRemovalsLoad(t *testing.T) {
	bus := new(cells.Memory)
	inWorld(t, bus, func(t *testing.T, w world) {
		for name, section := range map[string]zones.Section{"cell0": w[0].Section(""), "cell1": w[1].Section(""), "memory": bus.Section("")} {
			data, err := os.ReadFile("testdata/removals_" + name + ".bin")
			ok(t, err)
			install(t, section, data)
		}
		w.run(5)
		if s := w[2].Stats(); s.Arrived != 2 || s.Left != 2 || !slices.Equal(w.entries(), []int{0, 0, 0}) {
			t.Errorf("entries %v, %+v", w.entries(), s)
		}
		ok(t, errors.Join(slices.Concat(w[0].faults, w[1].faults, w[2].faults)...))
	})
}
