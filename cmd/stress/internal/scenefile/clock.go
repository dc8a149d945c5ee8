package scenefile

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// dateOrder is how to read a date such as 03/04/2021.
type dateOrder uint8

const (
	dayFirst dateOrder = 1 + iota
	monthFirst
)

// timeCount is what a time counts if it is a number.
type timeCount uint8

const (
	unixTime   timeCount = 1 + iota
	serialDays           // from 30 December 1899, as spreadsheets do
)

// The serial days of 1 January 1970 and 2100.
const serial1970, serial2100 = 25569, 73051

// A clock reads a file's times, as milliseconds since 1970.
type clock struct {
	order dateOrder // from the user, or from the first date that has only one reading
	count timeCount // from the user
	// notSerial is set by a number that cannot be a spreadsheet's date.
	notSerial bool
	// Some spreadsheet's date has the decimals for milliseconds, and some was rounded to a second.
	precise, rounded bool
	// The first date that was read before the order was known, and the first number too
	// small to be a Unix time of our day.
	unsure, small cellAt
}

type cellAt struct {
	text string
	line int
}

var numericDate = regexp.MustCompile(`^(\d{1,4})[-/.](\d{1,2})[-/.](\d{1,4})\.?(?:[T ,]+(.*))?$`)

// read takes a time without a zone for UTC. name is that of its column.
func (c *clock) read(cell, name string, numbers *notation, line int) (uint64, error) {
	cell = strings.TrimPrefix(strings.TrimSpace(cell), "'")
	t, ok := parseTime(cell, time.RFC3339, time.DateTime, "20060102T150405Z0700", "20060102T150405")
	if !ok && isDigits(cell) && len(cell) != 10 && len(cell) != 13 && (strings.HasPrefix(cell, "19") || strings.HasPrefix(cell, "20")) {
		t, ok = parseTime(cell, "20060102150405", "200601021504", "20060102")
	}
	if !ok {
		t, ok = parseTime(cell, "2 Jan 2006 15:04:05", "2-Jan-2006 15:04:05", "Jan 2, 2006 15:04:05")
	}
	if !ok {
		if m := numericDate.FindStringSubmatch(cell); m != nil {
			t, ok = c.date(m, line)
		} else if isNumber(cell) {
			n, err := numbers.float(cell)
			if err != nil {
				return 0, err
			}
			if c.count == serialDays {
				return c.serial(n, cell)
			}
			t, ok = c.unix(n, name, cellAt{cell, line})
		}
	}
	switch {
	case !ok && numericDate.MatchString(cell) && c.order != 0:
		return 0, invalid("%s is not a time with the %s first, as other rows or --columns date= have it", quote(cell), [...]string{dayFirst: "day", monthFirst: "month"}[c.order])
	case !ok:
		return 0, invalid("%s is not a date and time such as 2026-01-26T15:57:02Z, or a Unix time", quote(cell))
	case t.Unix() < 0:
		return 0, invalid("%s is before 1970", quote(cell))
	}
	return uint64(t.Round(time.Millisecond).UnixMilli()), nil
}

func parseTime(text string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// unix tells seconds, milliseconds, microseconds and nanoseconds apart by their size, as
// only one of them gives a date between 1973 and 5138.
func (c *clock) unix(n float64, name string, at cellAt) (time.Time, bool) {
	c.notSerial = c.notSerial || n < serial1970 || n >= serial2100
	if _, unit := splitUnit(name); unit == "ms" {
		n /= 1000
	} else if n < 1e8 && unit != "s" && c.count != unixTime && c.small.line == 0 {
		c.small = at
	}
	for range 3 {
		if n >= 1e11 {
			n /= 1000
		}
	}
	return time.UnixMilli(int64(math.Round(n * 1000))), math.Abs(n) < 1e11
}

// serial reads a spreadsheet's date. Fewer than eight decimals cannot tell milliseconds
// apart, and are taken to the second. But if any date has eight, the others only lack zeros.
func (c *clock) serial(days float64, cell string) (uint64, error) {
	if !(days >= serial1970 && days < serial2100) {
		return 0, invalid("%s is not a spreadsheet's date from 1970 to 2099, as --columns date=serial has it", quote(cell))
	}
	seconds := (days - serial1970) * 24 * 60 * 60
	if _, decimals, _ := strings.Cut(strconv.FormatFloat(days, 'f', -1, 64), "."); len(decimals) >= 8 {
		c.precise = true
	} else if !c.precise {
		seconds, c.rounded = math.Round(seconds), true
	}
	return uint64(math.Round(seconds * 1000)), nil
}

// date reads what numericDate has matched.
func (c *clock) date(m []string, line int) (time.Time, bool) {
	at := func(year, month, day string) (time.Time, bool) {
		layout := "2006 1 2 "
		if len(year) == 2 {
			layout = "06 1 2 "
		}
		rest := strings.NewReplacer(" ", "", "\u202F", "", "UTC", "", "GMT", "").Replace(strings.ToUpper(m[4]))
		for _, hours := range [...]string{"15:04:05", "15:04", "3:04:05PM", "3:04PM", ""} {
			if t, ok := parseTime(year+" "+month+" "+day+" "+rest, layout+hours, layout+hours+"Z07:00", layout+hours+"Z0700", layout+hours+"Z07"); ok {
				return t, true
			}
		}
		return time.Time{}, false
	}
	switch {
	case len(m[1]) == 4:
		return at(m[1], m[2], m[3])
	case c.order == dayFirst:
		return at(m[3], m[2], m[1])
	case c.order == monthFirst:
		return at(m[3], m[1], m[2])
	}
	first, _ := strconv.Atoi(m[1]) // the pattern allows only digits
	second, _ := strconv.Atoi(m[2])
	switch {
	case first > 12:
		c.order = dayFirst
	case second > 12:
		c.order = monthFirst
		return at(m[3], m[1], m[2])
	case first != second && c.unsure.line == 0:
		c.unsure = cellAt{m[0], line}
	}
	return at(m[3], m[2], m[1])
}

// settle ends a reading of the file, and reports whether it must be read again, now that
// the order or the precision of its dates is known.
func (c *clock) settle() (again bool, err error) {
	if c.small.line != 0 && !c.notSerial {
		return false, atLine(c.small.line, ambiguous("%s could be a spreadsheet's date or count seconds; add --columns date=serial or date=unix", quote(c.small.text)))
	}
	unsure := c.unsure
	if c.unsure = (cellAt{}); unsure.line != 0 && c.order == 0 {
		return false, atLine(unsure.line, ambiguous("%s could have the day or the month first, and no other row tells; add --columns date=dmy or date=mdy", quote(unsure.text)))
	}
	return unsure.line != 0 && c.order == monthFirst || c.precise && c.rounded, nil
}
