package cells_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vicinity/vicinity/cells"
)

// fussy is a log that can refuse or hold up what a cell writes to itself, and refuse trims.
type fussy struct {
	cells.Memory
	refuseOwn, refuseTrims atomic.Bool
	holdOwn                atomic.Pointer[chan struct{}]

	mu      sync.Mutex
	trimmed map[[2]int]uint64
}

var errRefused = errors.New("refused")

func (f *fussy) Append(ctx context.Context, from, to int, data []byte) (uint64, error) {
	if hold := f.holdOwn.Load(); hold != nil && from == to {
		<-*hold
	}
	if f.refuseOwn.Load() && from == to {
		return 0, errRefused
	}
	return f.Memory.Append(ctx, from, to, data)
}

func (f *fussy) Trim(ctx context.Context, from, to int, through uint64) error {
	if f.refuseTrims.Load() {
		return errRefused
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.trimmed[[2]int{from, to}] = through
	return f.Memory.Trim(ctx, from, to, through)
}

func (f *fussy) trims() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.trimmed)
}

// declareAll hands an entry over, and has every cell save and say so.
func (w world) declareAll() (saves [][]byte) {
	w.tick(func() { w[0].put(1, 101) })
	w.run(1)
	for _, n := range w {
		saves = append(saves, n.save())
		ok(n.t, n.Saved(n.tick))
	}
	w.run(2)
	return saves
}

func TestTrimmingWaitsForANoteThatIsOnItsWay(t *testing.T) {
	bus := &fussy{trimmed: map[[2]int]uint64{}}
	inWorld(t, bus, func(t *testing.T, w world) {
		w.run(1)
		hold := make(chan struct{})
		bus.holdOwn.Store(&hold)
		w.declareAll()
		early := bus.trims()
		close(hold)
		if w.run(2); early != 0 || bus.trims() != 9 {
			t.Errorf("%d routes were trimmed before the notes, and %d after", early, bus.trims())
		}
	})
}

func TestALogThatTakesNoNoteIsTrimmedAndStillFitsTheSaves(t *testing.T) {
	bus := &fussy{trimmed: map[[2]int]uint64{}}
	inWorld(t, bus, func(t *testing.T, w world) {
		w.run(1)
		bus.refuseOwn.Store(true)
		saves := w.declareAll()
		if bus.trims() != 9 {
			t.Fatalf("%d routes were trimmed", bus.trims())
		}
		w[0].Close()
		w[1].Close()
		bus.refuseOwn.Store(false)
		for i := range 2 {
			w[i] = newNode(t, bus, i)
			ok(t, w[i].load(saves[i]))
		}
		w[:2].run(1)
		w.ownedBy(1, 1)
	})
}

func TestAFailedTrimIsTriedAgain(t *testing.T) {
	bus := &fussy{trimmed: map[[2]int]uint64{}}
	inWorld(t, bus, func(t *testing.T, w world) {
		bus.refuseTrims.Store(true)
		w.declareAll()
		is(t, w[0].faults[0], errRefused)
		bus.refuseTrims.Store(false)
		if time.Sleep(time.Second); bus.trims() != 9 {
			t.Errorf("%d routes were trimmed", bus.trims())
		}
	})
}
