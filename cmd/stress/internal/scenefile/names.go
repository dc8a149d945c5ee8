package scenefile

import (
	"regexp"
	"strings"
	"unicode"
)

// A role is what a column means. Those from roleTick on hold numbers.
type role int

const (
	roleID role = iota
	roleWKT
	roleTime
	roleTick
	roleX
	roleY
	roleZ
	roleMinX
	roleMinY
	roleMinZ
	roleMaxX
	roleMaxY
	roleMaxZ
	roleRadius
	roleWidth
	roleHeight
	roleDepth
	roleCount
	noRole role = -1
)

func (r role) String() string {
	return [...]string{"id", "wkt", "time", "tick", "x", "y", "z", "minx", "miny", "minz", "maxx", "maxy", "maxz", "radius", "width", "height", "depth"}[r]
}

// roleOf returns the role that a column's name implies.
func roleOf(name string) role {
	key, _ := splitUnit(name)
	switch key {
	case "id":
		return roleID
	case "tick", "frame":
		return roleTick
	case "time", "timestamp", "datetime":
		return roleTime
	case "wkt", "geometry", "geom", "thegeom", "wktgeom":
		return roleWKT
	case "radius":
		return roleRadius
	case "west", "left", "x1":
		return roleMinX
	case "south", "bottom", "y1":
		return roleMinY
	case "z1":
		return roleMinZ
	case "east", "right", "x2":
		return roleMaxX
	case "north", "top", "y2":
		return roleMaxY
	case "z2":
		return roleMaxZ
	}
	for _, form := range [...]struct {
		affix string
		x     role
	}{
		{"", roleX}, {"pos", roleX}, {"position", roleX}, {"coord", roleX}, {"coordinate", roleX},
		{"point", roleX}, {"decimal", roleX}, {"min", roleMinX}, {"max", roleMaxX},
	} {
		for _, bare := range [...]string{strings.TrimPrefix(key, form.affix), strings.TrimSuffix(key, form.affix)} {
			switch bare {
			case "x", "lon", "lng", "long", "longitude", "easting":
				return form.x
			case "y", "lat", "latitude", "northing":
				return form.x + 1
			case "z":
				return form.x + 2
			}
		}
	}
	return noRole
}

// sizeRoleOf is roleOf for the sizes, which count only beside an anchor: a
// column called height may as well be an altitude.
func sizeRoleOf(name string) role {
	switch key, _ := splitUnit(name); key {
	case "width", "w":
		return roleWidth
	case "height", "h":
		return roleHeight
	case "depth", "d":
		return roleDepth
	}
	return noRole
}

// eitherOrder reports whether the names of two opposite sides leave open which
// is the lesser: corners come in any order, and on a screen Y grows downward.
func eitherOrder(a, b string) bool {
	a, _ = splitUnit(a)
	b, _ = splitUnit(b)
	switch min(a, b) + " " + max(a, b) {
	case "x1 x2", "y1 y2", "z1 z2", "bottom top":
		return true
	}
	return false
}

// namesDegrees reports whether a coordinate's name or unit shows it to be an angle.
func namesDegrees(name, unit string) bool {
	return isDegrees(unit) || lengthUnit(unit) == "" && longitudeName.MatchString(name)
}

// longitudeName finds the word in lon_wgs84, decimalLongitude and startLng, but not in along.
var longitudeName = regexp.MustCompile(`[a-z]L(on|ng)|(?i:longitude|(^|[^a-z]|pos|position|coord|coordinate|point|decimal|min|max)(lon|lng))`)

// splitUnit takes a name like "Min X (cm)" apart into "minx" and "cm".
func splitUnit(name string) (key, unit string) {
	name = strings.ToLower(name)
	if i := strings.IndexAny(name, "/(["); i > 0 {
		name, unit = name[:i], strings.Trim(name[i:], "/()[] ")
	}
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if n := len(words) - 1; n > 0 && isUnit(words[n]) {
		words, unit = words[:n], words[n]
		if n > 1 && words[n-1] == "in" {
			words = words[:n-1]
		}
	}
	return strings.Join(words, ""), unit
}

// lengthUnit returns the symbol of a unit of length, or "" for anything else.
func lengthUnit(s string) string {
	switch s {
	case "mm", "cm", "m", "km", "ft", "mi", "px":
		return s
	case "meter", "meters", "metre", "metres":
		return "m"
	case "kilometer", "kilometers", "kilometre", "kilometres":
		return "km"
	case "miles":
		return "mi"
	case "feet":
		return "ft"
	}
	return ""
}

func isUnit(s string) bool { return isDegrees(s) || lengthUnit(s) != "" }

func isDegrees(s string) bool {
	switch s {
	case "°", "deg", "degree", "degrees", "dd", "degrees_east", "degrees_north":
		return true
	}
	return false
}

// sameName compares names as a person would, without case or padding.
func sameName(a, b string) bool {
	return strings.EqualFold(strings.Join(strings.Fields(a), " "), strings.Join(strings.Fields(b), " "))
}
