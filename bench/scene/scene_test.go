package scene_test

import (
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/geom"
)

func build(t *testing.T, c scene.Config) *scene.Scene {
	c.Read = readPoints
	t.Helper()
	s, err := scene.New(c)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "scene.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func state(s *scene.Scene) map[uint64]geom.Box {
	m := map[uint64]geom.Box{}
	for slot, id := range s.IDs {
		m[id] = s.Boxes[slot]
	}
	return m
}

func TestChangesLeadToTheScene(t *testing.T) {
	for _, name := range scene.Names() {
		for _, moving := range []*float64{nil, new(0.3), new(0.0)} {
			s := build(t, scene.Config{Name: name, Entities: 500, Moving: moving, Seed: 3})
			twin, known := s.Clone(), state(s)
			for range 10 {
				c := s.Step()
				twin.Step()
				for _, id := range c.Removed {
					delete(known, id)
				}
				for _, w := range []scene.Writes{c.Moved, c.Teleported, c.Added} {
					for i, id := range w.IDs {
						known[id] = w.Boxes[i]
						if s.IDs[w.Slots[i]] != id {
							t.Fatalf("%s: ID %d is not in slot %d", name, id, w.Slots[i])
						}
					}
				}
			}
			if len(known) != 500 || !maps.Equal(known, state(s)) {
				t.Errorf("%s: the changes do not add up to the scene", name)
			}
			if !maps.Equal(state(twin), state(s)) {
				t.Errorf("%s: a clone went its own way", name)
			}
		}
	}
}

func TestSeedDecidesTheScene(t *testing.T) {
	boxes := func(seed uint64) []geom.Box { return build(t, scene.Config{Entities: 100, Seed: seed}).Boxes }
	if !slices.Equal(boxes(1), boxes(1)) || slices.Equal(boxes(1), boxes(2)) {
		t.Error("equal seeds must give equal scenes, and others different ones")
	}
}

func TestRegionsHoldAboutFifty(t *testing.T) {
	var rows strings.Builder
	rows.WriteString("x,y\n")
	for _, b := range build(t, scene.Config{Name: "hotspots", Entities: 3000}).Boxes {
		fmt.Fprintf(&rows, "%v,%v\n", b.Min.X/1000, b.Min.Y/1000)
	}
	configs := []scene.Config{{Name: write(t, rows.String())}}
	for _, name := range scene.Names() {
		configs = append(configs, scene.Config{Name: name, Entities: 20_000})
	}
	for _, c := range configs {
		c.Regions = new(31)
		s := build(t, c)
		counts := make([]int, len(s.Regions))
		for r := range counts {
			for i := range s.Boxes {
				if s.Regions[r].Overlaps(&s.Boxes[i]) {
					counts[r]++
				}
			}
		}
		slices.Sort(counts)
		if median := counts[len(counts)/2]; median < 35 || median > 70 {
			t.Errorf("%s: the median region holds %d", c.Name, median)
		}
	}
}

func TestSharesOfChange(t *testing.T) {
	near := func(what string, got int, want float64) {
		if math.Abs(float64(got)-want) > want/4 {
			t.Errorf("%s: %d, want about %v", what, got, want)
		}
	}
	c := build(t, scene.Config{Name: "churn", Entities: 20_000}).Step()
	near("removed", len(c.Removed), 400)
	near("added", len(c.Added.IDs), 400)
	near("teleported", len(c.Teleported.IDs), 200)
	near("moved in geofence", build(t, scene.Config{Name: "geofence", Entities: 20_000, Regions: new(1)}).Step().Len(), 200)

	s := build(t, scene.Config{Name: "scattered-ids", Entities: 100})
	if first := slices.Clone(s.Step().Moved.IDs); slices.Equal(first, s.Step().Moved.IDs) {
		t.Error("scattered-ids wrote in the same order twice")
	}
}

func TestOddFilesGiveValidScenes(t *testing.T) {
	for _, rows := range []string{"1,2\n", "1,2\n1,2\n1,2\n", "1.7e308,1.7e308\n-1.7e308,-1.7e308\n0,0\n", "1e-320,0\n0,1e-320\n"} {
		s := build(t, scene.Config{Name: write(t, "x,y\n"+rows), Regions: new(5)})
		for range 20 {
			s.Step()
		}
		for _, b := range s.Boxes {
			if err := b.Check(); err != nil {
				t.Errorf("%q: %v", rows, err)
			}
		}
		for _, r := range s.Regions {
			if err := r.Shape.Err(); err != nil {
				t.Errorf("%q: %v", rows, err)
			}
		}
	}
}

func TestAPileIsRefusedUnlessItsRegionsAreAskedFor(t *testing.T) {
	c := scene.Config{Name: write(t, ""), Read: func(string) ([]geom.Box, bool, error) { return make([]geom.Box, 60_000), false, nil }}
	if _, err := scene.New(c); err == nil || !strings.Contains(err.Error(), "fewer regions") {
		t.Errorf("got %v", err)
	}
	c.Regions = new(600)
	if _, err := scene.New(c); err != nil {
		t.Error(err)
	}
}

func TestOvercrowdedRegionsAreRefused(t *testing.T) {
	_, err := scene.New(scene.Config{Name: write(t, "x,y\n"+strings.Repeat("1,2\n", 5000)), Read: readPoints, Regions: new(50_000)})
	if err == nil || !strings.Contains(err.Error(), "fewer regions") {
		t.Errorf("got %v", err)
	}
}

// readPoints reads the rows x,y below a header.
func readPoints(name string) (boxes []geom.Box, _ bool, err error) {
	data, err := os.ReadFile(name)
	for _, row := range strings.Fields(string(data))[1:] {
		var p geom.Vec
		if _, err := fmt.Sscanf(row, "%g,%g", &p.X, &p.Y); err != nil {
			return nil, false, err
		}
		boxes = append(boxes, geom.Point(p))
	}
	return boxes, false, err
}
