package trigger_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/testkit/faultdisk"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// turningWorld is volumes of every form, their exact pairs, and cones that turn with them.
type turningWorld struct {
	index    *zones.Index
	volumes  *trigger.Volumes
	pairs    *trigger.Pairs
	regions  *trigger.Regions
	sections []zones.Section
}

func newTurningWorld() *turningWorld {
	x := zones.New(jobs.New(jobs.WithExecutor(jobs.Inline(), 1)))
	w := &turningWorld{index: x, volumes: orPanic(trigger.NewVolumes(x, zones.DefaultLayer)), regions: trigger.NewRegions(x)}
	w.pairs = orPanic(trigger.NewPairs(x, trigger.PairOptions{Oriented: []*trigger.Volumes{w.volumes}}))
	w.sections = []zones.Section{w.volumes.Section("volumes"), w.pairs.Section("pairs"), w.regions.Section("regions", nil)}
	return w
}

func (w *turningWorld) edit(rng *rand.Rand) {
	for range 3 {
		id := rng.Uint64N(12)
		v := trigger.Volume{ID: id, Shape: trigger.VolumeShape(rng.IntN(3)), Size: xy(6, 2)}
		v.Transform = geom.Transform{Position: xy(float64(id%4*4), float64(id/4*4)), Rotation: geom.Yaw(rng.Float64() * 7)}
		orPanic(0, w.volumes.Put(v))
	}
	var handles []trigger.Handle
	for h := range w.regions.All() {
		handles = append(handles, h)
	}
	if heading := geom.Yaw(rng.Float64() * 7); len(handles) == 4 {
		orPanic(0, w.regions.SetHeading(handles[rng.IntN(4)], heading))
	} else {
		shape := []geom.Shape{geom.Sector(geom.Vec{}, 0, 1, 12), geom.Stadium(geom.Vec{}, xy(9, 0), 1)}[len(handles)/2]
		orPanic(w.regions.Create(trigger.Region{Shape: shape, Follow: &zones.Hit{ID: rng.Uint64N(12)}, Heading: heading, FollowRotation: len(handles)%2 == 0}))
	}
}

// play returns a tick's events. It ends with changes that the next fence will show.
func (w *turningWorld) play(tick uint64) (events []string) {
	rng := rand.New(rand.NewPCG(tick, 5))
	w.edit(rng)
	orPanic(0, errors.Join(w.index.Fence(tick).Wait(), w.regions.Evaluate(tick).Wait(), w.pairs.Evaluate(tick).Wait()))
	for e := range w.regions.Events() {
		events = append(events, fmt.Sprint(e.Region, e.Hit, e.Kind))
	}
	for e := range w.pairs.Events() {
		events = append(events, fmt.Sprint(e.Pair, e.Kind))
	}
	w.edit(rng)
	return events
}

func TestRoundAndTurningVolumesComeBackFromAJournal(t *testing.T) {
	disk, twin, events := faultdisk.New(nil), newTurningWorld(), 0
	for tick := uint64(1); tick < 60; {
		w := newTurningWorld()
		disk.Serve(w.index)
		j := orPanic(w.index.OpenJournal("memory", zones.JournalOptions{}, w.sections...))
		for range 1 + tick%5 {
			got, want := w.play(tick), twin.play(tick)
			if events += len(want); !slices.Equal(got, want) {
				t.Fatalf("tick %d: got %q, want %q", tick, got, want)
			}
			orPanic(0, j.Record().Wait())
			tick++
		}
		orPanic(0, j.Close())
	}
	if events < 200 {
		t.Errorf("only %d events", events)
	}
}

func FuzzVolumeSection(f *testing.F) {
	w := newTurningWorld()
	w.play(1)
	f.Add(orPanic(w.sections[0].Save()))
	f.Fuzz(func(t *testing.T, data []byte) {
		w := newTurningWorld()
		if install, err := w.sections[0].Load(data); err == nil {
			install()
			w.play(1)
			if _, err := w.sections[0].Load(orPanic(w.sections[0].Save())); err != nil {
				t.Fatal(err)
			}
		}
	})
}
