package trigger_test

import (
	"fmt"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/trigger"
)

func BenchmarkAt(b *testing.B) {
	for _, evaluated := range []bool{false, true} {
		b.Run(fmt.Sprint("evaluated=", evaluated), func(b *testing.B) {
			r := newRegionRig(b)
			for i := range 20_000 {
				r.create(trigger.Region{Shape: geom.Circle(geom.Vec{X: float64(i % 200), Y: float64(i / 200)}, 1)})
			}
			if evaluated {
				r.step("")
			}
			var found []trigger.Handle
			for i := 0; b.Loop(); i++ {
				if found, _ = r.regions.At(found[:0], dot(float64(i%200), float64(i%97))); len(found) == 0 {
					b.Fatal("nothing found")
				}
			}
		})
	}
}
