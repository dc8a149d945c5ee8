package peer

import (
	"math"
	"testing"
	"time"
)

func TestDescendFindsTheMinimum(t *testing.T) {
	for _, best := range []float64{0.3, 9, 16, 23, 700} {
		got, _ := descend(t.Context(), 16, func(x float64) time.Duration { return time.Duration(1e6 * (x/best + best/x)) })
		if off := math.Abs(math.Log2(got / best)); off > 0.5 {
			t.Errorf("found %v, want about %v", got, best)
		}
	}
}

func TestDescendOutlastsOneSlowTrial(t *testing.T) {
	const best = 130
	for slow := range 8 {
		trials := 0
		got, _ := descend(t.Context(), 16, func(x float64) time.Duration {
			cost := time.Duration(1e6 * (x/best + best/x))
			if trials++; trials == slow+1 {
				cost *= 10
			}
			return cost
		})
		if off := math.Abs(math.Log2(got / best)); off > 0.6 {
			t.Errorf("with trial %d slow it found %v, want about %v", slow, got, best)
		}
	}
}
