package scenefile

import (
	"errors"
	"slices"
	"strings"

	"github.com/vicinity/vicinity/geom"
)

// readTable passes each row of a table to emit.
func readTable(text string, ch *choices, use purpose, w *warnings, emit func(*record) error) error {
	if lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1; lines > maxLines {
		return pastLimit("the table has %d lines, more than the limit of %d", lines, maxLines)
	}
	l, err := findLayout(text, ch, use)
	if err != nil {
		return err
	}
	l.warnOfSizes(ch, w)
	numbers := l.notation(ch)
	var rec record
	var sums totals
	var round *radius
	err = l.eachRow(w, func(line int, cells []string) error {
		if sums.rows == 0 { // the row of units, if any, has been met
			var err error
			if round, err = l.lengthUnits(); err != nil {
				return atLine(l.line, err)
			}
		}
		rec = record{line: line, number: sums.rows + 1, radius: round}
		if err := l.parse(cells, &numbers, ch.anchor, &rec); err != nil {
			return err
		}
		for _, i := range l.numeric {
			if numbers.guesses(cells[i]) {
				w.add(decimalGuessed, line, quote(cells[i]))
			}
		}
		if err := sums.add(rec.box.Min, cells); err != nil {
			return err
		}
		return emit(&rec)
	})
	if err == nil && sums.rows == 0 {
		return atLine(l.line, invalid("there are no rows under the header"))
	}
	return err
}

// notation surveys the table's numbers, as far as they can leave any doubt.
func (l *layout) notation(ch *choices) notation {
	t := notation{forced: ch.decimal, semicolon: l.sep == ';'}
	if t.forced != 0 || l.sep == ',' && !strings.Contains(l.body.rest, `"`) {
		return t
	}
	commas := strings.ContainsAny(l.body.rest, ",，")
	// The pass that reads the rows meets any other error again, or an earlier one.
	_ = l.eachRow(new(warnings), func(_ int, cells []string) error {
		for _, i := range l.numeric {
			t.observe(cells[i])
		}
		if !commas && t.decimal == point {
			return errSettled
		}
		return nil
	})
	if l.sep == ',' && t.unsure == point && t.decimal == 0 {
		t.unsure = 0 // commas between the cells go with decimal points
	}
	return t
}

// errSettled ends a survey early.
var errSettled = errors.New("the decimal mark is known")

// eachRow visits every row, each with a cell for every role. It leaves out
// only lines that hold no data: blanks, comments, rules, units and headers.
func (l *layout) eachRow(w *warnings, visit func(line int, cells []string) error) error {
	var cells []string
	started := false
	for c := l.body; c.skipBlank(); {
		if _, comment := uncomment(c.peekLine()); comment && !l.isRow(c) {
			l.weighComment(c, w)
			c.skipLine()
			continue
		}
		start := c
		var err error
		if cells, err = c.row(l.sep, cells); err != nil {
			return atLine(start.line, err)
		}
		if l.isHeader(cells) || isRule(cells) && (!started || len(cells) == 1) {
			continue
		}
		if !started && l.isUnits(cells) {
			l.units = slices.Clone(cells)
			continue
		}
		started = true
		if err = l.checkWidth(cells); err == nil {
			err = l.checkSwallowed(start, c.line)
		}
		if err == nil {
			err = visit(start.line, cells)
		}
		if err != nil {
			return atLine(start.line, err)
		}
	}
	return nil
}

// checkWidth refuses a row whose cells may have slipped out of their columns.
// Spreadsheets pad rows with empty cells, or leave out empty ones at the end.
func (l *layout) checkWidth(cells []string) error {
	least := slices.Max(l.cols[:]) + 1
	if l.sep == spaces {
		least = len(l.names) // any cell could be the missing one
	}
	switch n := filled(cells); {
	case len(cells) < least:
		return invalid("expected %d cells separated by %s, found %d in %s",
			len(l.names), separatorName(l.sep), len(cells), quote(strings.Join(cells, string(rune(l.sep)))))
	case n > len(l.names):
		return invalid("expected %d cells, found %d; put quotes around text or numbers that contain %s", len(l.names), n, separatorName(l.sep))
	}
	return nil
}

func separatorName(sep byte) string {
	return [...]string{"tabs", "semicolons", "bars", "commas", "spaces"}[strings.IndexByte(separators, sep)]
}

func (l *layout) parse(cells []string, numbers *notation, at anchor, rec *record) error {
	var v [roleCount]float64
	for r := roleTick; r < roleCount; r++ {
		if !l.cols.has(r) {
			continue
		}
		var err error
		if cell := cells[l.cols[r]]; r == roleTick {
			rec.tick, err = numbers.tick(cell)
		} else {
			v[r], err = numbers.float(cell)
		}
		if err == nil && r >= roleWidth && v[r] < 0 {
			err = invalid("the %v %v is negative", r, v[r])
		}
		if err != nil {
			return within(label(l.names, l.cols[r]), err)
		}
	}
	if l.cols.has(roleID) {
		if rec.id = cells[l.cols[roleID]]; strings.TrimSpace(rec.id) == "" {
			return within(label(l.names, l.cols[roleID]), invalid("the ID is empty"))
		}
	}
	rec.is3D = l.cols.has(roleZ) || l.cols.has(roleMinZ)
	if rec.radius != nil {
		rec.radius.value = v[roleRadius]
	}
	rec.box = l.box(&v, at)
	if err := rec.box.Check(); err != nil {
		return invalid("%v", err)
	}
	return nil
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
