package geojson

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

const (
	jsonSpace       = " \t\r\n"
	recordSeparator = "\x1E" // starts each text of a GeoJSON sequence
)

// errStopped ends a walk whose caller wants no more.
var errStopped = errors.New("stopped")

// A walker goes through GeoJSON one feature at a time. It is built on encoding/json
// because orb keeps neither a third coordinate, nor a numeric ID as it was spelled, nor
// the place of a feature in its file.
type walker struct {
	text  string
	dec   *json.Decoder
	yield func(Feature) bool

	features     int
	base         int // where in the text dec started
	offset, line int // how far lines have been counted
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

func walk(text string, yield func(Feature) bool) error {
	if strings.TrimLeft(text, jsonSpace) == "" {
		return invalid(0, "the input is empty")
	}
	r := &walker{text: text, dec: json.NewDecoder(strings.NewReader(text)), yield: yield, line: 1}
	for start := 0; strings.TrimLeft(text[start:], jsonSpace) != ""; start = int(r.dec.InputOffset()) {
		err := r.value()
		if _, ours := errors.AsType[*Error](err); ours || errors.Is(err, errStopped) {
			return err
		}
		if err != nil {
			return syntaxError(text, start)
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
		return invalid(lineAt(text, at), "not valid JSON at %s: %v", quote(near), syntax)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return invalid(lineAt(text, len(strings.TrimRight(text, jsonSpace))), "the JSON stops before its end; the file may have been cut short")
	}
	return invalid(lineAt(text, start), "not valid JSON")
}

// peek returns the first byte and the line of the next value.
func (r *walker) peek() (first byte, line int) {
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
func (r *walker) value() error {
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
func (r *walker) object() error {
	first, line := r.peek()
	if first != '{' {
		var raw json.RawMessage
		if err := r.dec.Decode(&raw); err != nil {
			return err
		}
		return invalid(line, "expected a GeoJSON object, found %s", quote(raw))
	}
	if _, err := r.dec.Token(); err != nil {
		return err
	}
	m, collection := members{}, false
	var miscased *walker // at an array called "Features" or the like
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
				return invalid(line, "the object has two %q members", key)
			}
			m[key] = raw
		}
	}
	if _, err := r.dec.Token(); err != nil {
		return err
	}
	kind := kindOf(m)
	switch {
	case collection && (m["geometry"] != nil || m["coordinates"] != nil):
		return invalid(line, "the object has both features and a geometry of its own")
	case collection:
		return nil
	case miscased != nil && (kind == "" && m.get("geometry") == nil || kind == "featurecollection"):
		miscased.base, miscased.dec = miscased.offset, json.NewDecoder(strings.NewReader(r.text[miscased.offset:]))
		err := miscased.value()
		r.features = miscased.features
		return err
	}
	r.features++
	f, err := featureOf(m)
	if err != nil {
		return invalid(line, "feature %d: %v", r.features, err)
	}
	if f.Line = line; !r.yield(f) {
		return errStopped
	}
	return nil
}

// featureOf reads a feature or a bare geometry.
func featureOf(m members) (Feature, error) {
	g := m
	switch kind := kindOf(m); {
	case kind == "featurecollection":
		return Feature{}, errors.New(`the FeatureCollection has no "features" array`)
	case kind == "topology":
		return Feature{}, errors.New("this is TopoJSON; convert it to GeoJSON")
	case kind == "feature" || m["geometry"] != nil || m["type"] == nil && m.get("geometry") != nil:
		g = nil
		if raw := m.get("geometry"); raw != nil && json.Unmarshal(raw, &g) != nil {
			return Feature{}, fmt.Errorf("%s is not a GeoJSON geometry", quote(raw))
		}
	case kind == "":
		return Feature{}, errors.New(`the object has no "type", so it is not GeoJSON`)
	}
	var o geometryReader
	if g != nil {
		if err := o.add(g); err != nil {
			return Feature{}, err
		}
	}
	f := Feature{ID: spelling(m["id"]), Properties: m.get("properties"), Geometry: o.Geometry}
	if m["type"] == nil { // beside a "type" in the standard's spelling, "ID" is foreign
		f.ID = spelling(m.get("id"))
	}
	if isNull(f.Properties) {
		f.Properties = json.RawMessage("{}")
	}
	return f, nil
}

func kindOf(m members) string { return strings.ToLower(strings.TrimSpace(spelling(m.get("type")))) }

func isNull(raw json.RawMessage) bool { return raw == nil || string(raw) == "null" }

// spelling returns a string's text, "" for null, and any other value as it stands.
func spelling(raw json.RawMessage) (s string) {
	if raw != nil && (raw[0] != '"' && raw[0] != 'n' || json.Unmarshal(raw, &s) != nil) {
		return string(raw)
	}
	return s
}
