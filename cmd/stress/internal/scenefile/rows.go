package scenefile

import (
	"strings"

	"github.com/vicinity/vicinity/geom"
)

// A rowReader makes records of cells, whatever format they come from.
type rowReader struct {
	*layout
	source  *source
	numbers notation
	emit    func(*record) error

	rec          record
	round        *radius
	rows, placed int
}

func (s *source) rowsOf(l *layout, numbers notation, emit func(*record) error) *rowReader {
	l.warnOfSizes(&s.choices, &s.warnings)
	return &rowReader{layout: l, source: s, numbers: numbers, emit: emit}
}

// namedRows is rowsOf for a format that names each cell, and has one way to write numbers.
func (s *source) namedRows(names []string, line int, use purpose, emit func(*record) error) (*rowReader, error) {
	ch := s.choices
	if picks, ok := ch.asPicks(); ok {
		ch = picks
	} else if ch.order != nil {
		return nil, invalid("this format has no order of columns; write --columns x=NAME,y=NAME")
	}
	l, _ := newLayout(names, ',', &ch, use)
	if l.line = line; l.err != nil {
		return nil, atLine(line, l.err)
	}
	return s.rowsOf(l, notation{forced: max(ch.decimal, point)}, emit), nil
}

// read passes a row on, unless its geometry is empty.
func (r *rowReader) read(line int, cells []string) (err error) {
	s := r.source
	if r.rows++; r.rows == 1 { // the row of units, if any, has been met
		if r.round, err = r.lengthUnits(); err != nil {
			return atLine(r.line, err)
		}
		s.degrees = r.inDegrees(roleX) || r.inDegrees(roleMinX) || r.cols.has(roleWKT)
	}
	r.rec = record{line: line, number: r.rows, radius: r.round}
	if r.cols.has(roleWKT) {
		g, err := readWKT(cells[r.cols[roleWKT]])
		if err != nil {
			return within(label(r.names, r.cols[roleWKT]), err)
		}
		if g.Empty() {
			s.warnings.add(noGeometry, line, r.rows)
			return nil
		}
		// WKT has no names to go by, so as in GeoJSON its numbers tell.
		r.rec.setGeometry(g, false)
		if s.degrees = s.degrees && inDegrees(r.rec.box); r.round != nil {
			r.round.onDegrees = inDegrees(r.rec.box)
		}
	}
	if err := r.parse(cells, &r.rec); err != nil {
		return err
	}
	for _, i := range r.numeric {
		if r.numbers.guesses(cells[i]) {
			s.warnings.add(decimalGuessed, line, quote(cells[i]))
		}
	}
	r.placed++
	return r.emit(&r.rec)
}

func (r *rowReader) end() error {
	switch {
	case r.rows == 0:
		return atLine(r.line, invalid("there are no rows under the header"))
	case r.placed == 0:
		return atLine(r.line, invalid("no row has a geometry"))
	}
	return nil
}

func (r *rowReader) parse(cells []string, rec *record) (err error) {
	ch := &r.source.choices
	var v [roleCount]float64
	for role := roleTime; role < roleCount; role++ {
		if !r.cols.has(role) {
			continue
		}
		switch i := r.cols[role]; {
		case role == roleTime:
			rec.timed = true
			rec.tick, err = r.source.clock.read(cells[i], r.names[i], &r.numbers, rec.line)
		case role == roleTick:
			rec.tick, err = r.numbers.tick(cells[i])
		case role == roleRadius && r.cols.has(roleWKT) && (cells[i] == "" || len(rec.geometry.Polygons) > 0):
			rec.radius = nil
		default:
			v[role], err = r.numbers.float(cells[i])
		}
		if err == nil && role >= roleWidth && v[role] < 0 {
			err = invalid("the %v %v is negative", role, v[role])
		}
		if err != nil {
			return within(label(r.names, r.cols[role]), err)
		}
	}
	if r.cols.has(roleID) {
		if rec.id = cells[r.cols[roleID]]; strings.TrimSpace(rec.id) == "" {
			return within(label(r.names, r.cols[roleID]), invalid("the ID is empty"))
		}
	}
	if rec.radius != nil {
		rec.radius.value = v[roleRadius]
	}
	if r.cols.has(roleWKT) {
		return nil
	}
	rec.is3D, rec.box = r.cols.has(roleZ) || r.cols.has(roleMinZ), r.box(&v, ch.anchor)
	if ch.geo {
		rec.box = Eastward(rec.box)
	}
	if err := rec.box.Check(); err != nil {
		return invalid("%v", err)
	}
	return nil
}

// inDegrees reports whether a role has a column whose name or unit shows it to be a longitude.
func (l *layout) inDegrees(r role) bool {
	return l.cols.has(r) && (namesDegrees(l.names[l.cols[r]], l.unit(r)) || sameName(l.names[l.cols[r]], "west"))
}

// lengthUnits refuses a width in metres around a position in degrees. If the
// table has a radius, it returns one that lacks only its value.
func (l *layout) lengthUnits() (*radius, error) {
	onDegrees := l.cols.has(roleX) && namesDegrees(l.names[l.cols[roleX]], l.unit(roleX))
	for _, r := range [...]role{roleWidth, roleHeight} {
		if onDegrees && l.cols.has(r) && metresIn[lengthUnit(l.unit(r))] != 0 {
			return nil, ambiguous("the %v is in %s, but the position is in degrees; give west, south, east and north", r, l.unit(r))
		}
	}
	if !l.cols.has(roleRadius) {
		return nil, nil
	}
	return &radius{unit: l.unit(roleRadius), onDegrees: onDegrees}, nil
}

// unit returns a role's unit, from its name or else from the row of units.
func (l *layout) unit(r role) string {
	i := l.cols[r]
	_, unit := splitUnit(l.names[i])
	if unit == "" && i < len(l.units) {
		unit = strings.ToLower(strings.Trim(l.units[i], "()[]- "))
	}
	return unit
}

// box makes a box of a row's numbers.
func (l *layout) box(v *[roleCount]float64, at anchor) geom.Box {
	vec := func(first role) geom.Vec { return geom.Vec{X: v[first], Y: v[first+1], Z: v[first+2]} }
	switch p, size := vec(roleX), vec(roleWidth); {
	case at == corner:
		return geom.Box{Min: p, Max: p.Add(size)}
	case at == centre:
		return geom.Box{Min: p.Sub(size.Scale(0.5)), Max: p.Add(size.Scale(0.5))}
	case l.cols.has(roleX):
		return geom.Point(p)
	case l.cols.has(roleZ):
		v[roleMinZ], v[roleMaxZ] = v[roleZ], v[roleZ]
	}
	for axis := range role(3) {
		if lo, hi := roleMinX+axis, roleMaxX+axis; v[lo] > v[hi] && eitherOrder(l.names[l.cols[lo]], l.names[l.cols[hi]]) {
			v[lo], v[hi] = v[hi], v[lo]
		}
	}
	return geom.Box{Min: vec(roleMinX), Max: vec(roleMaxX)}
}
