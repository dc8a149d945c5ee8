package scenefile

import (
	"math/big"
	"strconv"
	"strings"
)

// marks is a set of the characters that may be a decimal mark.
type marks uint8

const (
	point marks = 1 << iota
	comma
)

func (m marks) other() marks { return m ^ (point | comma) }

func (m marks) char() string {
	if m == comma {
		return ","
	}
	return "."
}

// A numeral is a cell with its sign and spacing tidied, and its marks not yet
// given a meaning.
type numeral struct {
	sign, digits, exponent string
}

// plain reports whether s is in the form that programs write, which is also
// what keeps hexadecimal, underscores, NaN and Inf from reaching ParseFloat.
func plain(s string) bool {
	for i := range len(s) {
		if b := s[i]; (b < '0' || b > '9') && b != '.' && b != '-' && b != '+' && b != 'e' && b != 'E' {
			return false
		}
	}
	return true
}

func isDigits(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return s != ""
}

func splitNumeral(cell string) numeral {
	s := strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(cell), "°"))
	s = strings.TrimPrefix(s, "'") // a spreadsheet's way to keep a number as text
	s = strings.Map(func(r rune) rune {
		switch r {
		case '−', '–':
			return '-'
		case '\u00A0', '\u202F', '\u2009', '\'', '’':
			return ' '
		}
		if r >= '！' && r <= '～' { // full-width forms
			return r - '！' + '!'
		}
		return r
	}, s)
	var n numeral
	switch {
	case startsWithAny(s, "+-"):
		n.sign, s = s[:1], s[1:]
	case strings.HasSuffix(s, "-"):
		n.sign, s = "-", s[:len(s)-1]
	case strings.HasPrefix(s, "(") && strings.HasSuffix(s, ")"): // a spreadsheet's accounting format
		n.sign, s = "-", s[1:len(s)-1]
	}
	if i := strings.IndexAny(s, "eE"); i >= 0 {
		s, n.exponent = s[:i], s[i:]
	}
	n.digits = s
	return n
}

// spell rewrites n for ParseFloat, taking decimal as its decimal mark. It
// fails if the other marks do not then group the digits properly.
func (n numeral) spell(decimal marks) (string, bool) {
	whole, fraction, cut := strings.Cut(n.digits, decimal.char())
	if fraction != "" && !isDigits(fraction) || whole == "" && fraction == "" {
		return "", false
	}
	if e := n.exponent; e != "" && !isDigits(e[1:]) && (!startsWithAny(e[1:], "+-") || !isDigits(e[2:])) {
		return "", false
	}
	if whole != "" && !isDigits(whole) {
		group := decimal.other().char()
		if !strings.Contains(whole, group) {
			group = " "
		}
		if n.exponent != "" || !grouped(whole, group) {
			return "", false
		}
		whole = strings.ReplaceAll(whole, group, "")
	}
	if cut {
		whole += "." + fraction
	}
	return n.sign + whole + n.exponent, true
}

// grouped accepts 1,234,567 and the Indian 12,34,567.
func grouped(s, mark string) bool {
	first, rest, _ := strings.Cut(s, mark)
	if !isDigits(first) || len(first) > 3 || first[0] == '0' {
		return false
	}
	for {
		group, more, cut := strings.Cut(rest, mark)
		if !isDigits(group) || len(group) > 3 || len(group) < 2 {
			return false
		}
		if !cut {
			return len(group) == 3
		}
		rest = more
	}
}

// readings returns the decimal marks under which n is a number.
func (n numeral) readings() marks {
	var m marks
	for _, decimal := range [...]marks{point, comma} {
		if _, ok := n.spell(decimal); ok {
			m |= decimal
		}
	}
	return m
}

func isNumber(cell string) bool { return splitNumeral(cell).readings() != 0 }

// A notation is what a whole file shows about how it writes numbers. It
// settles cells like 1,234, which alone could be either of two numbers.
type notation struct {
	forced    marks // by the user
	semicolon bool  // the separator, which goes with decimal commas
	decimal   marks // shown to be the decimal mark by some cell
	grouping  marks // shown to group thousands by some cell
	unsure    marks // seen in cells that read both ways
}

// observe takes note of one numeric cell.
func (t *notation) observe(cell string) {
	if !strings.ContainsAny(cell, ".,．，") {
		return
	}
	n := splitNumeral(cell)
	switch m := n.readings(); m {
	case point, comma:
		t.decimal |= m
		if strings.Contains(n.digits, m.other().char()) {
			t.grouping |= m.other()
		}
	case point | comma:
		t.unsure |= markIn(n.digits)
	}
}

func markIn(digits string) marks {
	if strings.Contains(digits, ",") {
		return comma
	}
	return point
}

// settle returns the decimal mark for a cell whose only mark, seen, is
// followed by three digits. It returns 0 if the file does not tell.
func (t *notation) settle(seen marks) marks {
	other := seen.other()
	switch {
	case t.decimal == seen:
		return seen
	case t.decimal == other && t.grouping == seen:
		return other
	case t.decimal == 0 && t.unsure&other == 0 && (seen == point || t.semicolon):
		return seen
	}
	return 0
}

// guesses reports whether only habit, and no other cell, settles how cell is read.
func (t *notation) guesses(cell string) bool {
	if t.decimal != 0 || t.unsure == 0 {
		return false
	}
	return strings.ContainsAny(cell, ".,．，") && splitNumeral(cell).readings() == point|comma
}

// spell returns a cell as ParseFloat spells it.
func (t *notation) spell(cell string) (string, error) {
	if strings.TrimSpace(cell) == "" {
		return "", invalid("the cell is empty")
	}
	n := splitNumeral(cell)
	decimal := n.readings()
	switch {
	case decimal == 0:
		return "", invalid("%s is not a finite number", quote(cell))
	case t.forced != 0:
		decimal = t.forced
	case !strings.ContainsAny(n.digits, ".,"):
		decimal = point
	case decimal == point|comma:
		if decimal = t.settle(markIn(n.digits)); decimal == 0 {
			return "", ambiguous("%s could have a decimal mark or a thousands separator; add --columns decimal=point or decimal=comma", quote(cell))
		}
	}
	s, ok := n.spell(decimal)
	if !ok {
		return "", invalid("%s is not a number with %q as its decimal mark", quote(cell), decimal.char())
	}
	return s, nil
}

func (t *notation) float(cell string) (float64, error) {
	if (t.forced|t.decimal|t.unsure)&comma == 0 && plain(cell) {
		if v, err := strconv.ParseFloat(cell, 64); err == nil {
			return v, nil
		}
	}
	s, err := t.spell(cell)
	if err != nil {
		return 0, err
	}
	v, err := strconv.ParseFloat(s, 64)
	if err != nil {
		return 0, invalid("%s is too large for a float64", quote(cell))
	}
	return v, nil
}

// tick also accepts 12.0 and 1.2e+01, as data frames write whole numbers.
func (t *notation) tick(cell string) (uint64, error) {
	if v, err := strconv.ParseUint(cell, 10, 64); err == nil && v <= maxTick {
		return v, nil
	}
	s, err := t.spell(cell)
	if err != nil {
		return 0, err
	}
	// A float64 would round large ticks together. The bounds keep the exact
	// arithmetic small.
	if e := splitNumeral(s).exponent; len(s) <= 64 && len(e) <= len("e+000") {
		if r, ok := new(big.Rat).SetString(s); ok && r.IsInt() && r.Sign() >= 0 && r.Num().IsInt64() {
			return r.Num().Uint64(), nil
		}
	}
	return 0, invalid("%s is not a whole number from 0 to %d", quote(cell), uint64(maxTick))
}
