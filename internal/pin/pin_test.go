package pin_test

import (
	"sync/atomic"
	"testing"

	"github.com/vicinity/vicinity/internal/pin"
	"github.com/vicinity/vicinity/internal/stall"
)

func holds(table *pin.Table[int], v *int) bool {
	return table.Any(func(held *int) bool { return held == v })
}

// At each step of a reader, a writer replaces the root and scans.
func TestReaderNeverGetsWhatAWriterFoundFree(t *testing.T) {
	for _, at := range []stall.Point{stall.PinFound, stall.PinTaken, stall.PinLoaded, stall.PinStored} {
		var hook stall.Hook
		var root atomic.Pointer[int]
		var reused *int
		table, reached := pin.NewTable[int](&hook), false
		root.Store(new(int))
		hook.Set(func(p stall.Point) {
			if p == at && !reached {
				reached = true
				if old := root.Swap(new(int)); !holds(table, old) {
					reused = old
				}
			}
		})
		if got := table.Claim().Hold(&root); !reached || got == reused || !holds(table, got) {
			t.Errorf("point %d: reached %v, reused %v, pinned %v", at, reached, got == reused, holds(table, got))
		}
	}
}

func TestUseOutlastsRelease(t *testing.T) {
	table, v := pin.NewTable[int](new(stall.Hook)), new(int)
	p := table.Claim()
	p.Show(v)
	entered := p.Enter()
	p.Release()
	p.Release()
	if !entered || p.Enter() || !holds(table, v) {
		t.Fatal("release must refuse new uses and keep the one in progress")
	}
	if p.Exit(); holds(table, v) {
		t.Error("still held after the last use")
	}
	if (pin.Pin[int]{}).Enter() {
		t.Error("the zero pin can be used")
	}
}

func TestStalePinsLeaveNewOnesAlone(t *testing.T) {
	table, v := pin.NewTable[int](new(stall.Hook)), new(int)
	pins := make([]pin.Pin[int], 4000)
	stale, live := pins[:2000], pins[2000:]
	for i := range stale {
		stale[i] = table.Claim()
	}
	for i := range live {
		stale[i].Release()
		live[i] = table.Claim()
		live[i].Show(v)
	}
	for _, p := range stale {
		if p.Release(); p.Enter() {
			t.Fatal("a released pin came back to life")
		}
	}
	n := 0
	if table.Any(func(*int) bool { n++; return false }); n != len(live) {
		t.Errorf("%d pins held, want %d", n, len(live))
	}
}
