package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// These files are not UTF-8, so no script can hold them.
func TestEncodings(t *testing.T) {
	t.Chdir(t.TempDir())
	const tokyo, moscow = "\x93\x8C\x8B\x9E", "\xCC\xEE\xF1\xEA\xE2\xE0"
	for name, content := range map[string]string{
		"sjis.csv":     "id,tick,x,y\n" + tokyo + ",0,1,1\n",
		"cp1251.csv":   "id,minx,miny,maxx,maxy\n" + moscow + ",0,0,2,2\n",
		"header.csv":   tokyo + ",y\n1,1\n",
		"sjis.geojson": `{"type":"Point","coordinates":[1,1],"id":"` + "\x95\x5C" + `"}`, // ends in the byte of a backslash
		"bom.csv":      "\uFEFFid,x,y\né,1,1\n",
		"unused.csv":   "id,x,y\n\x81,1,1\n\x8D,1,1\n", // bytes that Windows-1252 lacks
	} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		command        string
		status         int
		stdout, stderr string // parts of each; no stderr means silence
	}{
		{"query sjis.csv --nearest 0,0", 0, "count: 1", "sjis.csv: line 2: the text is not UTF-8"},
		{"query cp1251.csv --nearest 0,0", 0, "count: 1", "--encoding"},
		{"query unused.csv --box 0,0,1,1", 0, "count: 2", "--encoding"},
		{"query sjis.csv --nearest 0,0 --encoding Shift_JIS", 0, "東京", ""},
		{"query cp1251.csv --nearest 0,0 --encoding windows-1251", 0, "Москва", ""},
		{"query header.csv --pairs --columns x=東京", 2, "", "--encoding"},
		{"query header.csv --pairs --columns x=東京 --encoding sjis", 0, "count: 0", ""},
		{"query sjis.geojson --nearest 0,0", 2, "", "--encoding"},
		{"query sjis.geojson --box 0,0,9,9 --encoding sjis", 0, "表", ""},
		{"query bom.csv --nearest 0,0 --encoding sjis", 0, "é", ""},
		{"query cp1251.csv --pairs --encoding utf-8", 0, "count: 0", "could not be decoded"},
		{"query sjis.csv --pairs --encoding klingon", 2, "", `"klingon" is no known encoding`},
		{"replay sjis.csv --regions sjis.geojson --encoding sjis --region-columns radius=-", 0, "0,表,東京,enter", ""},
		{"replay sjis.csv --regions cp1251.csv", 0, "enter", "--region-encoding"},
		{"replay sjis.csv --regions cp1251.csv --encoding sjis --region-encoding cp1251", 0, "0,Москва,東京,enter", ""},
		{"run --scene header.csv --columns x=東京 --encoding sjis --ticks 1 --json", 0, `"entities": 1`, ""},
		{"run --encoding sjis", 2, "", "only to a scene from a file"},
	} {
		status, stdout, stderr := call(t, new(cli), strings.Fields(c.command)...)
		if status != c.status || !strings.Contains(stdout, c.stdout) || !strings.Contains(stderr, c.stderr) || c.stderr == "" && stderr != "" {
			t.Errorf("%s: status %d\n%s%s", c.command, status, stdout, stderr)
		}
	}
}

func TestRealFiles(t *testing.T) {
	dir := os.Getenv("VICINITY_DATA")
	if dir == "" {
		t.Skip("VICINITY_DATA is not set")
	}
	for command, want := range map[string]map[string]string{
		"query geonames_zipcodes.csv --box=-inf,-inf,inf,inf":    {"count": "42049"},
		"query geonames_zipcodes.csv --pairs":                    {"count": "263769"},
		"query ne_50m_urban_areas.geojson --box=-180,-90,180,90": {"count": "2143"},
		"query ne_50m_urban_areas.geojson --pairs":               {"count": "209"},
		"query ne_110m_countries.geojson --box=-180,-90,180,90":  {"count": "177"},
		"query ne_110m_countries.geojson --pairs":                {"count": "490"},
		"query usgs_earthquakes.geojson --box=-180,-90,180,90":   {"count": "1707"},
		"query us_counties.geojson --box=-180,-90,180,90 --geo":  {"count": "3231"},

		"query geonames_zipcodes.csv --geo --circle=-149.9,61.2,1813":                            {"ids": `["41783","41793","41848"]`},
		"query ne_110m_countries.geojson --exact --columns=id=admin --box=2.35,48.85,2.35,48.85": {"ids": `["France"]`},

		"replay pedestrians_corridor.txt --region=-100,-1000,100,1000":     {"enters": "480", "leaves": "480"},
		"replay pedestrians_corridor.txt --region=-1,-1000,1,1000":         {"entered": "253"},
		"replay pedestrians_corridor.txt --region=-1,-1000,1,1000 --swept": {"entered": "480"},
	} {
		args := append(strings.Fields(command), "--json")
		args[1] = filepath.Join(dir, args[1])
		_, stdout, stderr := call(t, new(cli), args...)
		var out map[string]json.RawMessage
		err := json.Unmarshal([]byte(stdout), &out)
		for key, value := range want {
			if got := strings.Join(strings.Fields(string(out[key])), ""); got != value {
				t.Errorf("%s: %s is %s, want %s; %v %s", command, key, got, value, err, stderr)
			}
		}
	}
}

// Exit status 0 says that the events were those of the peer.
func TestBordersOfRealCounties(t *testing.T) {
	dir := os.Getenv("VICINITY_DATA")
	if dir == "" {
		t.Skip("VICINITY_DATA is not set")
	}
	args := strings.Fields("compare --case borders,borders-sparse --entities 20000 --age 2 --time 20ms --regions")
	status, stdout, stderr := call(t, new(cli), append(args, filepath.Join(dir, "us_counties.geojson"))...)
	if status != 0 || strings.Count(stdout, "rtree of rings") != 2 {
		t.Errorf("status %d\n%s%s", status, stdout, stderr)
	}
}
