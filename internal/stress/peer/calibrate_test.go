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
