package geojson_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/geom/geojson"
)

const fences = `{"type": "FeatureCollection", "features": [
{"type": "Feature", "id": "fiji", "geometry": {"type": "Polygon", "coordinates": [[[177, -20], [-178, -20], [-178, -15], [177, -15]]]}},
{"type": "Feature", "id": 18446744073709551615, "properties": {"radius": 500}, "geometry": {"type": "Point", "coordinates": [181, -17, 3]}},
{"type": "Feature", "id": "férry", "properties": {"radius": 2000}, "geometry": {"type": "LineString", "coordinates": [[178, -17.01], [-178, -17.01]]}},
{"type": "Feature", "properties": null, "geometry": null}]}`

func ExampleRead() {
	file, ship := strings.NewReader(fences), geom.Point(geom.Vec{X: -179, Y: -17})
	for feature, err := range geojson.Read(file) {
		var properties struct{ Radius float64 }
		if err == nil {
			err = json.Unmarshal(feature.Properties, &properties)
		}
		if err != nil {
			panic(err)
		}
		if shape := feature.GeoShape(properties.Radius); shape.Overlaps(ship) {
			fmt.Println(feature.ID)
		}
	}
	// Output:
	// fiji
	// 18446744073709551615
	// férry
}

func readAll(text string) (all []geojson.Feature, _ error) {
	for f, err := range geojson.Read(strings.NewReader(text)) {
		if err != nil {
			return all, err
		}
		all = append(all, f)
	}
	return all, nil
}

func TestFeatures(t *testing.T) {
	want, err := readAll(fences)
	if err != nil || len(want) != 4 || !want[3].Empty() || want[3].GeoShape(1).Err() == nil || want[2].Line != 4 || !want[1].HasZ {
		t.Fatalf("%v, %v", want, err)
	}
	if f := want[0]; f.Bounds() != geom.Rect(-178, -20, 177, -15) || !f.Shape().Overlaps(geom.Point(geom.Vec{Y: -17})) || f.GeoShape(0).Overlaps(geom.Point(geom.Vec{Y: -17})) {
		t.Error("a flat shape should go through 0, and one on the Earth should not")
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(fences)
	for _, text := range []string{"\uFEFF" + fences, strings.ReplaceAll(fences, "\n", "\r\n"), wide, "[" + fences + "]"} {
		if got, err := readAll(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%.20q gave %v, %v", text, got, err)
		}
	}
	for range geojson.Read(strings.NewReader(fences)) { //nolint:errcheck // only the early stop is tested
		break // it must not call again
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		text, cause string
		line        int
		kind        error
	}{
		{" ", "empty", 0, geojson.ErrInvalid},
		{"\x1F\x8B\x08", "gzip", 0, geojson.ErrInvalid},
		{strings.ReplaceAll(fences, "é", "\xE9"), "not UTF-8", 4, geojson.ErrInvalid},
		{strings.ReplaceAll(fences, "181", `"0x1p2"`), "feature 2: point: the coordinate", 3, geojson.ErrInvalid},
		{fences[:100], "cut short", 2, geojson.ErrInvalid},
		{"\n" + strings.Repeat("[", 65), "64 levels", 2, geojson.ErrTooLarge},
	} {
		_, err := readAll(c.text)
		if e, ok := errors.AsType[*geojson.Error](err); !ok || !errors.Is(err, c.kind) || e.Line != c.line || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("got %v, want line %d: %s", err, c.line, c.cause)
		}
	}
	var last error
	for _, last = range geojson.Read(iotest.ErrReader(iotest.ErrTimeout)) { //nolint:revive // only the last counts
	}
	if !errors.Is(last, iotest.ErrTimeout) {
		t.Errorf("a failed read gave %v", last)
	}
	swapped, _ := readAll(`{"type": "Point", "coordinates": [37.8, -122.4]}`)
	if err := swapped[0].GeoShape(10).Err(); !strings.Contains(fmt.Sprint(err), "swapped") {
		t.Errorf("a latitude of -122.4 gave %v", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(fences)
	f.Add(`{"type":"MultiPolygon","coordinates":[[[[-180,-70],[0,-60],[180,-70]],[[0,-80],[120,-80],[240,-80]]]]}`)
	f.Add(`{"Features":[{"Geometry":{"type":"GeometryCollection","geometries":[{"type":"MultiPoint","coordinates":[["1",2],[360,90]]}]}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		features, err := readAll(text)
		if e, ok := errors.AsType[*geojson.Error](err); err != nil && (!ok || e.Line > len(text)+1 || strings.ContainsAny(e.Cause, "\x1B\n")) {
			t.Fatalf("bad error %#v", err)
		}
		for _, f := range features {
			if f.Bounds().Check() != nil || !json.Valid(f.Properties) {
				t.Fatalf("bad feature %v", f)
			}
			shape := f.GeoShape(1)
			if shape.Outline(geom.XY); shape.Err() != nil {
				continue
			}
			paths := f.Lines
			for _, rings := range f.Polygons {
				paths = append(paths, rings...)
			}
			for _, path := range paths {
				if p, _ := geom.GeoPoint(path[0].X, path[0].Y); !shape.Near(p, 1e-3) {
					t.Fatalf("the shape misses its own vertex %v", path[0])
				}
			}
		}
	})
}
