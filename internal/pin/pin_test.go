package pin_test

import (
	"sync"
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

// burst holds n pins at once, and releases them.
func burst(table *pin.Table[int], n int) {
	pins := make([]pin.Pin[int], n)
	for i := range pins {
		pins[i] = table.Claim()
	}
	for _, p := range pins {
		p.Release()
	}
}

func trimOften(table *pin.Table[int]) {
	for range 20 {
		table.Trim()
	}
}

func TestScansCostWhatTheyDidBeforeABurst(t *testing.T) {
	table, v := pin.NewTable[int](new(stall.Hook)), new(int)
	before := table.Scanned()
	burst(table, 100_000)
	table.Claim().Show(v) // somewhere in the long list, and never released
	if trimOften(table); table.Scanned() > before+1 || !holds(table, v) {
		t.Errorf("%d slots before and %d after; still held: %v", before, table.Scanned(), holds(table, v))
	}
}

func TestBurstsBetweenTrimsKeepTheirSlots(t *testing.T) {
	table := pin.NewTable[int](new(stall.Hook))
	for range 50 {
		burst(table, 10_000)
		if table.Trim(); table.Scanned() < 10_000 {
			t.Fatalf("trimmed to %d slots", table.Scanned())
		}
	}
}

// A trim overtakes a reader at each step, and readers overtake a trim.
func TestTrimLosesNoPin(t *testing.T) {
	for _, at := range []stall.Point{stall.PinFound, stall.PinTaken, stall.PinStored} {
		for _, stopped := range []string{"reader", "trim"} {
			if stopped == "trim" && at == stall.PinStored {
				continue
			}
			var hook stall.Hook
			table, v := pin.NewTable[int](&hook), new(int)
			burst(table, 10_000)
			const pins = 50
			first, second := func() { trimOften(table) }, func() {
				for range pins {
					table.Claim().Show(v)
				}
			}
			if stopped == "reader" {
				first, second = second, first
			}
			hook.Set(func(p stall.Point) {
				if p == at {
					hook.Set(nil)
					second()
				}
			})
			first()
			n := 0
			if table.Any(func(*int) bool { n++; return false }); n != pins || table.Scanned() > 5000 {
				t.Errorf("%s stopped at %d: %d pins in %d slots", stopped, at, n, table.Scanned())
			}
		}
	}
}

// Readers lengthen a new table while one is stopped, at each step of doing so too.
func TestGrowthLosesNoPin(t *testing.T) {
	const pins = 40
	for stop := range 3 * pins { // a pin has three steps or more
		var hook stall.Hook
		table, v, steps := pin.NewTable[int](&hook), new(int), 0
		claim := func() {
			for range pins {
				table.Claim().Show(v)
			}
		}
		hook.Set(func(stall.Point) {
			if steps++; steps > stop {
				hook.Set(nil)
				claim()
			}
		})
		claim()
		n := 0
		if table.Any(func(*int) bool { n++; return false }); n != 2*pins {
			t.Errorf("stopped at step %d: %d pins, want %d", stop, n, 2*pins)
		}
	}
}

func TestPinsRaceWithGrowthAndTrims(t *testing.T) {
	table := pin.NewTable[int](new(stall.Hook))
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			for i := range 2000 {
				if i%100 == 0 {
					burst(table, 500)
				}
				p, v := table.Claim(), new(int)
				p.Show(v)
				if table.Trim(); !holds(table, v) {
					t.Error("a scan missed a pin")
				}
				p.Release()
			}
		})
	}
	all.Wait()
}
