package zones_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

func TestLayersFencedSideBySideReportInOrder(t *testing.T) {
	const entries, missing = 3000, 1 << 40
	for _, option := range []jobs.Option{jobs.WithWorkers(1), jobs.WithWorkers(8), jobs.WithExecutor(jobs.Inline(), 1)} {
		sched := jobs.New(option)
		index := zones.New(sched)
		ok := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		var layers []*zones.Layer
		var want []zones.Hit
		for i := range 5 {
			l, err := index.AddLayer(zones.LayerOptions{Name: fmt.Sprint("layer ", i)})
			ok(err)
			layers, want = append(layers, l), append(want, zones.Hit{ID: missing, Layer: l.ID()})
		}
		for tick := range uint64(4) {
			for i, l := range slices.Backward(layers) {
				batch := l.Batch()
				for id := range uint64(entries) {
					ok(batch.Put(id, geom.Point(geom.Vec{X: float64(id), Y: float64(tick)*10 + float64(i)})))
				}
				ok(batch.Remove(missing))
				ok(batch.Commit())
			}
			ok(index.Fence(tick).Wait())
			report, _ := index.Report(tick)
			var got []zones.Hit
			for _, r := range report.Rejected {
				got = append(got, r.Hit)
			}
			if report.Writes != len(layers)*(entries+1) || !slices.Equal(got, want) {
				t.Errorf("tick %d: %d writes, and rejected %v", tick, report.Writes, got)
			}
			snap := index.Snapshot()
			for i, l := range layers {
				y := float64(tick)*10 + float64(i)
				if n, err := snap.Count(geom.Area(0, y, entries, y), zones.Filter{Layers: zones.Only(l.ID())}); n != entries {
					t.Errorf("tick %d: layer %d has %d entries in place: %v", tick, i, n, err)
				}
			}
			snap.Release()
		}
		sched.Close()
	}
}
