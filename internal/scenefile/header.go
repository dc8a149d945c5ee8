package scenefile

import (
	"slices"
	"strings"
)

// A layout is one way to read a table.
type layout struct {
	names   []string
	cols    columns
	numeric []int // cols.numeric()
	sep     byte
	line    int    // of the header, or of the first row if there is none
	body    cursor // where the rows start
	err     error  // why names do not give a full set of columns
}

func newLayout(names []string, sep byte, ch *choices, use purpose) (l *layout, known int) {
	m, err := match(names, ch)
	for r := range roleCount {
		known += m.count(r)
	}
	l = &layout{names: names, sep: sep, err: err}
	if err == nil {
		l.cols, l.err = resolve(names, m, ch, use)
	}
	if l.err == nil {
		l.numeric = l.cols.numeric()
	}
	return l, known
}

// numbers counts the cells that hold a number where one belongs.
func (l *layout) numbers(cells []string) int {
	n := 0
	for _, i := range l.numeric {
		if i < len(cells) && isNumber(cells[i]) {
			n++
		}
	}
	return n
}

// fits reports whether cells would pass for a row.
func (l *layout) fits(cells []string) bool {
	return l.err == nil && l.checkWidth(cells) == nil && l.numbers(cells) == len(l.numeric)
}

// uncomment returns a line without its comment mark, and whether it had one.
func uncomment(line string) (string, bool) {
	if !startsWithAny(line, "#%") && !strings.HasPrefix(line, "//") {
		return line, false
	}
	return strings.TrimLeft(line, "#%/ "), true
}

// findLayout finds a table's separator, its header and its first row.
func findLayout(text string, ch *choices, use purpose) (*layout, error) {
	top, err := topLines(text)
	if err != nil {
		return nil, err
	}
	if ch.byPosition() {
		return layoutByPosition(top, ch, use)
	}
	l := layoutByHeader(top, ch, use)
	if l == nil {
		return nil, noHeader(top)
	}
	if l.err != nil {
		return nil, atLine(l.line, l.err)
	}
	for _, c := range top {
		line := c.peekLine()
		if _, comment := uncomment(line); c.line < l.line && !comment && l.fits(c.cells(l.sep)) {
			return nil, atLine(c.line, ambiguous("this looks like a row, but the header is below it, on line %d; move it down, or start it with # if it is a title", l.line))
		}
	}
	return l, nil
}

// cells returns the next row without moving, or nil if it is not well formed.
func (c cursor) cells(sep byte) []string {
	cells, err := c.row(sep, nil)
	if err != nil {
		return nil
	}
	return cells
}

// topLines returns the lines among which the header and first row must be.
// Their total size is bounded too, since each is split in several ways.
func topLines(text string) ([]cursor, error) {
	var top []cursor
	size := 0
	for c := (cursor{text, 1}); len(top) <= maxTitleLines && size <= maxRowBytes && c.skipBlank(); c.skipLine() {
		n := len(c.peekLine())
		if n > maxRowBytes {
			return nil, atLine(c.line, pastLimit("the row is longer than the limit of %d MiB", maxRowBytes>>20))
		}
		top, size = append(top, c), size+n
	}
	if top == nil {
		return nil, invalid("the file is empty")
	}
	return top, nil
}

// layoutByHeader returns the most convincing header, or nil. Titles and
// comments may mention x and y too, so the row below has the last word.
func layoutByHeader(top []cursor, ch *choices, use purpose) *layout {
	var best *layout
	var bestRank []int
	for i, c := range top {
		line := c.peekLine()
		_, comment := uncomment(line)
		if best != nil && !comment && c.line >= best.body.line && best.fits(c.cells(best.sep)) {
			break
		}
		for _, h := range headings(c) {
			l, known := newLayout(h.names, h.sep, ch, use)
			if known == 0 {
				continue
			}
			l.line, l.body = c.line, h.body
			first := l.firstRow(top[i+1:])
			rank := []int{
				count(l.fits(first) || l.err != nil && known > 1 && len(first) == len(l.names) && countNumbers(first) > 1),
				count(len(first) > 1 && filled(first) == filled(l.names)),
				known, count(!comment), count(l.err == nil),
			}
			if best == nil || slices.Compare(rank, bestRank) > 0 {
				best, bestRank = l, rank
			}
		}
	}
	return best
}

// firstRow returns the cells of the first row among lines.
func (l *layout) firstRow(lines []cursor) []string {
	for _, c := range lines {
		if _, comment := uncomment(c.peekLine()); c.line < l.body.line || comment && !l.isRow(c) {
			continue
		}
		if cells := c.cells(l.sep); !l.isUnits(cells) && !isRule(cells) {
			return cells
		}
	}
	return nil
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

func countNumbers(cells []string) int {
	n := 0
	for _, cell := range cells {
		n += count(isNumber(cell))
	}
	return n
}

// A heading is one way to take a line as a header.
type heading struct {
	names []string
	sep   byte // of the rows
	body  cursor
}

func headings(c cursor) []heading {
	var all []heading
	// A comment mark may also be a name: "#" often heads a column of numbers.
	for _, sep := range []byte(separators) {
		body := c
		if names, err := body.row(sep, nil); err == nil && len(names) > 1 {
			all = append(all, heading{tidyNames(names, sep), sep, body})
		}
	}
	line, comment := uncomment(c.peekLine())
	if !comment {
		return all
	}
	if key, rest, ok := strings.Cut(line, ":"); ok && !strings.ContainsAny(key, "\t;|,") && len(rest) > 0 {
		line = rest // "# columns: x y"
	}
	c.skipLine()
	var commented []heading
	for _, sep := range []byte(separators) {
		if names := splitLine(line, sep); len(names) > 1 {
			// People type a comment without regard to the rows' separator.
			for _, rowSep := range []byte(string(rune(sep)) + separators) {
				commented = append(commented, heading{tidyNames(names, sep), rowSep, c})
			}
		}
	}
	return append(commented, all...)
}

// tidyNames puts "x [m]" together again after a split at spaces.
func tidyNames(names []string, sep byte) []string {
	if sep != spaces {
		return names
	}
	var out []string
	for _, name := range names {
		if n := len(out); n > 0 && startsWithAny(name, "([") && !strings.Contains(out[n-1], " ") {
			out[n-1] += " " + name
		} else {
			out = append(out, name)
		}
	}
	return out
}

// noHeader explains a table in which no line names a known column.
func noHeader(top []cursor) error {
	if strings.HasPrefix(top[0].peekLine(), "<") {
		return atLine(top[0].line, invalid("this is XML or HTML; export the data as CSV or GeoJSON"))
	}
	for i, c := range top {
		if _, comment := uncomment(c.peekLine()); comment {
			continue
		}
		for _, sep := range []byte(separators) {
			cells := c.cells(sep)
			if countNumbers(cells) < 2 {
				continue
			}
			if i > 0 {
				if names := top[i-1].cells(sep); len(names) == len(cells) && countNumbers(names) == 0 {
					return atLine(top[i-1].line, ambiguous("there are no coordinate columns among %s; name them with --columns x=NAME,y=NAME", list(names)))
				}
			}
			return atLine(c.line, ambiguous("there is no header above this row; add one, or name its %d columns in order with --columns, as in --columns id,x,y", len(cells)))
		}
	}
	return atLine(top[0].line, invalid("found no header with x and y, longitude and latitude, or minx, miny, maxx and maxy, and no row of numbers, in the first %d lines; the file starts with %s",
		len(top), quote(top[0].peekLine())))
}
