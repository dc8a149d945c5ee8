package replay_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/vicinity/vicinity/cmd/stress/internal/replay"
	"github.com/vicinity/vicinity/cmd/stress/internal/scenefile"
	"github.com/vicinity/vicinity/geom"
)

func strip(halfWidth float64) []scenefile.Region {
	return []scenefile.Region{{Shape: geom.Area(-halfWidth, -1000, halfWidth, 1000)}}
}

func TestPedestrians(t *testing.T) {
	dir := os.Getenv("VICINITY_DATA")
	if dir == "" {
		t.Skip("VICINITY_DATA is not set")
	}
	trace, err := scenefile.ReadTrace(filepath.Join(dir, "pedestrians_corridor.txt"), scenefile.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		options replay.Options
		entered int
		enters  int64 // 0 where only the walkers are known
	}{
		{replay.Options{Regions: strip(100)}, 480, 480},
		{replay.Options{Regions: strip(1)}, 253, 0},
		{replay.Options{Regions: strip(1), Swept: true}, 480, 0},
	} {
		var hashes []string
		for _, c.options.ReloadEvery = range []uint64{0, 7} {
			res, err := replay.Run(t.Context(), trace, c.options)
			if err != nil {
				t.Fatal(err)
			}
			if res.Entered != c.entered || res.Leaves != res.Enters || c.enters != 0 && res.Enters != c.enters || (res.Reloads > 0) != (c.options.ReloadEvery > 0) {
				t.Errorf("got %+v, want %d walkers", res, c.entered)
			}
			hashes = append(hashes, res.EventHash)
		}
		if hashes[0] != hashes[1] {
			t.Errorf("reloading changed the events of the case with %d walkers", c.entered)
		}
	}
}

func TestCancellingKeepsTheTicksSoFar(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	trace := &scenefile.Trace{IDs: []string{"a"}, Rows: []scenefile.Row{{Tick: 3}, {Tick: 9}}}
	res, err := replay.Run(ctx, trace, replay.Options{Regions: strip(1), Progress: func(float64) { cancel() }})
	if err != nil || !res.Interrupted || res.Enters != 1 || res.Leaves != 0 || res.LastTick != 3 {
		t.Errorf("got %+v, %v", res, err)
	}
}
