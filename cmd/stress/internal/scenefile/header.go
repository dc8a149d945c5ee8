package scenefile

import (
	"errors"
	"slices"
	"strings"
)

// A layout is one way to read a table.
type layout struct {
	names   []string
	cols    columns
	numeric []int    // cols.numeric()
	telling []int    // the columns by which a row is known: those, or else the WKT
	units   []string // the row of units under the header, once it has been met
	sep     byte
	line    int    // of the header, or of the first row if there is none
	body    cursor // where the rows start
	err     error  // why names do not give a full set of columns
}

func newLayout(names []string, sep byte, ch *choices, use purpose) (l *layout, known int) {
	m, err := match(names, ch)
	for r := range roleCount {
		if r != roleTime { // a word that titles use too
			known += m.count(r)
		}
	}
	l = &layout{names: names, sep: sep, err: err}
	if err == nil {
		l.cols, l.err = resolve(names, m, ch, use)
	}
	if l.err == nil {
		l.numeric = l.cols.numeric()
		if l.telling = l.numeric; l.cols.has(roleWKT) {
			l.telling = []int{l.cols[roleWKT]}
		}
	}
	return l, known
}

// numbers counts the cells that hold a number, or WKT, where that belongs.
func (l *layout) numbers(cells []string) int {
	n := 0
	for _, i := range l.telling {
		if i < len(cells) && (isNumber(cells[i]) && !l.cols.has(roleWKT) || l.cols.has(roleWKT) && wktStart.MatchString(cells[i])) {
			n++
		}
	}
	return n
}

// fits reports whether cells would pass for a row.
func (l *layout) fits(cells []string) bool {
	return l.err == nil && l.checkWidth(cells) == nil && l.numbers(cells) == len(l.telling)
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
	if !ch.byPosition() {
		return layoutByName(top, ch, use)
	}
	l, err := layoutByPosition(top, ch, use)
	if picks, ok := ch.asPicks(); err != nil && ok {
		if picked, pickErr := layoutByName(top, &picks, use); pickErr == nil && (len(picked.names) > len(ch.order) || !ch.orderHasRoles()) {
			return picked, nil
		}
	}
	return l, err
}

func layoutByName(top []cursor, ch *choices, use purpose) (*layout, error) {
	l, err := bestHeader(top, ch, use)
	if err != nil {
		return nil, err
	}
	if l == nil || l.err != nil {
		if err := tooWide(top); err != nil {
			return nil, err
		}
	}
	if l == nil {
		return nil, noHeader(top)
	}
	if l.err != nil {
		return nil, atLine(l.line, l.err)
	}
	for _, c := range top {
		if _, comment := uncomment(c.peekLine()); c.line >= l.line || comment {
			continue
		}
		if cells := c.cells(l.sep); l.isHeader(cells) {
			l.line, l.body = c.line, c // what lies between the two is rows, however broken
		} else if l.fits(cells) {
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
	for c := (cursor{text, 1}); len(top) < maxTitleLines && size <= maxRowBytes && c.skipBlank(); c.skipLine() {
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

// bestHeader returns the most convincing header, or nil. Titles and
// comments may mention x and y too, so the row below has the last word.
func bestHeader(top []cursor, ch *choices, use purpose) (*layout, error) {
	work := 0 // bytes split and looked up so far
	var best *layout
	var bestRank []int
	for i, c := range top {
		line := c.peekLine()
		_, comment := uncomment(line)
		if best != nil && !comment && c.line >= best.body.line && best.fits(c.cells(best.sep)) {
			break
		}
		for _, h := range headings(c) {
			if work += len(line); work > maxHeaderWork {
				return nil, atLine(c.line, pastLimit("too much text that could be a header comes before the first row; remove the lines above the header"))
			}
			l, known := newLayout(h.names, h.sep, ch, use)
			if known == 0 {
				continue
			}
			l.line, l.body = c.line, h.body
			first, size := l.firstRow(top[i+1:])
			work += size
			// A row that a separator accounts for is not to be split at spaces, where
			// a name of two words would make up for an empty cell.
			separated := l.sep != spaces && l.fits(first) ||
				l.sep == '\t' && l.err == nil && len(first) == len(l.names) && countNumbers(first) > 0
			// In order of weight: the next row fits, it is as wide, more roles are
			// named, the line is no comment, no role is missing, it has a separator.
			rank := []int{
				count(separated || l.fits(first) || l.err != nil && known > 1 && len(first) == len(l.names) && countNumbers(first) > 1),
				count(separated || len(first) > 1 && filled(first) == filled(l.names)),
				known, count(!comment), count(l.err == nil), count(separated),
			}
			if best == nil || slices.Compare(rank, bestRank) > 0 {
				best, bestRank = l, rank
			}
		}
	}
	return best, nil
}

// firstRow returns the cells of the first row among lines, and how many bytes
// it split to find them.
func (l *layout) firstRow(lines []cursor) (cells []string, size int) {
	// Rows like "#7,1,2" show at once; further on, a mark means a comment.
	const lookAhead = 3
	for i, c := range lines {
		line := c.peekLine()
		_, comment := uncomment(line)
		if c.line < l.body.line || comment && i >= lookAhead {
			continue
		}
		if size += len(line); comment && !l.isRow(c) {
			continue
		}
		if cells := c.cells(l.sep); !l.isUnits(cells) && !isRule(cells) {
			return cells, size
		}
	}
	return nil, size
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

// tooWide reports a line that could not be tried as a header for its width.
func tooWide(top []cursor) error {
	for _, c := range top {
		for _, sep := range []byte(separators) {
			line := cursor{rest: c.peekLine()}
			if _, err := line.row(sep, nil); errors.Is(err, ErrLimit) {
				return atLine(c.line, err)
			}
		}
	}
	return nil
}

// noHeader explains a table in which no line names a known column.
func noHeader(top []cursor) error {
	if strings.HasPrefix(top[0].peekLine(), "<") {
		return atLine(top[0].line, invalid("this is XML or HTML; export the data as CSV, GeoJSON or GPX"))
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
	if slices.ContainsFunc(top[1:], func(c cursor) bool { return isJSON("", c.peekLine()) }) {
		return atLine(top[0].line, invalid("%s is not JSON; remove the lines above the JSON, and any below it", quote(top[0].peekLine())))
	}
	return atLine(top[0].line, invalid("found no header with x and y, longitude and latitude, or minx, miny, maxx and maxy, and no row of numbers, in the first %d lines; the file starts with %s",
		len(top), quote(top[0].peekLine())))
}
