package scenefile_test

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/cmd/stress/internal/scenefile"
	"github.com/vicinity/vicinity/geom"
)

func dataFile(t *testing.T, name string) string {
	t.Helper()
	dir := os.Getenv("VICINITY_DATA")
	if dir == "" {
		t.Skip("VICINITY_DATA is not set")
	}
	return filepath.Join(dir, name)
}

// sweepPairs counts overlapping pairs with no index.
func sweepPairs(boxes []geom.Box) int {
	slices.SortFunc(boxes, func(a, b geom.Box) int { return cmp.Compare(a.Min.X, b.Min.X) })
	pairs := 0
	for i, a := range boxes {
		for _, b := range boxes[i+1:] {
			if b.Min.X > a.Max.X {
				break
			}
			if a.Overlaps(b) {
				pairs++
			}
		}
	}
	return pairs
}

func TestRealScenes(t *testing.T) {
	for _, c := range []struct {
		file           string
		entries, pairs int // pairs is 0 where no count is known
		is3D           bool
	}{
		{"geonames_zipcodes.csv", 42_049, 263_769, false},
		{"ne_50m_urban_areas.geojson", 2143, 209, false},
		{"ne_110m_countries.geojson", 177, 490, false},
		{"usgs_earthquakes.geojson", 1707, 0, true},
	} {
		t.Run(c.file, func(t *testing.T) {
			s, err := scenefile.ReadScene(dataFile(t, c.file), scenefile.Options{})
			if err != nil {
				t.Fatal(err)
			}
			if len(s.Boxes) != c.entries || len(s.IDs) != c.entries || s.Is3D != c.is3D {
				t.Errorf("%d boxes, %d IDs, 3D %v; want %d, 3D %v", len(s.Boxes), len(s.IDs), s.Is3D, c.entries, c.is3D)
			}
			if got := sweepPairs(s.Boxes); c.pairs != 0 && got != c.pairs {
				t.Errorf("%d pairs, want %d", got, c.pairs)
			}
		})
	}
}

func TestRealRegions(t *testing.T) {
	urban, err := scenefile.ReadRegions(dataFile(t, "ne_50m_urban_areas.geojson"), scenefile.Options{})
	if err != nil || len(urban) != 2143 {
		t.Errorf("%d urban areas, %v", len(urban), err)
	}
	countries, err := scenefile.ReadRegions(dataFile(t, "ne_110m_countries.geojson"), scenefile.Options{Columns: "id=admin"})
	if err != nil {
		t.Fatal(err)
	}
	for p, want := range map[geom.Vec][]string{
		{X: 28.2, Y: -29.6}: {"Lesotho"}, // a hole in South Africa
		{X: -150, Y: 65}:    {"United States of America"},
		{X: -30, Y: 30}:     nil,
	} {
		var got []string
		for _, r := range countries {
			if r.Shape.Overlaps(geom.Point(p)) {
				got = append(got, r.ID)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%v is in %q, want %q", p, got, want)
		}
	}
}

func TestRealTrace(t *testing.T) {
	trace, err := scenefile.ReadTrace(dataFile(t, "pedestrians_corridor.txt"), scenefile.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if len(trace.IDs) != 480 || len(trace.Rows) != 120_790 || !trace.Is3D {
		t.Errorf("%d walkers, %d rows, 3D %v", len(trace.IDs), len(trace.Rows), trace.Is3D)
	}
	for half, want := range map[float64]int{100: 480, 1: 253} {
		strip, seen := geom.Area(-half, -1000, half, 1000), map[int]bool{}
		for _, r := range trace.Rows {
			if strip.Overlaps(r.Box) {
				seen[r.Entity] = true
			}
		}
		if len(seen) != want {
			t.Errorf("%d walkers within %v of the middle, want %d", len(seen), half, want)
		}
	}
}
