package scenefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

const (
	jsonSpace       = " \t\n"
	recordSeparator = "\x1E" // starts each text of a GeoJSON sequence
)

// A featureReader walks GeoJSON one feature at a time. It is built on
// encoding/json because orb keeps neither a third coordinate, nor a numeric
// ID as it was spelled, nor the place of a feature in its file.
type featureReader struct {
	text     string
	dec      *json.Decoder
	ch       *choices
	use      purpose
	emit     func(*record) error
	warnings *warnings

	features, skipped int
	base              int // where in the text dec started
	offset, line      int // how far lines have been counted
}

// members are those of one JSON object.
type members map[string]json.RawMessage

// get returns the member with a name of the standard. Another letter case makes
// a foreign member, which serves only where the true one is missing.
func (m members) get(name string) json.RawMessage {
	if raw, ok := m[name]; ok {
		return raw
	}
	found := ""
	for key := range m {
		if strings.EqualFold(key, name) {
			found = max(found, key)
		}
	}
	if found == "" {
		return nil
	}
	return m[found]
}

// readGeoJSON passes each feature to emit. The text holds collections,
// features or bare geometries, in a sequence or in an array.
func readGeoJSON(text string, ch *choices, use purpose, w *warnings, emit func(*record) error) error {
	if ch.order != nil || ch.decimal != 0 || ch.anchor != noAnchor || slices.ContainsFunc(ch.column[roleX:roleRadius], func(s string) bool { return s != "" && s != off }) {
		return invalid("for GeoJSON, --columns takes only id=PROPERTY, tick=PROPERTY, radius=PROPERTY, id=-, radius=- and z=-")
	}
	if err := checkJSONLimits(text); err != nil {
		return err
	}
	text = strings.ReplaceAll(text, recordSeparator, " ")
	r := &featureReader{text: text, dec: json.NewDecoder(strings.NewReader(text)), ch: ch, use: use, emit: emit, warnings: w, line: 1}
	for {
		start := int(r.dec.InputOffset())
		if strings.TrimLeft(text[start:], jsonSpace) == "" {
			break
		}
		if err := r.value(); err != nil {
			if _, ours := errors.AsType[*Error](err); !ours {
				return syntaxError(text, start)
			}
			return err
		}
	}
	if r.features == r.skipped {
		return invalid("there are no features with a geometry")
	}
	return nil
}

// checkJSONLimits runs before anything is decoded or allocated.
func checkJSONLimits(text string) error {
	depth, values := 0, 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			// Ending at a line break leaves an unclosed string to the decoder.
			for i++; i < len(text) && text[i] != '"' && text[i] != '\n'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '[', '{':
			if depth++; depth > maxJSONDepth {
				return atLine(lineAt(text, i), pastLimit("the JSON is nested deeper than the limit of %d levels", maxJSONDepth))
			}
			if values++; values > maxJSONValues {
				return atLine(lineAt(text, i), pastLimit("the JSON has more than the limit of %d arrays and objects", maxJSONValues))
			}
		case ']', '}':
			depth--
		}
	}
	return nil
}

// syntaxError decodes the value at start again: a decoder that has handed out
// tokens no longer reports true offsets.
func syntaxError(text string, start int) error {
	var raw json.RawMessage
	err := json.NewDecoder(strings.NewReader(text[start:])).Decode(&raw)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		at := min(start+max(int(syntax.Offset)-1, 0), len(text))
		near, _, _ := strings.Cut(text[at:], "\n")
		return atLine(lineAt(text, at), invalid("not valid JSON at %s: %v", quote(near), syntax))
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return atLine(lineAt(text, len(strings.TrimRight(text, jsonSpace))), invalid("the JSON stops before its end; the file may have been cut short"))
	}
	return atLine(lineAt(text, start), invalid("not valid JSON"))
}

// peek returns the first byte and the line of the next value.
func (r *featureReader) peek() (first byte, line int) {
	rest := strings.TrimLeft(r.text[r.base+int(r.dec.InputOffset()):], jsonSpace+",:")
	if at := len(r.text) - len(rest); at > r.offset {
		r.line += strings.Count(r.text[r.offset:at], "\n")
		r.offset = at
	}
	if rest == "" {
		return 0, r.line
	}
	return rest[0], r.line
}

// value reads an object, or an array of them.
func (r *featureReader) value() error {
	if first, _ := r.peek(); first != '[' {
		return r.object()
	}
	if _, err := r.dec.Token(); err != nil {
		return err
	}
	for r.dec.More() {
		if err := r.object(); err != nil {
			return err
		}
	}
	_, err := r.dec.Token()
	return err
}

// object reads a collection, a feature or a geometry. Members come in any
// order, so features are passed on before the type is known.
func (r *featureReader) object() error {
	first, line := r.peek()
	if first != '{' {
		var raw json.RawMessage
		if err := r.dec.Decode(&raw); err != nil {
			return err
		}
		return atLine(line, invalid("expected a GeoJSON object, found %s", quote(string(raw))))
	}
	if _, err := r.dec.Token(); err != nil {
		return err
	}
	m, collection := members{}, false
	var miscased *featureReader // at an array called "Features" or the like
	for r.dec.More() {
		token, err := r.dec.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		if first, _ := r.peek(); key == "features" && first == '[' {
			collection = true
			if err := r.value(); err != nil {
				return err
			}
			continue
		} else if first == '[' && strings.EqualFold(key, "features") {
			miscased = new(*r)
		}
		var raw json.RawMessage
		if err := r.dec.Decode(&raw); err != nil {
			return err
		}
		switch strings.ToLower(key) {
		case "type", "id", "properties", "geometry", "geometries", "coordinates":
			if m[key] != nil {
				return atLine(line, ambiguous("the object has two %q members", key))
			}
			m[key] = raw
		}
	}
	if _, err := r.dec.Token(); err != nil {
		return err
	}
	kind := scalar(m.get("type"))
	switch {
	case collection && (m["geometry"] != nil || m["coordinates"] != nil):
		return atLine(line, ambiguous("the object has both features and a geometry of its own"))
	case collection:
		return nil
	case miscased != nil && (kind == "" && m.get("geometry") == nil || sameName(kind, "FeatureCollection")):
		miscased.base, miscased.dec = miscased.offset, json.NewDecoder(strings.NewReader(r.text[miscased.offset:]))
		err := miscased.value()
		r.features, r.skipped = miscased.features, miscased.skipped
		return err
	}
	r.features++
	if err := r.feature(m, &record{line: line, number: r.features}); err != nil {
		return atLine(line, within(fmt.Sprintf("feature %d", r.features), err))
	}
	return nil
}

// feature passes on a feature or a bare geometry, unless it has no position.
func (r *featureReader) feature(m members, rec *record) error {
	g := m
	switch kind := scalar(m.get("type")); {
	case sameName(kind, "FeatureCollection"):
		return invalid(`the FeatureCollection has no "features" array`)
	case sameName(kind, "Topology"):
		return invalid("this is TopoJSON; convert it to GeoJSON")
	case sameName(kind, "Feature") || m["geometry"] != nil || m["type"] == nil && m.get("geometry") != nil:
		g = nil
		if raw := m.get("geometry"); raw != nil && json.Unmarshal(raw, &g) != nil {
			return invalid("%s is not a GeoJSON geometry", quote(string(raw)))
		}
	case kind == "":
		return invalid(`the object has no "type", so it is not GeoJSON`)
	}
	o := outline{rec: rec, flat: r.ch.column[roleZ] == off}
	if g != nil {
		if err := o.add(g); err != nil {
			return err
		}
	}
	if o.positions == 0 {
		r.skipped++
		r.warnings.add(noGeometry, rec.line, rec.number)
		return nil
	}
	if err := r.identify(m, rec); err != nil {
		return err
	}
	if r.use == forRegions && len(rec.geometry.Polygons) == 0 && r.ch.column[roleRadius] != off {
		if err := r.readRadius(m, rec); err != nil {
			return err
		}
	}
	return r.emit(rec)
}

// readRadius sets a feature's radius, if it has one.
func (r *featureReader) readRadius(m members, rec *record) error {
	var props members
	if raw := m.get("properties"); strings.HasPrefix(string(raw), "{") {
		if err := json.Unmarshal(raw, &props); err != nil {
			return err
		}
	}
	want := r.ch.column[roleRadius]
	// Editors give every feature every property, and leave the unused ones blank.
	maps.DeleteFunc(props, func(_ string, value json.RawMessage) bool { return string(value) == `""` })
	switch found := props.named(roleRadius, want); {
	case len(found) == 0 && (want == "" || !rec.isBox()):
		return nil
	case !rec.isBox():
		rec.radius = new(radius) // only a point's is used, so this one need not be a number
		return nil
	}
	name, err := props.property(roleRadius, want)
	if err != nil {
		return err
	}
	value, err := (&notation{forced: point}).float(scalar(props[name]))
	if err != nil {
		return invalid("the radius %s is not a number; to ignore it, add --columns radius=-", quote(string(props[name])))
	}
	_, unit := splitUnit(name)
	rec.radius = &radius{value: value, unit: unit, onDegrees: inDegrees(rec.box)}
	return nil
}

// identify sets a feature's ID and tick.
func (r *featureReader) identify(m members, rec *record) error {
	wantID := r.ch.column[roleID]
	var props members
	if (r.ch.gives(roleID) || r.use == forTrace) && !isNull(m.get("properties")) && json.Unmarshal(m.get("properties"), &props) != nil {
		return invalid(`"properties" is not an object`)
	}
	id := m["id"]
	if m["type"] == nil { // beside a "type" in the standard's spelling, "ID" is foreign
		id = m.get("id")
	}
	switch {
	case wantID == off:
		id = nil
	case wantID != "" || r.use == forTrace && isNull(id):
		name, err := props.property(roleID, wantID)
		if err != nil {
			return err
		}
		id = props[name]
	}
	if rec.id = scalar(id); strings.TrimSpace(rec.id) == "" && (!isNull(id) || r.use == forTrace) {
		return invalid("the ID must be a number or a string that is not empty, not %s", quote(string(id)))
	}
	if r.use != forTrace {
		return nil
	}
	tick, err := props.property(roleTick, r.ch.column[roleTick])
	if err != nil {
		return err
	}
	rec.tick, err = (&notation{forced: point}).tick(scalar(props[tick]))
	return within("tick", err)
}

// named returns the properties called want, or else those named for the role.
func (m members) named(r role, want string) []string {
	if !isNull(m[want]) && want != "" {
		return []string{want}
	}
	var found []string
	for key, value := range m {
		if !isNull(value) && (want == "" && roleOf(key) == r || want != "" && sameName(key, want)) {
			found = append(found, key)
		}
	}
	slices.Sort(found)
	return found
}

// property returns the name of the one property that plays a role.
func (m members) property(r role, want string) (string, error) {
	found := m.named(r, want)
	switch len(found) {
	case 0:
		if want == "" {
			want = r.String()
		}
		return "", invalid("no value for %s among its properties [%s]; name one with --columns %v=NAME", quote(want), propertyNames(m), r)
	case 1:
		return found[0], nil
	}
	return "", ambiguous("the properties %s could each be %v; choose with --columns %v=NAME", list(found), r, r)
}

func propertyNames(m members) string {
	names := slices.Sorted(maps.Keys(m))
	if filled(names) == 0 {
		return ""
	}
	return list(names)
}

func isNull(raw json.RawMessage) bool { return raw == nil || string(raw) == "null" }

// scalar returns a string's text or a number's spelling, and otherwise "".
func scalar(raw json.RawMessage) string {
	if len(raw) > 0 && (raw[0] == '-' || raw[0] >= '0' && raw[0] <= '9') {
		return string(raw)
	}
	var s string
	if json.Unmarshal(raw, &s) != nil {
		return ""
	}
	return s
}
