package scenefile

import (
	"path/filepath"
	"strconv"
	"strings"

	"github.com/vicinity/vicinity/geom"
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
	box      geom.Box
	is3D     bool
	round    bool // a circle or sphere of radius around box.Min
	radius   float64
	polygons []polygon // kept for regions only
}

// A source is a file's text with the user's choices.
type source struct {
	text    string
	json    bool
	choices choices
	doubts  doubts
}

// read opens a file and builds a result from it.
func read[T any](path string, o Options, build func(*source) (T, error)) (T, error) {
	var none T
	ch, err := o.parse()
	if err != nil {
		return none, inFile(path, err)
	}
	text, err := loadText(path)
	if err != nil {
		return none, inFile(path, err)
	}
	s := &source{text: text, json: isJSON(path, text), choices: ch}
	result, err := build(s)
	if err != nil {
		return none, inFile(path, err)
	}
	if s.doubts.count > 0 && o.Warn != nil {
		o.Warn(path + ": " + s.doubts.String())
	}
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
		return emit(rec)
	}
	if s.json {
		return readGeoJSON(s.text, &s.choices, use, checked)
	}
	return readTable(s.text, &s.choices, use, &s.doubts, checked)
}

// eachNamed is each for files in which every record needs an ID of its own.
// The IDs that emit sees do not keep the file's text alive.
func (s *source) eachNamed(use purpose, emit func(*record) error) error {
	lines := map[string]int{}
	n := 0
	return s.each(use, func(rec *record) error {
		n++
		numbered := rec.id == ""
		if numbered {
			rec.id = strconv.Itoa(n)
		} else {
			rec.id = strings.Clone(rec.id)
		}
		if numbered && !s.json { // a table numbers all its rows or none
			return emit(rec)
		}
		if first, taken := lines[rec.id]; taken {
			return invalid("duplicate ID %s, first used on line %d; choose other IDs with --columns id=NAME, or number the entries with --columns id=-", quote(rec.id), first)
		}
		lines[rec.id] = rec.line
		return emit(rec)
	})
}
