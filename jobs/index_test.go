package jobs_test

import (
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// The world is large enough for the fence and the regions to use several workers.
const (
	worldUnits = 20_000
	worldLanes = 20
	worldTicks = 3
)

type crossing struct {
	tick, lane, unit uint64
	enters           bool
}

// unitAt scatters the units anew for each tick, clear of the lanes' borders.
func unitAt(tick, unit uint64) geom.Vec {
	return geom.Vec{X: float64((unit*7919+tick*(unit%31))%1000) + 0.5, Y: float64(unit%997) + 0.5}
}

func laneEdges(lane uint64) (lo, hi float64) { return float64(50 * lane), float64(50*lane + 30) }

func crossingsByBruteForce() (all []crossing) {
	inside := func(tick, lane, unit uint64) bool {
		lo, hi := laneEdges(lane)
		x := unitAt(tick, unit).X
		return lo < x && x < hi
	}
	for tick := range uint64(worldTicks) {
		for lane := range uint64(worldLanes) {
			for unit := range uint64(worldUnits) {
				if now := inside(tick, lane, unit); now != (tick > 0 && inside(tick-1, lane, unit)) {
					all = append(all, crossing{tick, lane, unit, now})
				}
			}
		}
	}
	return all
}

func crossingsOn(t *testing.T, s *jobs.Scheduler) (all []crossing) {
	t.Helper()
	index := zones.New(s)
	defer index.Close()
	regions := trigger.NewRegions(index)
	for lane := range uint64(worldLanes) {
		lo, hi := laneEdges(lane)
		_, err := regions.Create(trigger.Region{Key: lane, Shape: geom.Area(lo, 0, hi, 1000)})
		noError(t, err)
	}
	for tick := range uint64(worldTicks) {
		moved := s.For(worldUnits, func(r jobs.Range) error {
			batch := index.Batch()
			defer batch.Discard()
			for unit := uint64(r.Lo); unit < uint64(r.Hi); unit++ {
				if err := batch.Put(unit, geom.Point(unitAt(tick, unit))); err != nil {
					return err
				}
			}
			return batch.Commit()
		})
		evaluated := regions.Evaluate(tick, moved, index.Fence(tick, moved))
		<-evaluated.Chan() // no help, so that the executor carries the tick
		noError(t, evaluated.Err())
		for e := range regions.Events() {
			all = append(all, crossing{tick, e.Key, e.ID, e.Kind == trigger.Enter})
		}
	}
	return all
}

func TestIndexGivesTheSameEventsOnEveryExecutor(t *testing.T) {
	want := crossingsByBruteForce()
	onEveryExecutor(t, func(t *testing.T, s *jobs.Scheduler) {
		if got := crossingsOn(t, s); !slices.Equal(got, want) {
			t.Errorf("the %d events differ from the %d of brute force", len(got), len(want))
		}
	})
}
