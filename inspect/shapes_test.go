package inspect

import (
	"math"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/trigger"
)

func TestCapsulesAreDrawnRound(t *testing.T) {
	r := newRig(t)
	from, to := geom.Vec{X: 30, Y: 50}, geom.Vec{X: 70, Y: 50}
	pill := trigger.Volume{ID: 1, Shape: trigger.CapsuleVolume, Center: geom.Vec{X: 50, Y: 50}, Size: geom.Vec{X: 60, Y: 20}}
	r.OK(r.Volumes[0].Put(pill))
	sure(r.Regions.Create(trigger.Region{Shape: geom.Stadium(from, to, 10)}))
	r.OK(r.Index.Fence(1).Wait())
	f := r.frame(view + everything)
	for name, ring := range map[string][]int32{"volume": f.Entries[0].Rings[0], "region": f.Regions.Outlines[0].Rings[0]} {
		if len(ring) < 2*12 {
			t.Errorf("the %s has %d corners", name, len(ring)/2)
		}
		for i := 0; i < len(ring); i += 2 { // corners are in eighths of a pixel; the core runs from 60 to 140
			x, y := float64(ring[i])/8, float64(ring[i+1])/8
			if d := math.Hypot(x-min(max(x, 60), 140), y-100); math.Abs(d-20) > 1.5 {
				t.Errorf("a corner of the %s is %v pixels from the core", name, d)
			}
		}
	}
}
