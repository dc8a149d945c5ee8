package scenefile

import (
	"compress/gzip"
	"errors"
	"slices"
	"strings"
	"testing"
)

// The fuzz tests go in below the file system, which would slow them manyfold.

func FuzzTable(f *testing.F) {
	f.Add("id,tick,x,y\na,1,1.5,2\n\"b\"\"\",2,3,4\n", "")
	f.Add("Title\r\n# id frame x/cm y/cm radius\r\n1 2 3,5 4 5\r\n", "")
	f.Add("minx;miny;maxx;maxy\nm;m;m;m\n1.234,5;2;3 000;4\n", "decimal=comma")
	f.Add("a\t1\t2\t3\n#b\t4\t5\t6\n", "id,tick,x,y")
	f.Add("lon,lat,w,h\n1,2,3,4\n", "anchor=centre")
	f.Add("id,tick,x1,y1,x2,y2\na,1,3,4,1,2\na,1,1,2,3,4\n", "")
	f.Add("p|q\n1|2\n", "x=2,y=1")
	f.Add("\xFF\xFEx\x00,\x00y\x00\n\x001\x00,\x002\x00", "z=-")
	f.Fuzz(checkAnyInput)
}

func FuzzGeoJSON(f *testing.F) {
	f.Add(`{"type":"FeatureCollection","features":[{"type":"Feature","id":1,"properties":{"tick":2},"geometry":{"type":"Point","coordinates":[1,2,3]}}]}`, "")
	f.Add(`[{"type":"MultiPolygon","coordinates":[[[[0,0],[4,0],[4,4],[0,0]],[[2,1],[3,1],[3,2]]]]}]`, "z=-")
	f.Add(`{"Features":[{"geometry":null},{"properties":{"radius":2},"Geometry":{"type":"Point","coordinates":[1,2]}}]}`, "radius=radius")
	f.Add(`{"properties":{"n":"a"},"geometry":{"type":"GeometryCollection","geometries":[{"type":"LineString","coordinates":[["1",2],[3,4]]}]}}`, "id=n")
	f.Fuzz(checkAnyInput)
}

func FuzzGPX(f *testing.F) {
	f.Add(`<gpx><wpt lat="1" lon="2"/><trk><name>a</name><trkseg><trkpt lat="1" lon="2"><ele>3</ele><time>2020-01-02T03:04:05Z</time></trkpt></trkseg></trk></gpx>`, "z=ele")
	f.Add(`<?xml version="1.0" encoding="latin1"?><gpx><rte><rtept lat="1" lon="2"><name>p</name></rtept></rte></gpx>`, "id=name")
	f.Fuzz(checkAnyInput)
}

func FuzzJSONLines(f *testing.F) {
	f.Add("{\"id\":1,\"time\":1700000000.5,\"lon\":1,\"lat\":\"2\"}\n\n{\"id\":\"b\",\"time\":\"13/01/21 3:04 PM\",\"lon\":181,\"lat\":2}", "")
	f.Add(`{"geometry":"POINT(1 2)","radius":3}`, "date=mdy")
	f.Add("[{\"id\":1,\"time\":44289.5,\n\"x\":1,\"y\":2},\n{\"id\":1,\"time\":44290,\"x\":1,\"y\":3}]", "date=serial")
	f.Fuzz(checkAnyInput)
}

func FuzzWKT(f *testing.F) {
	f.Add("SRID=4326;MULTIPOLYGON (((177 0, -178 0, 179 5, 177 0)), ((0 0, 1 0, 1 1)))")
	f.Add("GEOMETRYCOLLECTION(POINT(1 2),LINESTRING(1 2,3 4),MULTIPOINT((1 2),(3 4)))")
	f.Add("MULTILINESTRING((1 2,3 4),(5 6,7 8))")
	f.Fuzz(func(t *testing.T, cell string) { checkAnyInput(t, "radius;wkt\n5;\""+cell+"\"\n", "") })
}

func FuzzGzip(f *testing.F) {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	if _, err := w.Write([]byte("x,y\n1,2\n")); err != nil || w.Close() != nil {
		f.Fatal(err)
	}
	f.Add(packed.String(), "")
	f.Fuzz(checkAnyInput)
}

// checkAnyInput holds every reader to its promise: a sound result, or an
// Error that is safe to print and points into the file.
func checkAnyInput(t *testing.T, content, columns string) {
	ok := func(err error) bool {
		if err == nil {
			return true
		}
		e, ours := errors.AsType[*Error](err)
		if !ours || e.Kind == nil || e.Cause == "" || e.Line < 0 || e.Line > len(content)+1 || strings.ContainsAny(e.Cause, "\x1B\n") {
			t.Fatalf("bad error %#v", err)
		}
		return false
	}
	ch, err := Options{Columns: columns, Geo: len(content)%2 == 0}.parse()
	if !ok(err) {
		return
	}
	text, err := readText(strings.NewReader(content), 0, maxFileBytes, nil, new(warnings))
	if !ok(err) {
		return
	}
	content = text // which lines refer to
	s := &source{text: text, format: formatOf("", text), choices: ch}
	if scene, err := s.scene(); ok(err) {
		ids := slices.Compact(slices.Sorted(slices.Values(scene.IDs)))
		if len(ids) == 0 || len(ids) != len(scene.Boxes) || ids[0] == "" {
			t.Fatalf("IDs %q for %d boxes", scene.IDs, len(scene.Boxes))
		}
		for _, b := range scene.Boxes {
			if b.Check() != nil || !scene.Is3D && (b.Min.Z != 0 || b.Max.Z != 0) {
				t.Fatalf("bad box %v", b)
			}
		}
	}
	if regions, err := s.regions(); ok(err) && len(regions) == 0 {
		t.Fatal("no regions and no error")
	}
	if trace, err := s.trace(); ok(err) {
		for i, r := range trace.Rows {
			if trace.IDs[r.Entity] == "" || r.Box.Check() != nil || i > 0 && compareRows(trace.Rows[i-1], r) >= 0 {
				t.Fatalf("bad row %d: %v", i, r)
			}
		}
	}
}

// FuzzNoRowLost puts any line between two good rows. Unless it is plainly not
// data, it must become an entry or an error.
func FuzzNoRowLost(f *testing.F) {
	for _, line := range []string{"b,3,4", "#b,3,4", "b,,", "#N/A,#N/A,#N/A", `"b",3`, `#b,"3,4`, "# note"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		bare := strings.TrimSpace(line)
		comment := startsWithAny(bare, "#%/") && (strings.Contains(bare, " ") || strings.Count(bare, ",") != 2)
		if comment || strings.Contains(line, "\n") || !strings.ContainsAny(line, "0123456789") {
			return
		}
		scene, err := (&source{text: "id,x,y\nfirst,1,2\n" + line + "\nlast,5,6\n"}).scene()
		if err == nil && len(scene.IDs) != 3 && !strings.Contains(strings.Join(scene.IDs, ""), "\n") {
			t.Fatalf("%q was dropped: %q", line, scene.IDs)
		}
	})
}

func FuzzTextCell(f *testing.F) {
	for _, s := range []string{"=1", "-1", "'a", " @a"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		cell := TextCell(s)
		if strings.NewReplacer(";'", ";", "\t'", "\t", "\r'", "\r", "\n'", "\n").Replace(strings.TrimPrefix(cell, "'")) != s || startsWithAny(strings.TrimSpace(cell), "=+@") {
			t.Fatalf("TextCell(%q) = %q", s, cell)
		}
	})
}
