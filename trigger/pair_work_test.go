package trigger

import (
	"errors"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// Pairs call none of the user's code, so this counts what the workers listed.
func TestAFewMoversCostPairsAFewTests(t *testing.T) {
	sched := jobs.New()
	defer sched.Close()
	for _, c := range []struct {
		fences  int
		mode    zones.Mode
		against *zones.Filter
		turned  bool
	}{
		{fences: 1}, {fences: 6}, {fences: 3, against: &zones.Filter{Any: 1}}, {fences: 3, mode: zones.Versioned},
		{fences: 1, turned: true}, {fences: 4, turned: true},
	} {
		index, tick := zones.New(sched), uint64(0)
		layer, _ := index.AddLayer(zones.LayerOptions{Name: "row", Mode: c.mode})
		volumes, err := NewVolumes(index, layer.ID())
		o := PairOptions{Against: c.against}
		if c.turned {
			o.Oriented = []*Volumes{volumes}
		}
		ps, _ := NewPairs(index, o)
		const n = 10_000
		batch := layer.Batch()
		for id := range uint64(n) { // each touches the next
			err = errors.Join(err, batch.Put(id, geom.Rect(float64(id), 0, float64(id+1), 1), 1))
		}
		err = errors.Join(err, batch.Commit())
		for round := range 8 {
			for range c.fences {
				tick++
				turning := Volume{ID: n, Size: geom.Vec{X: 1, Y: 1}, Transform: geom.Transform{Position: geom.Vec{Y: 50}, Rotation: geom.Yaw(float64(tick))}}
				err = errors.Join(err, volumes.Put(turning), layer.Move(10*tick, geom.Rect(float64(10*tick), 5, float64(10*tick), 5)), index.Fence(tick).Wait())
			}
			err = errors.Join(err, ps.Evaluate(tick).Wait())
			listed := 0
			for w := range ps.searcher.pool.All {
				listed += len(w.found)
			}
			if err != nil || ps.Stats().Pairs != n-1-2*int(tick) || round > 2 && listed > 8*c.fences {
				t.Errorf("%+v, round %d: %d listed to keep %d pairs: %v", c, round, listed, ps.Stats().Pairs, err)
				break
			}
		}
	}
}
