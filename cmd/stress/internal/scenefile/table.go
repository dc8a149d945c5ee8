package scenefile

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// readTable passes each row of a table to emit.
func (s *source) readTable(use purpose, emit func(*record) error) error {
	if err := checkLines(s.text); err != nil {
		return err
	}
	l, err := findLayout(s.text, &s.choices, use)
	if err != nil {
		return err
	}
	var sums totals
	var row []string
	rows := s.rowsOf(l, l.notation(&s.choices), func(rec *record) error {
		if err := sums.add(rec.box.Min, row); err != nil {
			return err
		}
		return emit(rec)
	})
	err = l.eachRow(&s.warnings, func(line int, cells []string) error {
		row = cells
		return rows.read(line, cells)
	})
	return cmp.Or(err, rows.end())
}

func checkLines(text string) error {
	if lines := strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1; lines > maxLines {
		return pastLimit("the table has %d lines, more than the limit of %d", lines, maxLines)
	}
	return nil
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
