package scenefile

import (
	"slices"
	"strings"
)

// layoutByPosition reads a table whose columns the user gave by position, so
// that it needs no header. Lines with numbers just above the first good row
// count as rows too: a broken first row must not pass for a title.
func layoutByPosition(top []cursor, ch *choices, use purpose) (*layout, error) {
	if ch.order != nil {
		if l, _ := newLayout(ch.order, ',', ch, use); l.err != nil {
			return nil, within("--columns without = names every column in order", l.err)
		}
	}
	l, at := firstNumbers(top, ch, use)
	if l == nil {
		return nil, atLine(top[0].line, invalid("no row has numbers where --columns puts them; the file starts with %s", quote(top[0].peekLine())))
	}
	for i := at - 1; i >= 0; i-- {
		if _, comment := uncomment(top[i].peekLine()); comment {
			continue
		}
		if !l.mayBeRow(top[i].cells(l.sep)) {
			break
		}
		at = i
	}
	header := l.headerAbove(top[:at])
	if ch.order == nil {
		names := l.names
		if header != nil {
			names = header // it supplies the roles that the user left out
		}
		l, _ = newLayout(names, l.sep, ch, use)
	}
	l.line, l.body = top[at].line, top[at]
	if ch.order == nil {
		return l, atLine(l.line, l.err)
	}
	if cells := l.body.cells(l.sep); len(cells) < len(l.names) || filled(cells) > len(l.names) {
		return nil, atLine(l.line, invalid("--columns names %d columns in order, but this row has %d; write - for a column to skip, or use the form x=NAME,y=NAME", len(l.names), len(cells)))
	}
	for i, name := range header[:min(len(header), len(l.names))] {
		if r := roleOf(name); r != noRole && l.cols.has(r) && l.cols[r] != i && roleOf(l.names[i]) != noRole {
			return nil, atLine(l.line, ambiguous("--columns puts %v in column %d, but the header above has it in column %d; to overrule the header, use the form %v=%d", r, l.cols[r]+1, i+1, r, l.cols[r]+1))
		}
	}
	return l, nil
}

// firstNumbers finds the first line in which all the wanted cells are numbers.
func firstNumbers(top []cursor, ch *choices, use purpose) (*layout, int) {
	if ch.order == nil {
		// A header may yet supply the ID, the tick and the sizes.
		bare := *ch
		use, ch, bare.anchor = forScene, &bare, noAnchor
	}
	for at, c := range top {
		_, comment := uncomment(c.peekLine())
		for _, sep := range []byte(separators) {
			cells, names := c.cells(sep), ch.order
			if names == nil {
				names = make([]string, len(cells))
			}
			l, _ := newLayout(names, sep, ch, use)
			if sep == ',' && slices.ContainsFunc(cells, spacedNumber) {
				continue // "1,5 200,5" is two numbers, not three
			}
			if sep == spaces && hasSpacedCell(c.cells('\t'), len(cells)) {
				continue
			}
			if l.err == nil && l.numbers(cells) == len(l.telling) && (!comment || l.isRow(c)) {
				return l, at
			}
		}
	}
	return nil, 0
}

func spacedNumber(cell string) bool { return strings.Contains(cell, " ") && isNumber(cell) }

// mayBeRow reports whether a line above the first good row could be a bad one.
func (l *layout) mayBeRow(cells []string) bool {
	return len(cells) > 1 && countNumbers(cells) > 0 && (l.sep != spaces || len(cells) <= len(l.names))
}

// headerAbove returns the last of lines if it has a name for each column.
func (l *layout) headerAbove(lines []cursor) []string {
	if len(lines) == 0 {
		return nil
	}
	for _, h := range headings(lines[len(lines)-1]) {
		if h.sep == l.sep && len(h.names) == len(l.names) && countNumbers(h.names) == 0 {
			return h.names
		}
	}
	return nil
}

// hasSpacedCell reports whether tabs give a row of so many words its full width,
// with a cell of several words that would make up for an empty one.
func hasSpacedCell(tabbed []string, words int) bool {
	return len(tabbed) >= words && slices.ContainsFunc(tabbed, func(cell string) bool { return strings.Contains(cell, " ") })
}
