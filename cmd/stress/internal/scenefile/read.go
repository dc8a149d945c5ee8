package scenefile

import (
	"math"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/geom/geojson"
)

// purpose decides which columns matter.
type purpose int

const (
	forScene purpose = iota
	forRegions
	forTrace
)

// A record is one row or feature. Readers reuse it between calls.
type record struct {
	line     int
	id       string // "" if the file gives none; may point into the file's text
	tick     uint64
	timed    bool // tick is milliseconds since 1970
	box      geom.Box
	is3D     bool
	radius   *radius          // for regions only, and nil if the file gives none
	geometry geojson.Geometry // empty for a table without WKT
	number   int              // of the row or feature, from 1
}

// A source is a file's text with the user's choices.
type source struct {
	text     string
	format   format
	choices  choices
	warnings warnings
	clock    clock
	degrees  bool // its names, or in GeoJSON its numbers, are those of longitude and latitude
}

type format int

const (
	table format = iota
	geoJSON
	jsonLines
	gpx
)

func formatOf(path, text string) format {
	switch {
	case isGPX(text):
		return gpx
	case !isJSON(strings.TrimSuffix(path, ".gz"), text):
		return table
	case isJSONLines(text):
		return jsonLines
	}
	return geoJSON
}

// read opens a file and builds a result from it.
func read[T any](path string, o Options, build func(*source) (T, error)) (T, error) {
	var none T
	ch, err := o.parse()
	if err != nil {
		return none, inFile(path, err)
	}
	s := &source{choices: ch}
	s.text, err = loadText(path, ch.encoding, &s.warnings)
	if err != nil {
		return none, inFile(path, err)
	}
	// Said at once, since the wrong encoding may be why the file is refused.
	s.warnings.flush(path, o.Warn)
	s.format = formatOf(path, s.text)
	result, err := build(s)
	if err != nil {
		return none, inFile(path, err)
	}
	if s.degrees && o.Distance != "" && !o.Geo {
		s.warnings.add(distanceInDegrees, 1, o.Distance)
	}
	s.warnings.flush(path, o.Warn)
	return result, nil
}

// isJSON goes by content first, since names like .txt say little. A title in
// brackets is not JSON.
func isJSON(path, text string) bool {
	text = strings.TrimLeft(text, jsonSpace+recordSeparator)
	if strings.HasPrefix(strings.TrimLeft(text, jsonSpace+"["), "{") || strings.HasPrefix(text, "[[") {
		return true
	}
	ext := strings.ToLower(filepath.Ext(path))
	return (ext == ".json" || ext == ".geojson") && (startsWithAny(text, "[") || strings.Contains(text, `"type"`))
}

// each passes every row or feature to emit, or fails.
func (s *source) each(use purpose, emit func(*record) error) error {
	checked := func(rec *record) error {
		if len(rec.id) > maxIDBytes {
			return pastLimit("the ID %s is longer than the limit of %d bytes", quote(rec.id), maxIDBytes)
		}
		if s.choices.geo {
			if err := rec.onEarth(use); err != nil {
				return err
			}
		} else if from, to, ok := rec.longEdge(); ok && min(math.Abs(from), math.Abs(to)) >= nearAntimeridian && inDegrees(rec.box) {
			s.warnings.add(uncutFeature, rec.line, rec.number, from, to)
		}
		return emit(rec)
	}
	readers := [...]func(purpose, func(*record) error) error{table: s.readTable, geoJSON: s.readGeoJSON, jsonLines: s.readJSONLines, gpx: s.readGPX}
	return readers[s.format](use, checked)
}

// eachNamed is each for files in which every record needs an ID of its own. It
// returns the IDs, which do not keep the file's text alive.
func (s *source) eachNamed(use purpose, emit func(*record) error) ([]string, error) {
	var ids []string
	var numbered []int // the features that have no ID, as places in ids
	lines := map[string]int{}
	err := s.each(use, func(rec *record) error {
		id := strings.Clone(rec.id)
		switch first, taken := lines[id]; {
		case taken:
			return invalid("duplicate ID %s, first used on line %d; choose other IDs with --columns id=NAME, or number the entries with --columns id=-", quote(id), first)
		case id != "":
			lines[id] = rec.line
		default:
			if id = strconv.Itoa(rec.number); s.format == geoJSON { // a table numbers all its rows or none
				numbered = append(numbered, len(ids))
			}
		}
		ids = append(ids, id)
		return emit(rec)
	})
	// An ID that the file gives, earlier or later, goes before a number.
	for _, i := range numbered {
		for lines[ids[i]] != 0 {
			ids[i] = "#" + ids[i]
		}
	}
	return ids, err
}
