package scenefile

import (
	"slices"
	"strings"

	"github.com/vicinity/vicinity/geom"
)

// readTable passes each row of a table to emit.
func readTable(text string, ch *choices, use purpose, emit func(*record) error) error {
	if lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1; lines > maxLines {
		return pastLimit("the table has %d lines, more than the limit of %d", lines, maxLines)
	}
	l, err := findLayout(text, ch, use)
	if err != nil {
		return err
	}
	numbers := l.notation(ch)
	var rec record
	rows := 0
	err = l.eachRow(func(line int, cells []string) error {
		rows++
		rec = record{line: line}
		if err := l.parse(cells, &numbers, &rec); err != nil {
			return err
		}
		return emit(&rec)
	})
	if err == nil && rows == 0 {
		return atLine(l.line, invalid("there are no rows under the header"))
	}
	return err
}

// notation surveys the table's numbers, unless no comma can be in any.
func (l *layout) notation(ch *choices) notation {
	t := notation{forced: ch.decimal, semicolon: l.sep == ';'}
	sign := ","
	if l.sep == ',' {
		sign = `"`
	}
	if t.forced != 0 || !strings.Contains(l.body.rest, sign) {
		return t
	}
	// The pass that reads the rows meets the same error, or an earlier one.
	_ = l.eachRow(func(_ int, cells []string) error {
		for _, i := range l.numeric {
			t.observe(cells[i])
		}
		return nil
	})
	return t
}

// eachRow visits every row, each with a cell for every role. It leaves out
// only lines that hold no data: blanks, comments, rules, units and headers.
func (l *layout) eachRow(visit func(line int, cells []string) error) error {
	var cells []string
	started := false
	for c := l.body; c.skipBlank(); {
		if _, comment := uncomment(c.peekLine()); comment && !l.isRow(c) {
			c.skipLine()
			continue
		}
		start := c
		var err error
		if cells, err = c.row(l.sep, cells); err != nil {
			return atLine(start.line, err)
		}
		if l.isHeader(cells) || isRule(cells) || !started && l.isUnits(cells) {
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

// isRow tells a row whose first cell is text like "#7" or "#N/A" from a
// comment. A broken row counts, so that it is reported and not lost.
func (l *layout) isRow(c cursor) bool {
	line := c.peekLine()
	cells := splitLine(line, l.sep)
	if len(cells) == 0 || strings.HasPrefix(strings.TrimLeft(line, "#%/"), " ") || l.numbers(cells) == 0 {
		return false
	}
	if slices.Contains(l.numeric, 0) {
		// "#1,2" is a row commented out; "#REF!,2" is a spreadsheet's error.
		text, _ := uncomment(cells[0])
		return !isNumber(text) && len(cells) == len(l.names)
	}
	return l.checkWidth(cells) == nil
}

// isHeader recognises the header again, as left by joining files.
func (l *layout) isHeader(cells []string) bool {
	i := l.numeric[0]
	if l.sep == spaces && len(cells) > len(l.names) {
		cells = tidyNames(cells, l.sep)
	}
	return i < len(cells) && cells[i] != "" && !startsWithAny(cells[i], "0123456789-") &&
		slices.EqualFunc(cells[:filled(cells)], l.names[:filled(l.names)], sameName)
}

// isRule recognises a line of dashes, as database consoles draw under a header.
func isRule(cells []string) bool {
	long := false
	for _, cell := range cells {
		if strings.Trim(cell, "-=+: ") != "" {
			return false
		}
		long = long || len(cell) >= 3
	}
	return long
}

// isUnits recognises a second header row that holds the coordinates' units.
func (l *layout) isUnits(cells []string) bool {
	if l.err != nil {
		return false
	}
	for _, i := range l.cols[roleX:] {
		if i != absent && (i >= len(cells) || !isUnit(strings.ToLower(strings.Trim(cells[i], "()[] ")))) {
			return false
		}
	}
	return countNumbers(cells) == 0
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

// checkSwallowed refuses a quoted cell that runs over what look like rows: two
// stray quotes are well-formed CSV, and would hide all that lies between them.
func (l *layout) checkSwallowed(row cursor, endLine int) error {
	if endLine == row.line+1 {
		return nil
	}
	rows := 0
	for c := row; c.line < endLine; c.skipLine() {
		line, _, _ := strings.Cut(c.rest, "\n")
		cells := splitLine(strings.ReplaceAll(line, `"`, ""), l.sep)
		if rows += count(len(cells) >= filled(l.names) && l.fits(cells)); rows > 1 {
			return ambiguous("a quote opened here takes in line %d, which looks like a row of its own; close or remove the quote", c.line)
		}
	}
	return nil
}

func (l *layout) parse(cells []string, numbers *notation, rec *record) error {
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
	rec.radius, rec.round = v[roleRadius], l.cols.has(roleRadius)
	if l.cols.has(roleX) {
		p := geom.Vec{X: v[roleX], Y: v[roleY], Z: v[roleZ]}
		rec.box = geom.Box{Min: p, Max: p}
		return nil
	}
	if l.cols.has(roleZ) {
		v[roleMinZ], v[roleMaxZ] = v[roleZ], v[roleZ]
	}
	rec.box = geom.Box{
		Min: geom.Vec{X: v[roleMinX], Y: v[roleMinY], Z: v[roleMinZ]},
		Max: geom.Vec{X: v[roleMaxX], Y: v[roleMaxY], Z: v[roleMaxZ]},
	}
	if err := rec.box.Check(); err != nil {
		return invalid("%v", err)
	}
	return nil
}
