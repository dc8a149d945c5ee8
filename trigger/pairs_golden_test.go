package trigger_test

import (
	"bytes"
	"errors"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// pairsGolden holds both sections as format 1's first build wrote them. Every
// later build must open it, so it must never be written again.
const pairsGolden = "testdata/pairs_v1.bin"

func TestPairsAndVolumesOfFormat1Load(t *testing.T) {
	data, err := os.ReadFile(pairsGolden)
	r := newPairRig(t, pairScheduler(t))
	r.ok(err)
	r.orient()
	r.tick, err = r.index.Load(bytes.NewReader(data), r.sections()...)
	r.ok(err)

	filter := zones.Filter{Any: 3, All: 1, None: 8, Layers: zones.Only(0), SkipDisabled: true}
	if o, s := r.pairs.Options(), r.pairs.Stats(); r.tick != 41 || o.Filter != filter || o.Against == nil ||
		*o.Against != (zones.Filter{Any: 2}) || o.Limit != 1000 || !s.Paused || s.Pairs != 3 {
		t.Errorf("tick %d, %+v, %+v", r.tick, o, s)
	}
	crate := trigger.Volume{ID: math.MaxUint64, Center: geom.Vec{X: 1, Y: 2, Z: 3}, Size: geom.Vec{X: 4, Y: 5, Z: 6}, Categories: 16}
	crate.Transform = geom.Transform{Position: geom.Vec{X: 7, Y: 800, Z: 9}, Rotation: geom.Quaternion(1, 2, 3, 4), Scale: geom.Vec{X: -1, Y: 2, Z: 0.5}}
	if got, err := r.volumes.Get(crate.ID); got != crate || r.volumes.Len() != 5 {
		t.Errorf("%d volumes, with %+v, %v", r.volumes.Len(), got, err)
	}
	r.ok(r.pairs.Evaluate(40).Wait()) // any tick may follow a load

	// The save's own state: rod 1 misses point 11, which is in its detection box.
	r.pairs.Resume()
	r.ok(r.pairs.Evaluate(41).Wait())
	if got := slices.Collect(r.pairs.Events()); got != nil {
		t.Errorf("the saved tick gave %v", got)
	}
	// What waited for a fence: 1 turned, 2 removed, 3 teleported, 4 added. Rod 5 stays.
	stays := zones.Pair{A: zones.Hit{ID: 5}, B: zones.Hit{ID: 15, Layer: 1}}
	r.expect(pairEvent(trigger.Enter, 1, 11), pairEvent(trigger.Leave, 2, 12), pairEvent(trigger.Leave, 3, 13), pairEvent(trigger.Enter, 4, 13))
	if !r.pairs.Overlapping(stays.A, stays.B) {
		t.Errorf("%v is lost", stays)
	}
}

func TestNewerPairSectionsAreRefused(t *testing.T) {
	for _, s := range newPairRig(t, pairScheduler(t)).sections() {
		if _, err := s.Load([]byte{3}); !errors.Is(err, zones.ErrVersion) {
			t.Errorf("%s: %v", s.Name, err)
		}
	}
}
