package scenefile_test

import (
	"strings"
	"testing"

	"github.com/vicinity/vicinity/cmd/stress/internal/scenefile"
	"github.com/vicinity/vicinity/geom"
)

func geometry(kind, coordinates string) string {
	return `{"type":"` + kind + `","coordinates":` + coordinates + `}`
}

func feature(members, geometry string) string {
	return `{"type":"Feature",` + members + `"geometry":` + geometry + `}`
}

// collection puts feature n on line n+1.
func collection(features ...string) string {
	return "{\"features\":[\n" + strings.Join(features, ",\n") + "\n],\"type\":\"FeatureCollection\"}"
}

var (
	aPoint   = geometry("Point", "[1,2]")
	aFeature = feature("", aPoint)
)

func TestGeoJSON(t *testing.T) {
	checkAccepted(t, []accepted{
		{"IDs as spelled", "", collection(feature(`"id":18446744073709551615,`, aPoint), feature(`"id":"\u00e9",`, aPoint), feature(`"id":null,`, aPoint)), "18446744073709551615:1,2 é:1,2 3:1,2"},
		{"ID from a property", "id=name", feature(`"id":1,"properties":{"NAME":"a"},`, aPoint), "a:1,2"},
		{"Z", "", collection(feature("", geometry("LineString", "[[1,5,-3,99],[4,2,6,null]]")), aFeature), "1:1,2,-3..4,5,6 2:1,2,0"},
		{"Z off", "z=-", geometry("Point", "[1,2,3]"), "1:1,2"},
		{"parts", "", geometry("MultiPolygon", "[[[[0,0],[1,0],[1,1],[0,0]]],[[[5,5],[6,5],[6,7],[5,5]]]]"), "1:0,0..6,7"},
		{"geometry collection", "", `{"type":"GeometryCollection","geometries":[` + aPoint + "," + geometry("MultiLineString", "[[[3,4],[5,6]]]") + "]}", "1:1,2..5,6"},
		{"stale bbox", "", feature(`"bbox":[7,7,8,8],`, aPoint), "1:1,2"},
		{"one a line", "", aFeature + "\r\n\x1E" + aFeature + "\n", "1:1,2 2:1,2"},
		{"array", "", "\uFEFF [ " + aFeature + "," + aFeature + "]", "1:1,2 2:1,2"},
		{"numbers as strings", "", geometry("point", `[ "1.5" , 2e0 ]`), "1:1.5,2"},
		{"number taken later", "", collection(aFeature, feature(`"id":1,`, aPoint), feature(`"id":"#1",`, aPoint)), "##1:1,2 1:1,2 #1:1,2"},
		{"capitals throughout", "", `{"Features":[{"Type":"Feature","ID":"a","Geometry":{"Type":"Point","Coordinates":[1,2]}}],"Type":"FeatureCollection"}` + aFeature, "a:1,2 2:1,2"},
		{"brackets in text", "", feature(`"properties":{"a":"\"`+strings.Repeat("[", 99)+`"},`, aPoint), "1:1,2"},
	})
}

func TestBrokenGeoJSON(t *testing.T) {
	second := func(g string) string { return collection(aFeature, feature("", g)) }
	checkRefused(t, scenefile.ReadScene, []refused{
		{"unknown type", "", second(geometry("Circle", "[1,2]")), invalid, 3, `"Circle"`},
		{"null coordinate", "", second(geometry("Point", "[1,null]")), invalid, 3, `"null"`},
		{"huge coordinate", "", second(geometry("Point", "[1,1e999]")), invalid, 3, "finite"},
		{"NaN as text", "", second(geometry("Point", `[1,"NaN"]`)), invalid, 3, "finite"},
		{"one number", "", second(geometry("Point", "[1]")), invalid, 3, "two or three"},
		{"too shallow", "", second(geometry("Polygon", "[[1,2]]")), invalid, 3, "nested"},
		{"too deep", "", second(geometry("Point", "[[1,2]]")), invalid, 3, "nested"},
		{"syntax", "", second(geometry("Point", "[1,\nNaN]")), invalid, 4, "not valid JSON"},
		{"cut short", "", strings.TrimSuffix(second(aPoint), "}"), invalid, 4, "cut short"},
		{"text after the end", "", aFeature + "\n\nthanks", invalid, 3, "not valid JSON"},
		{"null feature", "", collection(aFeature, "null"), invalid, 3, "expected a GeoJSON object"},
		{"no features", "", collection(), invalid, 0, "no features"},
		{"no geometries", "", collection(feature("", "null")), invalid, 0, "no features with a geometry"},
		{"other JSON", "", "{\n\"x\":1,\"y\":2}", invalid, 1, "not GeoJSON"},
		{"two geometries", "", feature(`"geometry":`+aPoint+",", aPoint), invalid, 1, "two"},
		{"object as ID", "id=a", feature(`"properties":{"a":{}},`, aPoint), invalid, 1, "number or a string"},
		{"no such property", "id=name", feature(`"properties":{"a":1},`, aPoint), invalid, 1, `["a"]`},
		{"columns of a table", "x=a", aFeature, invalid, 0, "for GeoJSON"},
	})
}

func TestRegionShapes(t *testing.T) {
	const holed = "[[[0,0,5],[10,0,5],[0,10,5],[0,0,5]],[[1,1],[3,1],[3,3],[1,3],[1,1]]]"
	type points = []geom.Vec
	for name, c := range map[string]struct {
		content string
		in, out points
	}{
		"polygon with a hole": {geometry("Polygon", holed), points{{X: 5, Y: 5}, {X: 4, Y: 1, Z: 99}}, points{{X: 2, Y: 2}, {X: 9, Y: 9}}},
		"parts":               {geometry("MultiPolygon", "["+holed+",[[[20,0],[21,0],[21,1]]]]"), points{{X: 4, Y: 1}, {X: 21}}, points{{X: 15}, {X: 2, Y: 2}}},
		"polygon and point":   {`{"type":"GeometryCollection","geometries":[` + geometry("Point", "[20,0]") + "," + geometry("Polygon", holed) + "]}", points{{X: 4, Y: 1}, {X: 20}}, points{{X: 15}}},
		"line with heights":   {geometry("LineString", "[[0,0,1],[4,4,3]]"), points{{X: 2, Y: 2, Z: 2}}, points{{X: 2, Y: 1, Z: 2}, {X: 2, Y: 2, Z: 4}}},
		"rectangle":           {"minx,miny,maxx,maxy\n0,0,2,2\n", points{{X: 2, Y: 2, Z: 176}}, points{{X: 3}}},
		"3D box":              {"minx,miny,maxx,maxy,minz,maxz\n0,0,2,2,0,1\n", points{{Z: 1}}, points{{Z: 2}}},
		"circle":              {"x,y,radius\n0,0,5\n", points{{X: 3, Y: 4, Z: 9}}, points{{X: 4, Y: 4}}},
		"sphere":              {"x,y,z,radius\n0,0,0,5\n", points{{X: 3, Z: 4}}, points{{Z: 6}}},
	} {
		regions, err := scenefile.ReadRegions(save(t, c.content), scenefile.Options{})
		if err != nil || len(regions) != 1 || regions[0].ID != "1" {
			t.Errorf("%s: %v, %v", name, regions, err)
			continue
		}
		for i, p := range append(c.in, c.out...) {
			if got := regions[0].Shape.Overlaps(geom.Point(p)); got != (i < len(c.in)) {
				t.Errorf("%s: holds %v = %v", name, p, got)
			}
		}
	}
	checkRefused(t, scenefile.ReadRegions, []refused{
		{"negative radius", "", "x,y,radius\n0,0,-5\n", invalid, 2, "-5"},
		{"two corners", "", collection(feature("", geometry("Polygon", "[[[0,0],[1,1]]]"))), invalid, 2, "feature 1"},
	})
}
