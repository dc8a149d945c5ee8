package trigger_test

import (
	"errors"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/stall"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

func TestVolumesOfABrokenIndexTakeNoChanges(t *testing.T) {
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)
	volumes, err := trigger.NewVolumes(index, 0)
	kept, far := trigger.Volume{ID: 1, Size: geom.Vec{X: 1, Y: 1}}, geom.Transform{Position: geom.Vec{X: 9}}
	if err = errors.Join(err, volumes.Put(kept)); err != nil {
		t.Fatal(err)
	}
	cut.Of(index).Hook.Set(func(at stall.Point) {
		if at == stall.Publishing {
			panic("interrupted")
		}
	})
	if index.Fence(1).Wait() == nil {
		t.Fatal("the fence was not interrupted")
	}
	for i, err := range []error{
		volumes.Put(trigger.Volume{ID: 2, Size: kept.Size}), volumes.Move(1, far), volumes.Teleport(1, far), volumes.Remove(1), volumes.Sync().Wait(),
	} {
		if !errors.Is(err, zones.ErrBroken) {
			t.Errorf("call %d: got %v, want ErrBroken", i, err)
		}
	}
	if got, err := volumes.Get(1); got != kept || volumes.Len() != 1 {
		t.Errorf("%d volumes, and the first is %+v: %v", volumes.Len(), got, err)
	}
}
