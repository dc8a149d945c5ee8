package scenefile

import (
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"
)

// isJSONLines reports whether JSON starts with an object that is no GeoJSON, on a line of
// its own or in an array.
func isJSONLines(text string) bool {
	text = strings.TrimLeft(text, jsonSpace+recordSeparator)
	first, inArray := strings.CutPrefix(text, "[")
	if !inArray {
		first, _, _ = strings.Cut(text, "\n")
	}
	var m members
	if json.NewDecoder(io.LimitReader(strings.NewReader(first), maxRowBytes)).Decode(&m) != nil {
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

// readJSONLines reads one flat object from each line, or each item of an array, as a table
// whose columns are the members of the first, in the order of their names.
func (s *source) readJSONLines(use purpose, emit func(*record) error) error {
	each := eachLine
	if strings.HasPrefix(strings.TrimLeft(s.text, jsonSpace+recordSeparator), "[") {
		each = eachItem
	}
	var rows *rowReader
	var cells []string
	met := map[string]bool{} // the names of members
	err := each(s.text, func(line int, text string) (err error) {
		if len(text) > maxRowBytes {
			return atLine(line, pastLimit("the row is longer than the limit of %d MiB", maxRowBytes>>20))
		}
		var m members
		if json.Unmarshal([]byte(text), &m) != nil || m == nil {
			return atLine(line, invalid("%s is not one JSON object, as each row must be", quote(text)))
		}
		if rows == nil {
			if rows, err = s.namedRows(slices.Sorted(maps.Keys(m)), line, use, emit); err != nil {
				return err
			}
		}
		for name, value := range m {
			if !met[name] && !isNull(value) {
				if met[name] = true; rows.lacks(name, use) {
					s.warnings.add(lateMember, line, quote(name))
				}
			}
		}
		cells = cells[:0]
		for i, name := range rows.names {
			if cells = append(cells, ""); !slices.Contains(rows.cols[:], i) {
				continue
			}
			blank := i == rows.cols[roleWKT] || i == rows.cols[roleRadius] && rows.cols.has(roleWKT) && (isNull(m[name]) || string(m[name]) == `""`)
			if cells[i] = scalar(m[name]); cells[i] == "" && !blank {
				return atLine(line, invalid("the member %s is missing, or holds no number or text", quote(name)))
			}
		}
		if err := rows.read(line, cells); err != nil {
			return atLine(line, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return rows.end()
}

// lacks reports whether a member is none of the columns, and would have had a role as one.
func (r *rowReader) lacks(name string, use purpose) bool {
	role := roleOf(name)
	return (role == roleID || role == roleZ || role == roleRadius && use == forRegions) &&
		!r.cols.has(role) && r.source.choices.column[role] == "" && !slices.Contains(r.names, name)
}

// eachLine passes on the lines that are not blank.
func eachLine(text string, row func(line int, text string) error) error {
	if err := checkLines(text); err != nil {
		return err
	}
	line := 0
	for text := range strings.Lines(text) {
		line++
		if text = strings.Trim(text, jsonSpace+recordSeparator); text == "" {
			continue
		}
		if err := row(line, text); err != nil {
			return err
		}
	}
	return nil
}

// eachItem passes on the items of a JSON array, with the lines on which they start.
func eachItem(text string, row func(line int, text string) error) error {
	d := json.NewDecoder(strings.NewReader(text))
	var item json.RawMessage
	line, counted := 1, 0 // the line of that offset
	_, err := d.Token()
	for items := 1; err == nil && d.More(); items++ {
		if items > maxLines {
			return pastLimit("the array has more than the limit of %d rows", maxLines)
		}
		start := len(text) - len(strings.TrimLeft(text[d.InputOffset():], jsonSpace+","))
		line, counted = line+strings.Count(text[counted:start], "\n"), start
		if err = d.Decode(&item); err == nil {
			if err := row(line, string(item)); err != nil {
				return err
			}
		}
	}
	if err == nil {
		_, err = d.Token()
	}
	if err != nil {
		return atLine(line, invalid("the array is not valid JSON from here on: %s", quote(err.Error())))
	}
	if rest := strings.TrimLeft(text[d.InputOffset():], jsonSpace); rest != "" {
		return atLine(lineAt(text, len(text)-len(rest)), invalid("%s follows the end of the array", quote(rest)))
	}
	return nil
}
