package scenefile_test

import (
	"encoding/binary"
	"encoding/csv"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/vicinity/vicinity/cmd/stress/internal/scenefile"
	"github.com/vicinity/vicinity/geom"
)

func inUTF16(order binary.AppendByteOrder, s string) string {
	var b []byte
	for _, u := range utf16.Encode([]rune(s)) {
		b = order.AppendUint16(b, u)
	}
	return string(b)
}

func inUTF32(s string) string {
	var b []byte
	for _, r := range s {
		b = binary.LittleEndian.AppendUint32(b, uint32(r))
	}
	return string(b)
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const rows = "007,1.5,-2\né,3,4.25\n"
	const clean, spaced = "id,x,y\n" + rows, "007 1.5 -2\né 3 4.25\n"
	var cases []accepted
	for name, content := range map[string]string{
		"clean":               clean,
		"BOM":                 "\uFEFF" + clean,
		"UTF-16":              inUTF16(binary.LittleEndian, "\uFEFF"+clean),
		"UTF-16 big-endian":   inUTF16(binary.BigEndian, "\uFEFF"+clean),
		"UTF-16 without BOM":  inUTF16(binary.LittleEndian, clean),
		"UTF-32":              inUTF32("\uFEFF" + clean),
		"Windows-1252":        strings.ReplaceAll(clean, "é", "\xE9"),
		"CRLF":                strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                  strings.ReplaceAll(clean, "\n", "\r"),
		"no last line end":    strings.TrimSpace(clean),
		"tabs":                strings.ReplaceAll(clean, ",", "\t"),
		"decimal commas":      "sep=;\nid;x;y\n007;1,5;-2\né;3;4,25\n",
		"quoted commas":       "id,x,y\n007,\"1,5\",-2\né,3,\"4,25\"\n",
		"spaces":              "  id   x\ty \n" + spaced,
		"spaces and commas":   "id x y\n007 1,5 -2\né 3 4,25\n",
		"spaced units":        "id x [m] y [m]\n" + spaced,
		"padded quotes":       "\"id\" , \"x\" , \"y\"\n \"007\" , \"1.5\", -2\né , 3 , 4.25\n",
		"case and units":      "ID,X/cm,y (cm)\n" + rows,
		"unit suffix":         "Id,pos_x_m,Position Y in m\n" + rows,
		"row of units":        "id,x,y\n-,m,m\n" + rows,
		"latitude first":      "Latitude,note,id,LNG\n-2,\"a,\"\"b\"\"\nc\",007,1.5\n4.25,5\" nail,é,3\n",
		"comment header":      "# x y positions\n# id x y\n# z: not measured\n" + spaced,
		"tight comment":       "#id,x,y\n" + rows,
		"comment, tab rows":   "# id, x, y\n" + strings.ReplaceAll(spaced, " ", "\t"),
		"labelled comment":    "% columns: id x y\n" + spaced,
		"title":               "Survey \"of x and y,,\nExported,2024,\n\n" + clean,
		"title like a header": "Positions,x,y\n" + clean,
		"comments among rows": "id,x,y\n# x, y\n007,1.5,-2\n# 5,6,7\n#it's \"late\né,3,4.25\n",
		"blank rows":          "\n,,\nid,x,y\n\n007,1.5,-2\n\"\",\"\",\"\"\n \t\né,3,4.25\n,,\n",
		"joined files":        "id,x,y\n007,1.5,-2\n\uFEFFid,x,y\né,3,4.25\n",
		"ragged ends":         "id,x,y,note\n007,1.5,-2\né,3,4.25,,,\n",
		"Markdown":            "| id | x | y |\n|---|---|---|\n| 007 | 1.5 | -2 |\n| é | 3 | 4.25 |\n",
		"fenced":              "```csv\n" + clean + "```\n",
		"typography":          "id,x,y\n007,+15E-1,−2°\né,３,4.25\n",
		"accounting":          "id,x,y\n007,1.50,(2)\né,3.,4.25\n",
	} {
		cases = append(cases, accepted{name, "", content, "007:1.5,-2 é:3,4.25"})
	}
	checkAccepted(t, cases)
}

func TestColumns(t *testing.T) {
	checkAccepted(t, []accepted{
		{"rows are numbered", "", "zip,y,x\n\n9,1,2\n\n8,3,4\n", "1:2,1 2:4,3"},
		{"z", "", "z,x,y\n3,1,2\n", "1:1,2,3"},
		{"boxes", "", "Max Y,xmin,min_y,MAXX\n4,1,2,3\n", "1:1,2..3,4"},
		{"3D boxes", "", "minx,miny,maxx,maxy,minz,maxz\n1,2,3,4,5,6\n", "1:1,2,5..3,4,6"},
		{"compass", "", "west,south,east,north\n1,2,3,4\n", "1:1,2..3,4"},
		{"IDs with a hash", "", "id,x,y\n#1,1,2\nb,3,4\n#3,5,6\n", "#1:1,2 b:3,4 #3:5,6"},
		{"hash as a name", "", "#,x,y\n7,1,2\n", "1:1,2"},
		{"commented number", "", "x,y\n#1,2\n3,4\n", "1:3,4"},
		{"Total as a name", "", "id,x,y\na,1,2\nb,3,4\nTotal,9,9\n", "a:1,2 b:3,4 Total:9,9"},
		{"far away", "", "x,y\n1e23,-1e300\n", "1:1e+23,-1e+300"},
		{"by name", "x=e, y=N ,id=name", "Title\nname;E (m);n\na;1;2\n", "a:1,2"},
		{"name with a comma", `"x=e, m",y=n`, "\"e, m\",n\n1,2\n", "1:1,2"},
		{"swapped", "x=y,y=x", "x,y\n1,2\n", "1:2,1"},
		{"one of two", "x=lon,y=lat", "x,y,lon,lat\n1,2,3,4\n", "1:3,4"},
		{"box over point", "minx=3", "x,y,minx,miny,maxx,maxy\n0,0,1,2,3,4\n", "1:1,2..3,4"},
		{"turned off", "id=-,z=-", "id,x,y,z\na,1,2,\na,3,4,\n", "1:1,2 2:3,4"},
		{"by number", "x=3,y=2", "a 1 2\nb 3 4\n", "1:2,1 2:4,3"},
		{"by number under a header", "x=3,y=2", "# id p q\na 1 2\n", "a:2,1"},
		{"picked", "lon,lat", "id,x,y,lat,lon\na,0,0,1,2\n", "a:2,1"},
		{"picked as x and y", "q,p", "p,q\n1,2\n", "1:2,1"},
		{"in order", "id,-,y,x", "Title\n# note\na,?,1,2\n", "a:2,1"},
		{"in order over a header", "id,x,y", "p;q;r\na;1,5;2\n", "a:1.5,2"},
		{"spaces and decimal commas", "x=1,y=2", "1,5 200,5\n", "1:1.5,200.5"},
	})
}

func TestThousandsAndDecimals(t *testing.T) {
	checkAccepted(t, []accepted{
		{"semicolons imply commas", "", "x;y\n1,234;5\n", "1:1.234,5"},
		{"points by default", "", "x;y\n1.234;5\n", "1:1.234,5"},
		{"a later row tells", "", "x\ty\n1,234\t5\n0,5\t1\n", "1:1.234,5 2:0.5,1"},
		{"grouped by commas", "", "x,y\n\"1,234\",\"2,345.5\"\n", "1:1234,2345.5"},
		{"grouped by points", "", "x;y\n1.234;2.345,5\n", "1:1234,2345.5"},
		{"grouped by spaces", "", "x;y\n1\u202F234,5;2'345\n", "1:1234.5,2345"},
		{"told point", "decimal=point", "x;y\n1,234;5\n", "1:1234,5"},
		{"told comma", "decimal=comma", "x\ty\n1,234\t5.678\n", "1:1.234,5678"},
	})
	checkRefused(t, scenefile.ReadScene, []refused{
		{"nothing tells", "", "x\ty\n1,234\t5\n", ambiguous, 2, "decimal=comma"},
		{"point among commas", "", "x;y\n1,5;2\n1.234;5\n", ambiguous, 3, `"1.234"`},
		{"comma among points", "", "x;y\n1.5;2\n1,234;5\n", ambiguous, 3, `"1,234"`},
		{"against the option", "decimal=comma", "x;y\n1.5;2\n", invalid, 2, "decimal mark"},
		{"unquoted commas", "", "x,y\n1,5,2,5\n", invalid, 2, "expected 2 cells, found 4"},
	})
}

func TestBrokenTables(t *testing.T) {
	cases := []refused{
		{"empty", "", " \n\n", invalid, 0, "empty"},
		{"header alone", "", "x,y\n", invalid, 1, "no rows"},
		{"no header", "", "1,2\n3,4\n", ambiguous, 1, "--columns"},
		{"unknown names", "", "Title\np,q\n1,2\n", ambiguous, 2, `"p", "q"`},
		{"no y", "", "id,x,w\n1,2,3\n", invalid, 1, "no y column"},
		{"half a height", "", "minx,miny,maxx,maxy,minz\n1,2,3,4,5\n", invalid, 1, "no maxz column"},
		{"two x", "", "x,y,lon,lat\n1,2,3,4\n", ambiguous, 1, "x=1 or x=3"},
		{"point and box", "", "x,y,minx,miny,maxx,maxy\n0,0,1,2,3,4\n", ambiguous, 1, "both a point and a box"},
		{"mixed units", "", "x/cm,y/m\n1,2\n", ambiguous, 1, "different units"},
		{"row above the header", "", "1,2\nx,y\n3,4\n", ambiguous, 1, "header is below"},
		{"bad first row, header again", "", "x,y\n1,?\nx,y\n3,4\n", invalid, 2, `"?"`},
		{"short row", "", "x,y\n1,2\n3\n", invalid, 3, "found 1"},
		{"cell lost among spaces", "", "x y t\n1 2 3\n4 5\n", invalid, 3, "found 2"},
		{"lines as an editor counts", "", "T\r\n\r\nx,y,n\r\n1,2,\"a\r\nb\"\r\n3,?,c\r\n", invalid, 6, `column 2 ("y")`},
		{"open quote", "", "x,y,n\n1,2,\"a\n3,4,b\n", invalid, 2, "never closed"},
		{"ditto marks", "", "x,y,n\n1,2,\"\n3,4,\"\n", ambiguous, 2, "line 3"},
		{"text after a quote", "", "x,y,n\n1,2,\"a\"b\n", invalid, 2, "closing quote"},
		{"duplicate ID", "", "id,x,y\na,1,2\na,3,4\n", invalid, 3, "line 2"},
		{"empty ID", "", "id,x,y\n,1,2\n", invalid, 2, "ID is empty"},
		{"broken row with a hash", "", "id,x,y\na,1,2\n#7,,\n", invalid, 3, "empty"},
		{"open quote after a hash", "", "id,x,y\na,1,2\n#7,\"3,4\n", invalid, 3, "never closed"},
		{"sums", "", "id,x,y\na,1,2\nb,3,4\nTotal,4,6\n", ambiguous, 4, "sums up"},
		{"wrapped longitude", "", "west,south,east,north\n167,0,-66.9,1\n", invalid, 2, "split"},
		{"zero byte", "", "x,y\n1,2\n3,\x004\n", invalid, 3, "zero byte"},
		{"workbook", "", "PK\x03\x04", invalid, 0, "as CSV"},
		{"gzip", "", "\x1F\x8B\x08", invalid, 0, "gzip"},
		{"XML", "", "<?xml version=\"1.0\"?>\n<kml/>", invalid, 1, "XML"},
		{"unknown role", "colour=a", "x,y\n1,2\n", invalid, 0, "ROLE=COLUMN"},
		{"role twice", "x=a,x=b", "x,y\n1,2\n", invalid, 0, "twice"},
		{"two forms", "x=a,y", "x,y\n1,2\n", invalid, 0, "two forms"},
		{"no such column", "id=name", "x,y\n1,2\n", invalid, 1, "no such column"},
		{"too few names", "x,y", "7,1,2\n", invalid, 1, "this row has 3"},
		{"order against the header", "lon,lat", "lat,lon\n1,2\n", ambiguous, 2, "header above"},
		{"bad first row, no header", "x,y", "1,?\n3,4\n", invalid, 1, `"?"`},
	}
	for _, v := range []string{"NaN", "inf", "-Infinity", "1e999", "0x10", "1_0", "1.2.3", "1 2", "--1", "1e", "n/a", "#N/A", "#REF!", "#####", "-", "---", "12 N"} {
		cases = append(cases, refused{"both cells " + v, "", "x,y\n1,2\n" + v + "," + v + "\n5,6\n", invalid, 3, strconv.Quote(v)})
	}
	checkRefused(t, scenefile.ReadScene, cases)
}

func TestLimits(t *testing.T) {
	checkRefused(t, scenefile.ReadScene, []refused{
		{"lines", "", "x,y\n1,2" + strings.Repeat("\n", 20_000_001), limit, 0, "20000000"},
		{"row", "", "x,y,n\n1,2,a\n3,4," + strings.Repeat("a", 1<<20), limit, 3, "1 MiB"},
		{"open quote", "", "x,y,n\n1,2,a\n3,4,\"" + strings.Repeat("aaaaaaa\n", 1<<17), limit, 3, "1 MiB"},
		{"columns", "", "x,y\n1,2\n3,4" + strings.Repeat(",", 16_383), limit, 3, "16384"},
		{"header's columns", "", "x,y" + strings.Repeat(",n", 16_383) + "\n1,2\n", limit, 1, "16384"},
		{"title", "", strings.Repeat("title\n", 251) + "x,y\n1,2\n", invalid, 1, "first 250 lines"},
		{"would-be headers", "", strings.Repeat("#x,y"+strings.Repeat(",a b", 16_000)+"\n", 20), limit, anyLine, "too much text"},
		{"ID", "", "id,x,y\n" + strings.Repeat("a", 1025) + ",1,2\n", limit, 2, "1024"},
		{"nesting", "", "{\"a\":\n" + strings.Repeat("[", 64), limit, 2, "64 levels"},
	})
	checkAccepted(t, []accepted{
		{"widest row", "", "x,y\n3,4" + strings.Repeat(",", 16_382), "1:3,4"},
		{"longest title", "", strings.Repeat("title\n", 248) + "x,y\n1,2\n", "1:1,2"},
	})
	path := save(t, "x,y\n")
	if err := os.Truncate(path, 1<<30+1); err != nil {
		t.Skip("cannot make a sparse file:", err)
	}
	if _, err := scenefile.ReadScene(path, scenefile.Options{}); !errors.Is(err, limit) {
		t.Errorf("a file past 1 GiB: %v", err)
	}
}

func TestNotAFile(t *testing.T) {
	dir := t.TempDir()
	if _, err := scenefile.ReadScene(dir, scenefile.Options{}); !errors.Is(err, invalid) {
		t.Errorf("a folder: %v", err)
	}
	if _, err := scenefile.ReadScene(filepath.Join(dir, "none"), scenefile.Options{}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
}

// Whatever encoding/csv writes must come back exactly, in any mix of habits.
func TestTablesRoundTrip(t *testing.T) {
	path := save(t, "")
	rapid.Check(t, func(t *rapid.T) {
		ids := rapid.SliceOfNDistinct(rapid.StringMatching(`[a-z0-9é"=,;|][a-z0-9é"#,;| \t]{0,6}[a-z0-9"]`), 1, 8, rapid.ID).Draw(t, "ids")
		order := rapid.Permutation([]int{0, 1, 2, 3}).Draw(t, "order")
		var text strings.Builder
		text.WriteString(rapid.SampledFrom([]string{"", "\uFEFF", "Map of x, y\n\n", "# x y\n"}).Draw(t, "top"))
		w := csv.NewWriter(&text)
		w.Comma, w.UseCRLF = rapid.SampledFrom([]rune(",;\t|")).Draw(t, "separator"), rapid.Bool().Draw(t, "crlf")
		write := func(cells ...string) {
			if err := w.Write([]string{cells[order[0]], cells[order[1]], cells[order[2]], cells[order[3]]}); err != nil {
				t.Fatal(err)
			}
		}
		mark := "."
		if w.Comma == ';' && rapid.Bool().Draw(t, "decimal comma") {
			mark = ","
		}
		spell := func(v float64) string { return strings.Replace(strconv.FormatFloat(v, 'g', -1, 64), ".", mark, 1) }
		write("id", "x", "y", "note")
		var boxes []geom.Box
		for _, id := range ids {
			p := geom.Vec{X: rapid.Float64().Draw(t, "x"), Y: float64(rapid.IntRange(-9999, 9999).Draw(t, "y")) / 1000}
			boxes = append(boxes, geom.Point(p))
			write(id, spell(p.X), spell(p.Y), rapid.StringMatching(`[a-z",; \n]{0,8}`).Draw(t, "note"))
		}
		w.Flush()
		if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
			t.Fatal(err)
		}
		s, err := scenefile.ReadScene(path, scenefile.Options{})
		if err != nil || !slices.Equal(s.IDs, ids) || !slices.Equal(s.Boxes, boxes) {
			t.Fatalf("%q\ngave %v, %v", text.String(), s, err)
		}
	})
}

// Split at spaces, a name of two words makes up for a cell that is empty or left out.
func TestSpacesInACellDoNotShiftTheColumns(t *testing.T) {
	for _, header := range []string{"id\tx\ty\tnote\n", "# id x y note\n"} {
		for _, row := range []string{"Pier 39\t3\t4\t\n", "Pier 39\t3\t4\n"} {
			s, err := scenefile.ReadScene(save(t, header+row), scenefile.Options{})
			if err != nil || s.IDs[0] != "Pier 39" || s.Boxes[0] != geom.Rect(3, 4, 3, 4) {
				t.Errorf("%q gave %v, %v", header+row, s, err)
			}
		}
		if s, err := scenefile.ReadScene(save(t, header+"Pier 39\t\t4\tshut\n"), scenefile.Options{}); !errors.Is(err, scenefile.ErrInvalid) {
			t.Errorf("under %q, an empty x gave %v, %v", header, s, err)
		}
	}
	if s, err := scenefile.ReadScene(save(t, "Pier 39\t\t4\tshut\nb\t1\t2\topen\n"), scenefile.Options{Columns: "id,x,y,-"}); err == nil {
		t.Errorf("with no header, an empty x gave %v", s)
	}
}
