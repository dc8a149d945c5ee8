package cells_test

import (
	"errors"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vicinity/vicinity/cells"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

func install(t *testing.T, s zones.Section, data []byte) {
	t.Helper()
	install, err := s.Load(data)
	ok(t, err)
	install()
}

// A cell that is replaced while it hangs may still store a save, which the
// run after its replacement then loads.
func TestASaveThatAnotherRunHasPassedOver(t *testing.T) {
	for _, meanwhile := range []struct {
		id     uint64
		x      float64
		owners [2]int // of the entries 1 and 2
	}{{2, 101, [2]int{1, 1}}, {1, 250, [2]int{2, 0}}, {2, 60, [2]int{1, 0}}} {
		for _, ticks := range []int{0, 1} { // the entry is still in the save's index, or not
			bus := new(stuck)
			inWorld(t, bus, func(t *testing.T, w world) {
				w[0].put(1, 99)
				w[0].put(2, 50)
				w.run(1)
				early := w[0].save()
				bus.set(true)
				w.tick(func() { w[0].put(1, 101) })
				w.run(ticks)
				late := w[0].save()
				w[0].Close()
				bus.set(false)
				w.restart(bus, 0, early)
				w.run(1)
				w.tick(func() { w[0].put(meanwhile.id, meanwhile.x) })
				for range 2 {
					w.restart(bus, 0, late)
					bus.land(t)
					w.run(3)
					for i, owner := range meanwhile.owners {
						if got := w.owners(uint64(i + 1)); !slices.Equal(got, []int{owner}) {
							t.Errorf("%+v: entry %d is in %v", meanwhile, i+1, got)
						}
					}
				}
			})
		}
	}
}

func TestALogThatHasLostItsEndIsRefusedEvenOnceItIsLongEnough(t *testing.T) {
	bus := new(cells.Memory)
	inWorld(t, bus, func(t *testing.T, w world) {
		w[1].put(1, 101)
		w.run(1)
		short, err := bus.Section("").Save()
		ok(t, err)
		w.tick(func() { w[1].put(1, 99) })
		w.run(1)
		save := w[0].save()
		for _, filler := range []int{0, 1} { // another record is in the save's place, or none for this cell
			log := new(cells.Memory)
			install(t, log.Section(""), short)
			ok(t, second(log.Append(t.Context(), 1, filler, nil)))
			for range 3 { // each try makes the log longer
				n := newNode(t, log, 0)
				ok(t, n.load(save))
				is(t, second(n.Receive(t.Context())), cells.ErrStale)
			}
		}
	})
}

func TestNoSaveOfAHalfReadLog(t *testing.T) {
	inWorld(t, &stuck{on: true}, func(t *testing.T, w world) {
		is(t, second(w[0].Receive(t.Context())), cells.ErrTransport)
		is(t, second(w[0].Section("").Save()), cells.ErrOrder)
	})
}

// The files were written by format 1's first build. Every later build must open
// them, so they must never be written again. In cell 0's section, entry 2 is
// about to arrive, and entry 1 to leave, which the log does not know. The log
// goes on past that save: cell 1 has sent entry 3 to cell 0, and entry 4 to cell 2.
func TestFormat1Loads(t *testing.T) {
	bus := new(cells.Memory)
	inWorld(t, bus, func(t *testing.T, w world) {
		for name, section := range map[string]zones.Section{"cell": w[0].Section(""), "memory": bus.Section("")} {
			data, err := os.ReadFile("testdata/" + name + "_v1.bin")
			ok(t, err)
			install(t, section, data)
		}
		w[0].put(1, 99)
		w.run(1)
		want := zones.Entry{Hit: zones.Hit{ID: 2}, Box: geom.Box{Min: geom.Vec{X: 90, Z: 2}, Max: geom.Vec{X: 102, Y: 1, Z: 3}}, Categories: 6, Disabled: true}
		if got := slices.Collect(w[0].Handovers()); len(got) != 4 || !slices.Contains(got, cells.Handover{Entry: want, From: 1, To: 0}) {
			t.Errorf("got %+v", got)
		}
		w.run(1)
		for id, owner := range map[uint64]int{1: 1, 2: 0, 3: 0, 4: 2} {
			if got := w.owners(id); !slices.Equal(got, []int{owner}) {
				t.Errorf("entry %d is in %v", id, got)
			}
		}
		if w[1].names[1] != "cart" || w[0].names[2] != "mule" || w[0].tick != 6 {
			t.Errorf("%v and %v at tick %d", w[0].names, w[1].names, w[0].tick)
		}
		ok(t, errors.Join(slices.Concat(w[0].faults, w[1].faults, w[2].faults)...))
	})
}

// A fence that takes the first tick's number would leave the replay unfenced.
func TestReceiveCountsAFenceThatIsYetToRun(t *testing.T) {
	bus := new(cells.Memory)
	inWorld(t, bus, func(t *testing.T, w world) {
		w[0].put(1, 101)
		w.run(1)
		w[1].Close()
		w[1] = newNode(t, bus, 1)
		var later jobs.Promise
		time.AfterFunc(time.Millisecond, func() { later.Complete(nil) })
		w[1].index.Fence(2, later.Handle())
		w[1:2].run(1)
		if !w[1].has(1) {
			t.Errorf("tick %d has ended without its arrival", w[1].tick)
		}
	})
}

// A fence that is scheduled while Receive waits must not show the arrivals early.
func TestArrivalsWaitForAFenceOfTheLastTick(t *testing.T) {
	inWorld(t, new(cells.Memory), func(t *testing.T, w world) {
		w.run(1)
		w[1:].run(1)
		received := make(chan error)
		go func() { received <- second(w[1].Receive(t.Context())) }()
		synctest.Wait()
		var later jobs.Promise
		fence := w[1].index.Fence(2, later.Handle())
		w[:1].tick(func() { w[0].put(1, 101) })
		later.Complete(nil)
		if ok(t, errors.Join(fence.Wait(), <-received)); w[1].has(1) {
			t.Error("it arrived in the tick that it left in")
		}
		ok(t, w[1].Send())
		if !w[1].has(1) {
			t.Error("it did not arrive")
		}
	})
}

func TestHandoversOutlastAReceiveThatFails(t *testing.T) {
	bus := new(cells.Memory)
	inWorld(t, bus, func(t *testing.T, w world) {
		carts := zones.LayerOptions{Name: "carts"}
		ok(t, errors.Join(second(w[0].index.AddLayer(carts)), second(w[1].index.AddLayer(carts))))
		ok(t, w[0].index.Layer("carts").Put(1, geom.Point(geom.Vec{X: 101})))
		w.run(2)
		w[1].Close()
		w[1] = newNode(t, bus, 1)
		w[1:2].run(1) // the tick in which the entry left
		is(t, second(w[1].Receive(t.Context())), cells.ErrConfig)
		ok(t, second(w[1].index.AddLayer(carts)))
		if w.catchUp(1); w[1].index.Stats().Entries != 1 {
			t.Errorf("the entry is lost: %+v", w[1].Stats())
		}
	})
}
