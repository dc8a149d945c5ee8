package scenefile

import (
	"strings"
	"unicode"
)

// TextCell returns s as the value of a CSV cell that a spreadsheet will not
// run as a formula: text that could start one gets an apostrophe in front. So
// does text that starts with an apostrophe, which keeps different texts
// different. Where the usual separator is not a comma, a spreadsheet starts a new
// cell at a semicolon, a tab or a line break, quoted or not, so the same goes for
// the text after each of those.
//
// Other text, and a plain negative number, is unchanged, so that scripts can
// match it with their input. The result still needs quoting, as by encoding/csv.
func TextCell(s string) string {
	var out strings.Builder
	if startsWithAny(s, "\t\r\n") {
		out.WriteByte('\'')
	}
	for s != "" {
		end := len(s)
		if i := strings.IndexAny(s, ";\t\r\n"); i >= 0 {
			end = i + 1
		}
		if needsApostrophe(s[:end]) {
			out.WriteByte('\'')
		}
		out.WriteString(s[:end])
		s = s[end:]
	}
	return out.String()
}

func needsApostrophe(s string) bool {
	visible := strings.TrimLeftFunc(s, func(r rune) bool {
		return r == '"' || unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf)
	})
	negative := strings.HasPrefix(s, "-") && isDigits(strings.Replace(s[1:], ".", "", 1))
	// East Asian spreadsheets take the full-width signs for the plain ones.
	return strings.HasPrefix(s, "'") || startsWithAny(visible, "=+-@＝＋－＠") && !negative
}

func startsWithAny(s, chars string) bool {
	for _, first := range s {
		return strings.ContainsRune(chars, first)
	}
	return false
}
