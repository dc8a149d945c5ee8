package kernel_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/internal/kernel"
)

func TestKeys(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for round := range 200 {
		var squares kernel.Squares
		var lanes kernel.Mask
		var want []uint32
		for lane := range squares {
			if squares[lane] = rng.Float32() * 1000; rng.IntN(10) < round%11 { // from none to all
				lanes[lane/64] |= 1 << (lane % 64)
				want = append(want, math.Float32bits(squares[lane])>>8<<8|uint32(lane))
			}
		}
		for _, s := range sets() {
			var keys kernel.Keys
			if got := keys[:s.Keys(&keys, &squares, &lanes)]; !slices.Equal(got, want) {
				t.Fatalf("%v gives %x, want %x", s, got, want)
			}
		}
	}
}
