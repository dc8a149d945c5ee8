package scenefile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// columns holds the index of each role's column, or absent.
type columns [roleCount]int

const absent = -1

func (c *columns) has(r role) bool { return c[r] != absent }

// numeric lists the columns that hold numbers.
func (c *columns) numeric() []int {
	return slices.DeleteFunc(slices.Clone(c[roleTick:]), func(i int) bool { return i == absent })
}

// matches holds the columns that could play each role.
type matches [roleCount][]int

func (m *matches) count(roles ...role) int {
	n := 0
	for _, r := range roles {
		n += min(1, len(m[r]))
	}
	return n
}

func (m *matches) drop(roles ...role) {
	for _, r := range roles {
		m[r] = nil
	}
}

// match finds the candidates for each role: the user's choice, or else the
// columns so named that the user has not given to another role. It goes on
// after a failure, so that the caller can tell how like a header names is.
func match(names []string, ch *choices) (m matches, err error) {
	var taken []int
	for r, want := range ch.column {
		if want == "" || want == off {
			continue
		}
		if m[r] = find(names, want); m[r] == nil && err == nil {
			err = invalid("--columns %v=%s: there is no such column among %s", role(r), quote(want), list(names))
		}
		taken = append(taken, m[r]...)
	}
	for i, name := range names {
		r := roleOf(name)
		if r == noRole && ch.anchor != noAnchor {
			r = sizeRoleOf(name)
		}
		if r != noRole && ch.column[r] == "" && !slices.Contains(taken, i) {
			m[r] = append(m[r], i)
		}
	}
	return m, err
}

// find returns the columns that want stands for, by the strictest rule that
// finds any.
func find(names []string, want string) []int {
	if n, err := strconv.Atoi(want); err == nil && n >= 1 && n <= len(names) {
		return []int{n - 1}
	}
	for _, is := range []func(string) bool{
		func(name string) bool { return name == want },
		func(name string) bool { return sameName(name, want) },
		func(name string) bool { key, _ := splitUnit(name); return sameName(key, want) },
	} {
		var found []int
		for i, name := range names {
			if is(name) {
				found = append(found, i)
			}
		}
		if found != nil {
			return found
		}
	}
	return nil
}

// resolve picks one column for each role that the file's purpose needs.
func resolve(names []string, m matches, ch *choices, use purpose) (columns, error) {
	var cols columns
	switch {
	case use != forTrace:
		m.drop(roleTick, roleTime)
	case ch.gives(roleTick) && ch.gives(roleTime):
		return cols, invalid("--columns gives both tick and time; give one")
	case ch.gives(roleTime):
		m.drop(roleTick)
	case m.count(roleTick) > 0:
		m.drop(roleTime)
	}
	if use != forRegions {
		m.drop(roleRadius)
	}
	if err := m.chooseGeometry(names, ch); err != nil {
		return cols, err
	}
	for r := range roleCount {
		switch {
		case len(m[r]) > 1:
			a, b := m[r][0], m[r][1]
			return cols, ambiguous("%s and %s could both be %v; choose with --columns %v=%d or %v=%d",
				label(names, a), label(names, b), r, r, a+1, r, b+1)
		case len(m[r]) == 1:
			cols[r] = m[r][0]
		case use == forTrace && r == roleID && ch.column[r] != off:
			return cols, invalid("a trace needs an id column, and there is none among %s; name it with --columns id=NAME, or for one entity add id=-", list(names))
		case use == forTrace && r == roleTick && !cols.has(roleTime):
			return cols, invalid("a trace needs a tick, frame, time or timestamp column, and there is none among %s; name it with --columns tick=NAME or time=NAME", list(names))
		default:
			cols[r] = absent
		}
	}
	if cols.has(roleX) && cols[roleX] == cols[roleY] {
		return cols, invalid("--columns gives %s to both x and y", label(names, cols[roleX]))
	}
	return cols, checkUnits(names, &cols, ch)
}

// chooseGeometry keeps the columns of points, of boxes or of WKT.
func (m *matches) chooseGeometry(names []string, ch *choices) error {
	points, boxes := []role{roleX, roleY}, []role{roleMinX, roleMinY, roleMaxX, roleMaxY}
	isPoint, isBox := m.count(points...) == len(points), m.count(boxes...) == len(boxes)
	wantPoint, wantBox := ch.gives(points...), ch.gives(boxes...)
	if m.count(roleWKT) > 0 && (ch.gives(roleWKT) || !isPoint && !isBox && !wantPoint && !wantBox) {
		m.drop(roleX, roleY, roleZ, roleMinX, roleMinY, roleMinZ, roleMaxX, roleMaxY, roleMaxZ, roleWidth, roleHeight, roleDepth)
		return nil
	}
	m.drop(roleWKT)
	needed := points
	switch {
	case wantPoint && wantBox:
		return invalid("--columns gives both a point (x, y) and a box (minx, miny, maxx, maxy); give one")
	case wantBox && ch.anchor != noAnchor:
		return invalid("--columns gives both a box (minx, miny, maxx, maxy) and an anchor, which goes with x, y, width and height; give one")
	case ch.anchor != noAnchor:
		needed = append(needed, roleWidth, roleHeight)
		m.drop(roleMinX, roleMinY, roleMinZ, roleMaxX, roleMaxY, roleMaxZ, roleRadius)
		if ch.gives(roleDepth) {
			needed = append(needed, roleZ)
		} else if m.count(roleZ) == 0 {
			m.drop(roleDepth)
		}
	case isPoint && isBox && !wantPoint && !wantBox:
		return ambiguous("there are columns for both a point and a box; choose with --columns x=%d for the point or minx=%d for the box",
			m[roleX][0]+1, m[roleMinX][0]+1)
	case wantBox || !wantPoint && !isPoint && m.count(boxes...) > m.count(points...):
		needed = boxes
		m.drop(roleX, roleY, roleRadius)
		if m.count(roleMinZ, roleMaxZ) > 0 {
			needed = append(needed, roleMinZ, roleMaxZ)
			m.drop(roleZ)
		}
	default:
		m.drop(roleMinX, roleMinY, roleMinZ, roleMaxX, roleMaxY, roleMaxZ)
	}
	var missing, fix []string
	for _, r := range needed {
		if m[r] == nil {
			missing, fix = append(missing, r.String()), append(fix, r.String()+"=NAME")
		}
	}
	if missing != nil {
		return invalid("there is no %s column among %s; name it with --columns %s",
			strings.Join(missing, " or "), list(names), strings.Join(fix, ","))
	}
	return nil
}

// checkUnits refuses x/cm beside y/m: nothing is converted, so the plane would
// be stretched. Height often has a unit of its own and is left alone.
func checkUnits(names []string, cols *columns, ch *choices) error {
	first, firstUnit := absent, ""
	for _, r := range [...]role{roleX, roleY, roleMinX, roleMinY, roleMaxX, roleMaxY, roleRadius, roleWidth, roleHeight} {
		if !cols.has(r) || ch.gives(r) {
			continue
		}
		_, unit := splitUnit(names[cols[r]])
		switch unit = lengthUnit(unit); {
		case unit == "":
		case first == absent:
			first, firstUnit = cols[r], unit
		case unit != firstUnit:
			return ambiguous("%s and %s have different units, and none are converted; to use the numbers as they are, add --columns %v=%d",
				label(names, first), label(names, cols[r]), r, cols[r]+1)
		}
	}
	return nil
}

// warnOfSizes warns of points that come with a size that nothing reads.
func (l *layout) warnOfSizes(ch *choices, w *warnings) {
	unused := func(r role) bool {
		i := slices.IndexFunc(l.names, func(name string) bool { return sizeRoleOf(name) == r || roleOf(name) == r })
		return i >= 0 && ch.column[r] != off && !slices.Contains(l.cols[:], i)
	}
	switch {
	case !l.cols.has(roleX) || l.cols.has(roleRadius) || l.cols.has(roleWidth):
	case unused(roleWidth) && unused(roleHeight):
		w.add(sizesUnused, l.line)
	case unused(roleRadius):
		w.add(radiusOfEntry, l.line)
	}
}

// label names a column in a message.
func label(names []string, i int) string {
	if names[i] == "" {
		return fmt.Sprintf("column %d", i+1)
	}
	return fmt.Sprintf("column %d (%s)", i+1, quote(names[i]))
}

// list shows a header in a message.
func list(names []string) string {
	const most = 12
	if filled(names) == 0 {
		return fmt.Sprintf("the %d columns", len(names))
	}
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, quote(name))
	}
	if len(names) > most {
		shown = append(shown, "…")
	}
	return strings.Join(shown, ", ")
}
