package order_test

import (
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/order"
)

// Each world's longest side has as many units as the curve has steps.
func TestACurveInterleavesTheAxesThatCount(t *testing.T) {
	const side = 1<<21 - 1
	for name, c := range map[string]struct {
		size geom.Vec
		want uint64
	}{
		"XY":             {geom.Vec{X: side, Y: side}, 1<<40 | 0b01_10_11},
		"XZ, with hills": {geom.Vec{X: side, Y: 100, Z: side}, 1<<40 | 0b11_10_01},
		"volume":         {geom.Vec{X: side, Y: side, Z: side}, 1<<60 | 0b101_110_011},
		"XZ, and a fall": {geom.Vec{X: 1000, Y: side, Z: 1000}, 1<<60 | 0b101_110_011},
	} {
		curve := order.NewCurve(geom.Box{Max: c.size})
		if got := curve.Place(geom.Vec{X: 1<<20 | 0b101, Y: 0b011, Z: 0b110}); got != c.want {
			t.Errorf("%s: %b, want %b", name, got, c.want)
		}
	}
}
