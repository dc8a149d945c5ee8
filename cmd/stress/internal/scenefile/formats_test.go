package scenefile_test

import (
	"compress/gzip"
	"strings"
	"testing"

	"github.com/vicinity/vicinity/cmd/stress/internal/scenefile"
)

func packed(t *testing.T, content string) string {
	var out strings.Builder
	w := gzip.NewWriter(&out)
	if _, err := w.Write([]byte(content)); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestOtherFormats(t *testing.T) {
	checkAccepted(t, []accepted{
		{"gzip, joined", "", packed(t, "x,y\n1,2\n") + packed(t, "3,4\n"), "1:1,2 2:3,4"},
		{"JSON Lines", "", "{\"id\":7,\"Lat\":2,\"lon\":1}\r\n\r\n{\"lon\":\"3\",\"Lat\":4,\"id\":\"b\",\"more\":[]}", "7:1,2 b:3,4"},
		{"JSON array", "", " [\n {\n  \"id\": 7, \"x\": 1,\n  \"y\": 2\n },{\"y\":4,\"x\":3,\"id\":8}\n]\n", "7:1,2 8:3,4"},
		{"JSON Lines by name", "p,q", `{"q":2,"p":1,"r":0}`, "1:1,2"},
		{"JSON Lines with WKT", "", `{"geometry":"POINT(1 2)"}`, "1:1,2"},
		{"WKT", "", "Shops\nname;WKT\na;point (1 2)\nb;\nc;POLYGON EMPTY\nd;MULTIPOINT (1 2, 3  4)\ne;GEOMETRYCOLLECTION(POINT(0 0),LINESTRING(1 2,3 4))", "1:1,2 4:1,2..3,4 5:0,0..3,4"},
		{"WKT that orb lacks", "", "id;wkt\na;POINT EMPTY\nb;GEOMETRYCOLLECTION(POINT EMPTY,MULTIPOINT(1 2,3 4),MULTIPOINT EMPTY)", "b:1,2..3,4"},
		{"WKT by name", "wkt=shape", "x,y,shape\n0,0,POINT(1 2)", "1:1,2"},
		{"x and y before WKT", "", "x,y,geometry,time\n1,2,round,noon", "1:1,2"},
		{"waypoints", "id=name,z=ele", `<gpx><wpt lon="1" lat=" 2"><ele>3</ele><name>a &amp; b</name></wpt></gpx>`, "a & b:1,2,3"},
		{"routes", "", `<gpx><wpt lon="0" lat="0"/><trk/><rte><rtept lon="1" lat="2"/></rte></gpx><gpx><rte><rtept lon="3" lat="4"/></rte></gpx>`, "1:1,2 2:3,4"},
	})
	whole := packed(t, "x,y\n"+strings.Repeat("1,2\n", 999))
	checkRefused(t, scenefile.ReadScene, []refused{
		{"gzip cut short", "", whole[:len(whole)-5], invalid, 0, "damaged or cut short"},
		{"broken line", "", "{\"x\":1,\"y\":2}\n{\"x\":1,", invalid, 2, "one JSON object"},
		{"array with a bad item", "", "[{\"x\":1,\n\"y\":2},\n\n7]", invalid, 4, "one JSON object"},
		{"array cut short", "", "[{\"x\":1,\"y\":2},\n{\"x\":1,\"y\":2}", invalid, 2, "not valid JSON"},
		{"two arrays", "", "[{\"x\":1,\"y\":2}]\n[{\"x\":3,\"y\":4}]", invalid, 2, "follows the end"},
		{"comment above JSON", "", "// exported\n[\n {\n  \"x\": 1\n }\n]", invalid, 1, "above the JSON"},
		{"Markdown around JSON", "", "```json\n{\"x\":1,\"y\":2}\n```", invalid, 1, "above the JSON"},
		{"WKT all blank", "", "id,wkt\na,\nb,POINT EMPTY", invalid, 1, "no row has a geometry"},
		{"long line", "", "{\"x\":1,\"y\":2}\n{\"n\":\"" + strings.Repeat("a", 1<<20) + "\"}", limit, 2, "1 MiB"},
		{"missing member", "", "{\"x\":1,\"y\":2}\n{\"x\":1,\"y\":null}", invalid, 2, `"y" is missing`},
		{"WKT with Z", "", "id,wkt\na,POINT Z (1 2 3)", invalid, 2, "in 2D"},
		{"WKT with three numbers", "", "id,wkt\na,POINT (1 2 3)", invalid, 2, "two finite numbers"},
		{"WKT with NaN", "", "id,wkt\na,POINT (1 NaN)", invalid, 2, "two finite numbers"},
		{"WKB", "", "id,geom\na,0101000020E610", invalid, 2, "is not WKT"},
		{"nested WKT", "", "id;wkt\na;" + strings.Repeat("GEOMETRYCOLLECTION(", 9), limit, 2, "8 collections"},
		{"GPX cut short", "", "<gpx>\n<trk>", invalid, 2, "not valid GPX"},
		{"GPX without a latitude", "", "<gpx>\n<wpt lon=\"1\"/></gpx>", invalid, 2, `"lat"`},
		{"empty GPX", "", "<gpx/>", invalid, 0, "no track points"},
	})
}

func TestTimes(t *testing.T) {
	const want = "2021-04-03T15:04:05Z"
	for times, first := range map[string]string{
		want: want, "2021-04-03 15:04:05": want, "2021-04-03 17:04:05+02": want, "2021-04-03T10:04:05 -0500": want, "2021/04/03 15:04:05 UTC": want,
		"20210403T150405Z": want, "3 Apr 2021 15:04:05": want, "20210403150405": want, "1617462245": want, "1617462245000": want, "1.617462245e18": want,
		"03.04.2021 15:04:05|13.04.2021 00:00": want, "4/3/21 3:04:05 pm|4/13/21": want,
		"202104031504": "2021-04-03T15:04:00Z", "0|44289": "1970-01-01T00:00:00Z",
		"2021-04-03": "2021-04-03T00:00:00Z", "04/04/2021": "2021-04-04T00:00:00Z",
		"1617462245.25": "2021-04-03T15:04:05.250Z", "2021-04-03 15:04:05,25": "2021-04-03T15:04:05.250Z",
	} {
		content := "Time;x;y\n" + strings.ReplaceAll(times, "|", ";0;0\n") + ";0;0\n"
		trace, err := scenefile.ReadTrace(save(t, content), scenefile.Options{Columns: "id=-"})
		if err != nil {
			t.Errorf("%s: %v", times, err)
		} else if got := trace.Label(trace.Rows[0].Tick); got != first {
			t.Errorf("%s starts at %s, want %s", times, got, first)
		}
	}
	const top = "id,time,x,y\n"
	checkRefused(t, scenefile.ReadTrace, []refused{
		{"both orders", "", top + "a,13/04/2021,0,0\na,04/13/2021,0,0", invalid, 3, "the day first"},
		{"no date", "", top + "a,15:04:05,0,0", invalid, 2, "not a date and time"},
		{"no such day", "", top + "a,2021-02-30,0,0", invalid, 2, "not a date and time"},
		{"too early", "", top + "a,1969-12-31,0,0", invalid, 2, "before 1970"},
		{"too late", "", top + "a,1e300,0,0", invalid, 2, "not a date and time"},
		{"days or seconds", "", top + "a,44289.5,0,0\na,44290,0,0", ambiguous, 2, "date=serial or date=unix"},
		{"no serial date", "date=serial", top + "a,1617462245,0,0", invalid, 2, "not a spreadsheet's date"},
		{"two columns", "", "id,time,timestamp,x,y\na,1,1,0,0", ambiguous, 1, "time=2 or time=3"},
	})
}

func TestSpreadsheetDates(t *testing.T) {
	for _, c := range [][3]string{
		{"serial", "44289", "2021-04-03T00:00:00Z"},
		{"serial", "44289,62784", "2021-04-03T15:04:05Z"},
		{"serial", "44289.6278356481", "2021-04-03T15:04:05Z"},
		{"serial", "44289.6278385417", "2021-04-03T15:04:05.250Z"},
		{"serial", "44289.0000625|44289.0000636574", "2021-04-03T00:00:05.400Z"},
		{"unix", "44289", "1970-01-01T12:18:09Z"},
	} {
		o := scenefile.Options{Columns: "date=" + c[0], Warn: func(w string) { t.Error(w) }}
		trace, err := scenefile.ReadTrace(save(t, "id;time;x;y\na;"+strings.ReplaceAll(c[1], "|", ";0;0\na;")+";0;0\n"), o)
		if err != nil {
			t.Errorf("%s: %v", c, err)
		} else if got := trace.Label(trace.Rows[0].Tick); got != c[2] {
			t.Errorf("%s: got %s", c, got)
		}
	}
}
