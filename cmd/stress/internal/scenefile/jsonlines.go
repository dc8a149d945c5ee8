package scenefile

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// isJSONLines reports whether JSON starts with a line that is an object, and no GeoJSON.
func isJSONLines(text string) bool {
	line, _, _ := strings.Cut(strings.TrimLeft(text, jsonSpace+recordSeparator), "\n")
	var m members
	if len(line) > maxRowBytes || json.Unmarshal([]byte(line), &m) != nil {
		return false
	}
	for name, value := range m {
		switch strings.ToLower(name) {
		case "features", "geometry", "geometries", "coordinates":
			if value[0] != '"' { // text may be WKT
				return false
			}
		case "type":
			if slices.Contains([]string{"feature", "featurecollection", "topology"}, strings.ToLower(scalar(value))) {
				return false
			}
		}
	}
	return true
}

// readJSONLines reads one flat object from each line, as a table whose columns are the
// members of the first, in the order of their names.
func (s *source) readJSONLines(use purpose, emit func(*record) error) error {
	if err := checkLines(s.text); err != nil {
		return err
	}
	var rows *rowReader
	var cells []string
	line := 0
	for text := range strings.Lines(s.text) {
		if line++; len(text) > maxRowBytes {
			return atLine(line, pastLimit("the row is longer than the limit of %d MiB", maxRowBytes>>20))
		}
		if text = strings.Trim(text, jsonSpace+recordSeparator); text == "" {
			continue
		}
		var m members
		err := json.Unmarshal([]byte(text), &m)
		if err != nil || m == nil {
			return atLine(line, invalid("%s is not one JSON object on a line of its own", quote(text)))
		}
		if rows == nil {
			if rows, err = s.namedRows(slices.Sorted(maps.Keys(m)), line, use, emit); err != nil {
				return err
			}
		}
		cells = cells[:0]
		for i, name := range rows.names {
			if cells = append(cells, ""); !slices.Contains(rows.cols[:], i) {
				continue
			}
			if cells[i] = scalar(m[name]); cells[i] == "" && i != rows.cols[roleWKT] {
				return atLine(line, invalid("the member %s is missing, or holds no number or text", quote(name)))
			}
		}
		if err := rows.read(line, cells); err != nil {
			return atLine(line, err)
		}
	}
	return rows.end()
}
