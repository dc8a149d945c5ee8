package zones_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/vicinity/vicinity/internal/scenefile"
	"github.com/vicinity/vicinity/internal/twin"
	"github.com/vicinity/vicinity/zones"
)

func TestKnownHardInputs(t *testing.T) {
	for _, c := range twin.Cases() {
		for _, mode := range []zones.Mode{zones.SingleVersion, zones.Versioned} {
			for _, opts := range [][]zones.Option{nil, {zones.WithoutSIMD()}} {
				r := newRig(t, opts...)
				t.Run(fmt.Sprint(c.Name, " ", mode, " ", r.SIMD()), func(t *testing.T) {
					r.t = t
					l := r.layer("case", mode)
					for i, w := range c.Writes {
						if r.ok(sendWrite(l, w)); i < 3 {
							r.step()
						}
					}
					r.step()
					snap := r.Snapshot()
					defer snap.Release()
					if r.ok(c.Check(snapSubject{Snapshot: snap})); r.Stats().Layers[1].Depth > 5 {
						t.Errorf("%+v", r.Stats())
					}
				})
			}
		}
	}
}

func TestPairsInRealFiles(t *testing.T) {
	dir := os.Getenv("VICINITY_DATA")
	if dir == "" {
		t.Skip("VICINITY_DATA is not set")
	}
	for file, want := range map[string][2]int{
		"geonames_zipcodes.csv":      {42_049, 263_769},
		"ne_50m_urban_areas.geojson": {2143, 209},
		"ne_110m_countries.geojson":  {177, 490},
		"usgs_earthquakes.geojson":   {1707, -1}, // no count of pairs is known
	} {
		r, scene, model := newRig(t), sure(scenefile.ReadScene(filepath.Join(dir, file), scenefile.Options{})), twin.Layer{}
		for id, box := range scene.Boxes {
			r.ok(r.Add(uint64(id), box))
			model.Apply(twin.Write{Op: twin.Add, ID: uint64(id), Box: box})
		}
		r.step()
		var pairs []zones.Pair
		r.ok(r.FindPairs(&pairs, zones.Filter{}).Wait())
		if s := r.Stats(); s.Entries != want[0] || want[1] >= 0 && len(pairs) != want[1] || s.Layers[0].Is3D != scene.Is3D {
			t.Errorf("%s: %d pairs in %+v, want %v", file, len(pairs), s, want)
		}
		r.ok(r.Read(func(s zones.Snapshot) error {
			return twin.Freeze(model).Check(snapSubject{Snapshot: s}, twin.Gen{Layers: 1, Is3D: scene.Is3D}.Seeded(1))
		}).Wait())
	}
}
