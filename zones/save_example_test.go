package zones_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

func ExampleIndex_StartSaveFile() {
	dir, err := os.MkdirTemp("", "saves")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	path := filepath.Join(dir, "world.save")
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)
	if err := index.Put(1, geom.Rect(0, 0, 1, 1)); err != nil {
		log.Fatal(err)
	}

	weather := "rain"
	section := zones.Section{
		Name: "weather",
		Save: func() ([]byte, error) { return []byte(weather), nil },
		Load: func(data []byte) (func(), error) {
			return func() { weather = string(data) }, nil
		},
	}

	index.Fence(7)
	saved := index.StartSaveFile(path, section) // tick 7, however slow the disk
	index.Fence(8)
	if err := saved.Wait(); err != nil {
		log.Fatal(err)
	}

	weather = "sun"
	tick, err := index.LoadFile(path, section)
	fmt.Println(tick, weather, err)
	// Output: 7 rain <nil>
}
