package peer

import (
	"math"
	"testing"
	"time"
)

func TestSearchFindsTheMinimum(t *testing.T) {
	for _, want := range []float64{0.3, 9, 16, 23, 700} {
		got := best(t.Context(), 16, func(x float64) time.Duration { return time.Duration(1e6 * (x/want + want/x)) })
		if off := math.Abs(math.Log2(got / want)); off > 0.5 {
			t.Errorf("found %v, want about %v", got, want)
		}
	}
}

func TestSearchOutlastsOneSlowTrial(t *testing.T) {
	const want = 130
	for slow := range 8 {
		trials := 0
		got := best(t.Context(), 16, func(x float64) time.Duration {
			cost := time.Duration(1e6 * (x/want + want/x))
			if trials++; trials == slow+1 {
				cost *= 10
			}
			return cost
		})
		if off := math.Abs(math.Log2(got / want)); off > 0.6 {
			t.Errorf("with trial %d slow it found %v, want about %v", slow, got, want)
		}
	}
}

func TestSearchOutlastsOneFastTrial(t *testing.T) {
	const want = 16
	for _, lucky := range []float64{8, 32} {
		seen := false
		got := best(t.Context(), want, func(x float64) time.Duration {
			cost := time.Duration(1e6 * (x/want + want/x))
			if x == lucky && !seen {
				seen = true
				return cost / 2
			}
			return cost
		})
		if !seen || got != want {
			t.Errorf("with %v fast once it found %v, want %v", lucky, got, want)
		}
	}
}

func TestRetimingOutlastsOneQuietSpell(t *testing.T) {
	trials := 0
	got := retime(t.Context(), []time.Duration{12, 10}, func(cost time.Duration) time.Duration {
		if trials++; trials == 1 {
			return cost / 2
		}
		return cost
	})
	if got != 10 {
		t.Errorf("it chose the cost %d, want 10", got)
	}
}
