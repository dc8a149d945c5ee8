package scenefile

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/geom/geojson"
)

const (
	jsonSpace       = " \t\n"
	recordSeparator = "\x1E" // starts each text of a JSON sequence
)

// members are those of one JSON object.
type members map[string]json.RawMessage

// readGeoJSON passes each feature that has a position to emit.
func (s *source) readGeoJSON(use purpose, emit func(*record) error) error {
	ch := &s.choices
	if ch.order != nil || ch.decimal != 0 || ch.anchor != noAnchor || ch.gives(roleWKT) ||
		slices.ContainsFunc(ch.column[roleX:roleRadius], func(s string) bool { return s != "" && s != off }) {
		return invalid("for GeoJSON, --columns takes only id=PROPERTY, tick=PROPERTY, time=PROPERTY, radius=PROPERTY, date=, id=-, radius=- and z=-")
	}
	number, placed, degrees := 0, 0, true
	for f, err := range geojson.Read(strings.NewReader(s.text)) {
		if e, ok := errors.AsType[*geojson.Error](err); ok && errors.Is(e, geojson.ErrTooLarge) {
			return atLine(e.Line, pastLimit("%s", e.Cause))
		} else if ok {
			return atLine(e.Line, invalid("%s", e.Cause))
		} else if err != nil {
			return err
		}
		if number++; f.Empty() {
			s.warnings.add(noGeometry, f.Line, number)
			continue
		}
		rec := &record{line: f.Line, number: number, id: f.ID}
		rec.setGeometry(f.Geometry, ch.column[roleZ] == off)
		placed, degrees = placed+1, degrees && inDegrees(rec.box)
		if err = s.readProperties(f.Properties, use, rec); err == nil {
			err = emit(rec)
		}
		if err != nil {
			return atLine(f.Line, within(fmt.Sprintf("feature %d", number), err))
		}
	}
	if s.degrees = degrees; placed == 0 {
		return invalid("there are no features with a geometry")
	}
	return nil
}

// readProperties sets a feature's ID, tick and radius. It decodes only if it needs one of them.
func (s *source) readProperties(raw json.RawMessage, use purpose, rec *record) (err error) {
	ch := &s.choices
	needed, round := ch.gives(roleID) || use == forTrace, use == forRegions && len(rec.geometry.Polygons) == 0 && ch.column[roleRadius] != off
	var props members
	if (needed || round) && json.Unmarshal(raw, &props) != nil && needed {
		return invalid(`"properties" is not an object`)
	}
	if err := props.identify(ch.column[roleID], use, rec); err != nil {
		return err
	}
	switch {
	case round:
		return props.readRadius(ch, rec)
	case use != forTrace:
		return nil
	}
	r := roleTick
	if ch.gives(roleTime) || !ch.gives(roleTick) && props.named(roleTick, ch.column[roleTick]) == nil && props.named(roleTime, ch.column[roleTime]) != nil {
		r = roleTime
	}
	name, err := props.property(r, ch.column[r])
	if err != nil {
		return err
	}
	if rec.timed = r == roleTime; rec.timed {
		rec.tick, err = s.clock.read(scalar(props[name]), name, &notation{forced: point}, rec.line)
	} else {
		rec.tick, err = (&notation{forced: point}).tick(scalar(props[name]))
	}
	return within(r.String(), err)
}

// identify replaces a feature's ID by a property, if that is asked for or a trace needs it.
func (m members) identify(want string, use purpose, rec *record) error {
	given := rec.id
	switch {
	case want == off:
		rec.id = ""
		return nil
	case want != "" || use == forTrace && rec.id == "":
		name, err := m.property(roleID, want)
		if err != nil {
			return err
		}
		rec.id, given = scalar(m[name]), string(m[name])
	}
	if strings.TrimSpace(rec.id) == "" && given != "" {
		return invalid("the ID must be a number or a string that is not empty, not %s", quote(given))
	}
	return nil
}

// readRadius sets a feature's radius, if it has one.
func (m members) readRadius(ch *choices, rec *record) error {
	want := ch.column[roleRadius]
	// Editors give every feature every property, and leave the unused ones blank.
	maps.DeleteFunc(m, func(_ string, value json.RawMessage) bool { return string(value) == `""` })
	switch found := m.named(roleRadius, want); {
	case len(found) == 0 && (want == "" || !rec.isBox()):
		return nil
	case !rec.isBox() && !ch.geo:
		rec.radius = new(radius) // it is not used, so it need not be a number
		return nil
	}
	name, err := m.property(roleRadius, want)
	if err != nil {
		return err
	}
	value, err := (&notation{forced: point}).float(scalar(m[name]))
	if err != nil {
		return invalid("the radius %s is not a number; to ignore it, add --columns radius=-", quote(string(m[name])))
	}
	_, unit := splitUnit(name)
	rec.radius = &radius{value: value, unit: unit, onDegrees: inDegrees(rec.box)}
	return nil
}

// setGeometry gives rec its parts and the box around them. With flat, it drops their heights.
func (rec *record) setGeometry(g geojson.Geometry, flat bool) {
	if flat && g.HasZ {
		g.HasZ = false
		for _, path := range Paths(g) {
			for i := range path {
				path[i].Z = 0
			}
		}
	}
	rec.geometry, rec.box, rec.is3D = g, g.Bounds(), g.HasZ
}

// Paths returns the lines of g, and then the rings of its polygons.
func Paths(g geojson.Geometry) [][]geom.Vec {
	paths := slices.Clip(g.Lines)
	for _, rings := range g.Polygons {
		paths = append(paths, rings...)
	}
	return paths
}

// isBox reports whether the box says all that there is to say of rec.
func (rec *record) isBox() bool {
	return len(rec.geometry.Polygons) == 0 && (rec.geometry.Lines == nil || rec.box.Min == rec.box.Max)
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
