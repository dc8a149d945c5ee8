package scenefile

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// Options settle what a file leaves open. The zero value guesses from names.
type Options struct {
	// Columns is the value of the --columns flag, a comma-separated list.
	//
	// "x=East,y=North,id=3" gives roles to columns by name or by number from
	// 1, and the other roles are still guessed; "id=-" turns a role off. The
	// roles are id, tick, time, x, y, z, minx, miny, minz, maxx, maxy, maxz, wkt,
	// radius, width, height and depth. In GeoJSON, id, tick, time and radius name
	// properties.
	//
	// "id,-,x,y" names every column in order, for a table with no header.
	// If it cannot mean that, it picks from the header, as in "East,North".
	//
	// "decimal=comma" or "decimal=point" may be added to either form, and so may
	// "anchor=corner" or "anchor=centre", which makes boxes of width and height,
	// and "date=dmy", "date=mdy", "date=serial" or "date=unix".
	Columns string
	// Encoding is a label of the WHATWG Encoding Standard, such as "shift_jis".
	// The byte order mark of UTF-8 or UTF-16 overrules it.
	Encoding string
	// Exact keeps a scene's lines and polygons, in [Scene.Geometries].
	Exact bool
	// Geo takes X and Y for longitude and latitude, and a radius for metres.
	Geo bool
	// Distance names a flag that measures one, if any. Without Geo, a file that is in
	// degrees then gets a warning.
	Distance string
	// Warn, if set, is told of each kind of guess made and data left out. Of
	// a file that is refused, it hears only about the encoding.
	Warn func(message string)
}

// off, in place of a column, turns a role off.
const off = "-"

// choices are parsed Options.
type choices struct {
	column  [roleCount]string // a name, a number or off; "" leaves it to guess
	order   []string          // names that stand in for the header
	decimal marks
	anchor  anchor
	dates   dateOrder
	times   timeCount

	encoding   encoding.Encoding // nil unless the user named one
	exact, geo bool
}

// An anchor is where x and y lie in a box that is given by its size.
type anchor int

const (
	noAnchor anchor = iota
	corner          // the one with the least coordinates
	centre
)

func (o Options) parse() (choices, error) {
	ch := choices{exact: o.Exact, geo: o.Geo}
	if o.Encoding != "" {
		var err error
		if ch.encoding, err = htmlindex.Get(o.Encoding); err != nil {
			return ch, invalid("%s is no known encoding; give a name such as utf-8, windows-1251, shift_jis or gbk with --encoding", quote(o.Encoding))
		}
	}
	if strings.TrimSpace(o.Columns) == "" {
		return ch, nil
	}
	items := splitLine(strings.ReplaceAll(o.Columns, "\n", " "), ',')
	if items == nil {
		return ch, invalid(`--columns %s is not a list like x=NAME,y=NAME; quote a whole item, as in "x=East, m"`, quote(o.Columns))
	}
	for _, item := range items {
		key, value, pair := strings.Cut(item, "=")
		value = strings.TrimSpace(value)
		r := max(roleOf(key), sizeRoleOf(key))
		switch {
		case !pair:
			ch.order = append(ch.order, item)
		case sameName(key, "decimal") && (sameName(value, "point") || value == "."):
			ch.decimal = point
		case sameName(key, "decimal") && sameName(value, "comma"):
			ch.decimal = comma
		case sameName(key, "decimal"):
			return ch, invalid("--columns %s: write decimal=point or decimal=comma", quote(item))
		case sameName(key, "anchor") && sameName(value, "corner"):
			ch.anchor = corner
		case sameName(key, "anchor") && (sameName(value, "centre") || sameName(value, "center")):
			ch.anchor = centre
		case sameName(key, "anchor"):
			return ch, invalid("--columns %s: write anchor=corner or anchor=centre", quote(item))
		case sameName(key, "date") && sameName(value, "dmy"):
			ch.dates = dayFirst
		case sameName(key, "date") && sameName(value, "mdy"):
			ch.dates = monthFirst
		case sameName(key, "date") && sameName(value, "serial"):
			ch.times = serialDays
		case sameName(key, "date") && sameName(value, "unix"):
			ch.times = unixTime
		case sameName(key, "date"):
			return ch, invalid("--columns %s: write date=dmy, date=mdy, date=serial or date=unix, or name the column with time=NAME", quote(item))
		case r == noRole:
			return ch, invalid("--columns %s: write ROLE=COLUMN, where the role is id, tick, time, x, y, z, minx, miny, minz, maxx, maxy, maxz, wkt, radius, width, height or depth", quote(item))
		case value == "":
			return ch, invalid("--columns %s: name a column, or write %v=- for none", quote(item), r)
		case ch.column[r] != "":
			return ch, invalid("--columns gives %v twice", r)
		default:
			ch.column[r] = value
		}
	}
	if ch.anchor == noAnchor && ch.gives(roleWidth, roleHeight, roleDepth) {
		return ch, invalid("--columns gives a size; add anchor=corner or anchor=centre to say where x and y lie")
	}
	if ch.anchor != noAnchor && ch.geo {
		return ch, invalid("--geo cannot make a box of a width and a height in metres; give west, south, east and north")
	}
	if ch.column != [roleCount]string{} {
		ch.order = ch.order[:filled(ch.order)]
		if len(ch.order) > 0 {
			return ch, invalid("--columns %s mixes two forms; write either x=NAME,y=NAME or a name for every column, as in id,x,y", quote(o.Columns))
		}
		ch.order = nil
	}
	return ch, nil
}

// gives reports whether the user gave a column to any of the roles.
func (ch *choices) gives(roles ...role) bool {
	for _, r := range roles {
		if ch.column[r] != "" && ch.column[r] != off {
			return true
		}
	}
	return false
}

// byPosition reports whether the coordinates can be found without a header.
func (ch *choices) byPosition() bool {
	for _, value := range ch.column {
		if _, err := strconv.Atoi(value); err != nil && value != "" && value != off {
			return false
		}
	}
	return ch.order != nil || ch.gives(roleX) && ch.gives(roleY) || ch.gives(roleMinX) && ch.gives(roleMinY)
}

func (ch *choices) orderHasRoles() bool {
	return slices.ContainsFunc(ch.order, func(name string) bool { return roleOf(name) != noRole })
}

// asPicks takes a bare list as names from the header. Each has the role that
// it implies; two or three that imply none are x, y and z.
func (ch *choices) asPicks() (choices, bool) {
	picks := *ch
	picks.order = nil
	axes := !ch.orderHasRoles() && len(ch.order) <= 3
	for i, name := range ch.order {
		r := roleOf(name)
		if axes {
			r = roleX + role(i)
		}
		if r == noRole || picks.column[r] != "" || name == "" || name == off {
			return picks, false
		}
		picks.column[r] = name
	}
	return picks, len(ch.order) > 1
}
