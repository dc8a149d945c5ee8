package scenefile

import (
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/geom/geojson"
)

// Scene is the boxes of a file, at least one, in file order.
type Scene struct {
	IDs   []string   // all different, as the file spells them, or else numbers from 1
	Boxes []geom.Box // Boxes[i] belongs to IDs[i]; each passes geom.Box.Check
	Is3D  bool       // the file gives Z, which is otherwise 0
	// Geometries is set by Options.Exact. It has the lines and polygons of each
	// feature that is more than one point, by its place in Boxes.
	Geometries map[int]geojson.Geometry
	Geo        bool // it was read with Options.Geo
}

// ReadScene reads one box for each row or feature of a file. Its error is an
// [*Error], unless the file could not be opened or read at all.
func ReadScene(path string, o Options) (*Scene, error) {
	return read(path, o, (*source).scene)
}

func (s *source) scene() (*Scene, error) {
	scene := Scene{Geometries: map[int]geojson.Geometry{}, Geo: s.choices.geo}
	var err error
	scene.IDs, err = s.eachNamed(forScene, func(rec *record) error {
		switch {
		case s.choices.exact && !rec.isBox():
			if err := rec.geometry.Shape().Err(); err != nil {
				return invalid("%v", err)
			}
			scene.Geometries[len(scene.Boxes)] = rec.geometry
		case rec.isCut():
			s.warnings.add(cutFeature, rec.line, rec.number)
		}
		scene.Boxes = append(scene.Boxes, rec.box)
		scene.Is3D = scene.Is3D || rec.is3D
		return nil
	})
	return &scene, err
}

// ReadBoxes is [ReadScene] for a caller who needs no IDs.
func (o Options) ReadBoxes(name string) (boxes []geom.Box, is3D bool, err error) {
	file, err := ReadScene(name, o)
	if err != nil {
		return nil, false, err
	}
	return file.Boxes, file.Is3D, nil
}
