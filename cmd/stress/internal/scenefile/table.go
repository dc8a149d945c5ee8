package scenefile

import (
	"slices"
	"strings"

	"github.com/vicinity/vicinity/geom"
)

// readTable passes each row of a table to emit.
func readTable(text string, ch *choices, use purpose, d *doubts, emit func(*record) error) error {
	if lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1; lines > maxLines {
		return pastLimit("the table has %d lines, more than the limit of %d", lines, maxLines)
	}
	l, err := findLayout(text, ch, use)
	if err != nil {
		return err
	}
	numbers := l.notation(ch)
	var rec record
	var sums totals
	err = l.eachRow(d, func(line int, cells []string) error {
		rec = record{line: line}
		if err := l.parse(cells, &numbers, &rec); err != nil {
			return err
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
	_ = l.eachRow(new(doubts), func(_ int, cells []string) error {
		for _, i := range l.numeric {
			t.observe(cells[i])
		}
		return nil
	})
	return t
}

// eachRow visits every row, each with a cell for every role. It leaves out
// only lines that hold no data: blanks, comments, rules, units and headers.
func (l *layout) eachRow(d *doubts, visit func(line int, cells []string) error) error {
	var cells []string
	started := false
	for c := l.body; c.skipBlank(); {
		if _, comment := uncomment(c.peekLine()); comment && !l.isRow(c) {
			d.weigh(l, c)
			c.skipLine()
			continue
		}
		start := c
		var err error
		if cells, err = c.row(l.sep, cells); err != nil {
			return atLine(start.line, err)
		}
		if l.isHeader(cells) || isRule(cells) && (!started || len(cells) == 1) || !started && l.isUnits(cells) {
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
