package scenefile

import (
	"strings"
	"unicode"
)

// TextCell returns s as the value of a CSV cell that a spreadsheet will not
// run as a formula: text that could start one gets an apostrophe in front. So
// does text that starts with an apostrophe, which keeps different texts
// different: removing one leading apostrophe always gives s back.
//
// Other text, and a plain negative number, is unchanged, so that scripts can
// match it with their input. The result still needs quoting, as by encoding/csv.
func TextCell(s string) string {
	visible := strings.TrimLeftFunc(s, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf)
	})
	negative := strings.HasPrefix(s, "-") && isDigits(strings.Replace(s[1:], ".", "", 1))
	// East Asian spreadsheets take the full-width signs for the plain ones.
	if startsWithAny(s, "'\t\r\n") || startsWithAny(visible, "=+-@＝＋－＠") && !negative {
		return "'" + s
	}
	return s
}

func startsWithAny(s, chars string) bool {
	for _, first := range s {
		return strings.ContainsRune(chars, first)
	}
	return false
}
