package scenefile

import "strings"

// spaces, as a separator, stands for any run of spaces and tabs.
const spaces = ' '

// separators are tried in this order. A comma comes after those that allow
// decimal commas, and spaces, which occur inside cells, come last.
const separators = "\t;|, "

// A cursor is a place in a table's text. It is a value, so looking ahead is a
// copy. encoding/csv cannot stand in for it: that has no runs of spaces, no
// padding after a quote and no way to tell a comment from an ID like "#7".
type cursor struct {
	rest string
	line int
}

// peekLine returns the current line, trimmed.
func (c cursor) peekLine() string {
	line, _, _ := strings.Cut(c.rest, "\n")
	return strings.TrimSpace(line)
}

func (c *cursor) skipLine() {
	_, c.rest, _ = strings.Cut(c.rest, "\n")
	c.line++
}

// skipBlank moves past lines with nothing but separators and empty quotes,
// and reports whether any text is left.
func (c *cursor) skipBlank() bool {
	for c.rest != "" {
		rest := strings.TrimLeft(c.rest, separators+"\f\v\u00A0")
		for strings.HasPrefix(rest, `""`) {
			rest = strings.TrimLeft(rest[2:], separators)
		}
		if rest != "" && rest[0] != '\n' {
			return true
		}
		c.skipLine()
	}
	return false
}

// row appends the cells of the next row to cells[:0] and moves past it.
func (c *cursor) row(sep byte, cells []string) ([]string, error) {
	cells = cells[:0]
	s := c.rest[:min(len(c.rest), maxRowBytes+1)]
	i := 0
	for {
		i = skipPadding(s, i, sep)
		if sep == spaces && (i == len(s) || s[i] == '\n') {
			break
		}
		if len(cells) == maxColumns {
			return nil, pastLimit("the row has more than the limit of %d columns", maxColumns)
		}
		start := i
		if i < len(s) && s[i] == '"' {
			n := quotedLength(s[i:])
			if n < 0 && len(s) < len(c.rest) {
				return nil, pastLimit("the quote that opens cell %d is not closed within the limit of %d MiB a row", len(cells)+1, maxRowBytes>>20)
			}
			if n < 0 {
				return nil, invalid("the quote that opens cell %d is never closed", len(cells)+1)
			}
			cells = append(cells, strings.ReplaceAll(s[i+1:i+n-1], `""`, `"`))
			if i += n; sep != spaces {
				i = skipPadding(s, i, sep)
			}
			if i < len(s) && !endsCell(s[i], sep) {
				return nil, invalid(`text follows the closing quote of cell %d; write a quote inside quotes as ""`, len(cells))
			}
		} else {
			for i < len(s) && !endsCell(s[i], sep) {
				i++
			}
			cells = append(cells, strings.TrimSpace(s[start:i]))
		}
		if i == len(s) || s[i] == '\n' {
			break
		}
		i++
	}
	if i > maxRowBytes {
		return nil, pastLimit("the row is longer than the limit of %d MiB", maxRowBytes>>20)
	}
	c.line += 1 + strings.Count(s[:i], "\n")
	c.rest = c.rest[min(i+1, len(c.rest)):]
	return cells, nil
}

// splitLine returns the cells of one line, or nil if it is not well formed.
func splitLine(line string, sep byte) []string {
	return cursor{rest: line}.cells(sep)
}

func endsCell(b, sep byte) bool {
	return b == sep || b == '\n' || b == '\t' && sep == spaces
}

func skipPadding(s string, i int, sep byte) int {
	for i < len(s) && (s[i] == ' ' || s[i] == '\t' && sep != '\t') {
		i++
	}
	return i
}

// quotedLength measures the quoted text that s starts with, both quotes
// included. It returns -1 if the quote is not closed.
func quotedLength(s string) int {
	for i := 1; ; i++ {
		n := strings.IndexByte(s[i:], '"')
		if n < 0 {
			return -1
		}
		if i += n + 1; i == len(s) || s[i] != '"' {
			return i
		}
	}
}

// filled returns the number of cells up to the last that is not empty.
func filled(cells []string) int {
	n := len(cells)
	for n > 0 && cells[n-1] == "" {
		n--
	}
	return n
}
