package scenefile_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/vicinity/vicinity/cmd/stress/internal/scenefile"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

func TestPairsInRealFiles(t *testing.T) {
	dir := os.Getenv("VICINITY_DATA")
	if dir == "" {
		t.Skip("VICINITY_DATA is not set")
	}
	sched := jobs.New()
	defer sched.Close()
	for file, want := range map[string][2]int{
		"geonames_zipcodes.csv":      {42_049, 263_769},
		"ne_50m_urban_areas.geojson": {2143, 209},
		"ne_110m_countries.geojson":  {177, 490},
		"usgs_earthquakes.geojson":   {1707, -1}, // no count of pairs is known
	} {
		boxes, is3D, err := scenefile.Options{}.ReadBoxes(filepath.Join(dir, file))
		index := zones.New(sched)
		for id, box := range boxes {
			err = errors.Join(err, index.Add(uint64(id), box))
		}
		var pairs []zones.Pair
		if err := errors.Join(err, index.FindPairs(&pairs, zones.Filter{}, index.Fence(1)).Wait()); err != nil {
			t.Fatal(err)
		}
		if s := index.Stats(); s.Entries != want[0] || want[1] >= 0 && len(pairs) != want[1] || s.Layers[0].Is3D != is3D {
			t.Errorf("%s: %d pairs in %+v, want %v", file, len(pairs), s, want)
		}
	}
}
