package trigger_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// roomHeap returns the heap of a room of 100 moving entries and 5 regions.
func roomHeap(t *testing.T, cores int, batched bool) int64 {
	const rooms, entries, ticks = 100, 100, 8
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
	sched, rng := jobs.New(jobs.WithWorkers(cores)), rand.New(rand.NewPCG(1, 2))
	defer sched.Close()
	play := func() [2]any {
		index := zones.New(sched)
		regions := trigger.NewRegions(index)
		var err error
		for i := range 5 {
			_, failure := regions.Create(trigger.Region{Shape: geom.Circle(geom.Vec{X: 30 + 10*float64(i), Y: 50}, 39)})
			err = errors.Join(err, failure)
		}
		for tick := range uint64(ticks) {
			put, batch := index.Put, index.Batch()
			if batched {
				put = batch.Put
			}
			for id := range uint64(entries) {
				x, y := float64(id%10*10)+rng.Float64(), float64(id/10*10)+rng.Float64()
				err = errors.Join(err, put(id, geom.Rect(x, y, x+2, y+2)))
			}
			err = errors.Join(err, batch.Commit(), regions.Evaluate(tick, index.Fence(tick)).Wait())
			index.Snapshot().Release()
			_, failure := regions.At(nil, geom.Box{})
			err = errors.Join(err, failure)
		}
		if err != nil {
			t.Fatal(err)
		}
		return [2]any{index, regions}
	}
	play() // the scheduler's own memory is not a room's
	kept, before := make([][2]any, rooms), liveHeap()
	for i := range kept {
		kept[i] = play()
	}
	defer runtime.KeepAlive(kept)
	return (liveHeap() - before) / rooms
}

func TestARoomIsSmallOnAnyMachine(t *testing.T) {
	for batched, allowed := range map[bool]int64{true: 64 << 10, false: 80 << 10} {
		t.Run(fmt.Sprint("batched=", batched), func(t *testing.T) {
			few, many := roomHeap(t, 2, batched), roomHeap(t, 64, batched)
			if few > allowed || many > few+few/32 {
				t.Errorf("a room takes %d bytes on 2 cores and %d on 64, want at most %d on both", few, many, allowed)
			}
		})
	}
}
