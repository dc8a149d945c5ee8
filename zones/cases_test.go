package zones_test

import (
	"fmt"
	"testing"

	"github.com/vicinity/vicinity/internal/testkit/twin"
	"github.com/vicinity/vicinity/zones"
)

func TestKnownHardInputs(t *testing.T) {
	for _, c := range twin.Cases() {
		for _, mode := range []zones.Mode{zones.SingleVersion, zones.Versioned} {
			for _, opts := range [][]zones.Option{nil, {zones.WithoutSIMD()}} {
				r := newRig(t, opts...)
				t.Run(fmt.Sprint(c.Name, " ", mode, " ", r.SIMD()), func(t *testing.T) {
					r.t = t
					l := r.layer("case", mode)
					for i, w := range c.Writes {
						if r.ok(sendWrite(l, w)); i < 3 {
							r.step()
						}
					}
					r.step()
					snap := r.Snapshot()
					defer snap.Release()
					if r.ok(c.Check(snapSubject{Snapshot: snap})); r.Stats().Layers[1].Depth > 5 {
						t.Errorf("%+v", r.Stats())
					}
				})
			}
		}
	}
}
