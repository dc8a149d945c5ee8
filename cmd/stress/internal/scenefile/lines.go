package scenefile

import (
	"math"
	"slices"
	"strings"

	"github.com/vicinity/vicinity/geom"
)

// This file tells rows from the other lines of a table. In doubt a line is a
// row: a false row is reported, and a false comment would be lost.

// isRow tells a row whose first cell is text like "#7" or "#N/A" from a
// comment, given a line that starts with a comment mark.
func (l *layout) isRow(c cursor) bool {
	line := c.peekLine()
	if strings.HasPrefix(line, "####") && l.sep != spaces && strings.HasPrefix(strings.TrimLeft(line, "#"), string(rune(l.sep))) {
		return true // a number too wide for its spreadsheet cell
	}
	if strings.HasPrefix(strings.TrimLeft(line, "#%/"), " ") {
		return false
	}
	cells := splitLine(line, l.sep)
	if cells == nil { // a quote is broken, or runs on to the next line
		cells = splitLine(strings.ReplaceAll(line, `"`, ""), l.sep)
	}
	if len(cells) < 2 || l.err != nil {
		return false
	}
	cells[0], _ = uncomment(cells[0])
	switch {
	case l.isHeader(cells), slices.Contains(l.numeric, 0) && isNumber(cells[0]):
		return false // commented out
	case l.sep == spaces:
		return len(cells) == len(l.names) && (l.numbers(cells) > 0 || startsWithAny(cells[1], "#"))
	}
	return len(cells) == len(l.names) || l.numbers(cells) > 0
}

// weighComment warns of a comment that would pass for a row. Most are rows that
// someone has commented out, but "# 1 Pizza" can also be a name.
func (l *layout) weighComment(comment cursor, w *warnings) {
	text := comment.peekLine()
	if rest, _ := uncomment(text); l.fits(splitLine(rest, l.sep)) || l.fits(splitLine(text, l.sep)) {
		w.add(rowLikeComment, comment.line, quote(text))
	}
}

// isHeader recognises the header again, as left by joining files.
func (l *layout) isHeader(cells []string) bool {
	i := l.telling[0]
	if l.sep == spaces && len(cells) > len(l.names) {
		cells = tidyNames(cells, l.sep)
	}
	return i < len(cells) && cells[i] != "" && !startsWithAny(cells[i], "0123456789-") &&
		slices.EqualFunc(cells[:filled(cells)], l.names[:filled(l.names)], sameName)
}

// isRule recognises a line of dashes, as database consoles draw under a
// header, and the fence around text copied from Markdown.
func isRule(cells []string) bool {
	long := false
	for _, cell := range cells {
		if strings.Trim(cell, "-=+:` ") != "" {
			return false
		}
		long = long || len(cell) >= 3
	}
	return long
}

// isUnits recognises a second header row that holds units. A row of dashes
// alone is not one: that is how people write missing values.
func (l *layout) isUnits(cells []string) bool {
	if l.err != nil {
		return false
	}
	units := 0
	for i, cell := range cells {
		cell = strings.ToLower(strings.Trim(cell, "()[] "))
		switch {
		case isNumber(cell):
			return false
		case isUnit(cell) && slices.Contains(l.cols[roleX:], i):
			units++
		case cell != "" && cell != "-" && slices.Contains(l.cols[roleX:], i):
			return false
		}
	}
	return units > 0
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

// totals catches a spreadsheet's closing row of sums or means, which would
// pass for an entry. The label alone proves nothing: Total is also a name.
type totals struct {
	sum  geom.Vec
	rows int
}

func (t *totals) add(p geom.Vec, cells []string) error {
	// The slack allows for a total shown to two decimals.
	near := func(a, b float64) bool { return math.Abs(a-b) <= 0.005+1e-9*math.Abs(b) }
	n := float64(t.rows)
	isSum := near(p.X, t.sum.X) && near(p.Y, t.sum.Y)
	isMean := near(p.X, t.sum.X/n) && near(p.Y, t.sum.Y/n)
	if t.rows > 1 && (isSum || isMean) {
		for _, cell := range cells {
			switch strings.ToLower(strings.TrimRight(cell, ": ")) {
			case "total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "average", "mean":
				return ambiguous("the row %s sums up the rows above it; remove it", quote(cell))
			}
		}
	}
	t.sum, t.rows = t.sum.Add(p), t.rows+1
	return nil
}
