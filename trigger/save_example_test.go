package trigger_test

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// A server that is started twice goes on where it stopped: its occupant does not
// enter again.
func ExampleRegions_Section() {
	serve := func(path string) error {
		sched := jobs.New()
		defer sched.Close()
		index := zones.New(sched)

		regions := trigger.NewRegions(index)
		section := regions.Section("regions", nil)
		tick, err := index.LoadFile(path, section)
		if errors.Is(err, fs.ErrNotExist) { // the first start; later the save has the region
			_, err = regions.Create(trigger.Region{Shape: geom.Area(0, 0, 10, 10)})
		}
		if err != nil {
			return err
		}

		for range 3 {
			tick++
			if err := index.Put(1, geom.Point(geom.Vec{X: 2 * float64(tick)})); err != nil {
				return err
			}
			if err := regions.Evaluate(tick, index.Fence(tick)).Wait(); err != nil {
				return err
			}
			for e := range regions.Events() {
				fmt.Println("tick", tick, e.Kind, e.ID)
			}
		}
		return index.SaveFile(path, section)
	}

	dir, err := os.MkdirTemp("", "saves")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	for range 2 {
		fmt.Println("stopped:", serve(filepath.Join(dir, "world.save")))
	}
	// Output:
	// tick 1 enter 1
	// stopped: <nil>
	// tick 6 leave 1
	// stopped: <nil>
}
