package scenefile

import "fmt"

// A warningKind is one sort of guess, or of data left out.
type warningKind struct {
	format string // says what was done
	plural string // names what is counted
	fix    string
}

var (
	rowLikeComment    = &warningKind{"left out %s as a comment", "lines", "if it is a row, put quotes around its first cell"}
	notUTF8           = &warningKind{"the text is not UTF-8, and was read as Windows-1252", "lines", "name its encoding, such as shift_jis, windows-1251 or windows-1252, with --encoding"}
	undecodable       = &warningKind{"some text could not be decoded, and shows as \uFFFD", "places", "name the right encoding with --encoding"}
	decimalGuessed    = &warningKind{"took the mark in %s for a decimal mark, though it could separate thousands", "numbers", "settle it with --columns decimal=point or decimal=comma"}
	sizesUnused       = &warningKind{"the rows were read as points, without their width and height", "headers", "for boxes, say where x and y lie with --columns anchor=corner or anchor=centre; for points, add width=-"}
	radiusOfEntry     = &warningKind{"the rows were read as points, as only a region has a radius", "headers", "for boxes, give minx, miny, maxx and maxy; for points, add --columns radius=-"}
	noGeometry        = &warningKind{"left out feature %d, which has no geometry", "features", "the others keep their numbers"}
	cutFeature        = &warningKind{"feature %d has parts on both sides of ±180°, so its box goes round the globe", "features", "stress query --exact tests the parts themselves"}
	uncutFeature      = &warningKind{"took the edge of feature %d from %v to %v the long way, through 0", "features", "if it crosses ±180°, cut the feature in two there, or add --geo"}
	repeatedRow       = &warningKind{"this row replaces line %d, which also has the ID %s at %s", "rows", "the later row wins"}
	radiusInDegrees   = &warningKind{"took the radius %v to be in the unit of the coordinates", "regions", "if they are degrees and it is in metres, add --geo"}
	radiusUnused      = &warningKind{"ignored the radius of feature %d, which is not one point", "features", "on the Earth, --geo makes a corridor of it"}
	distanceInDegrees = &warningKind{"the positions seem to be longitude and latitude, so %s measures in degrees", "files", "for metres, add --geo"}
	smallTime         = &warningKind{"took the time %s for seconds since 1970", "times", "if it counts steps, name it with --columns tick=NAME; if seconds, add --columns date=unix"}
	loneRows          = &warningKind{"each of the %d IDs has one row, so nothing moves", "files", "if they number the rows, name the entities with --columns id=NAME"}
	lateMember        = &warningKind{"ignored the member %s, which the first row lacks", "members", "give the first row every member; an unused radius may be null"}
	pointWithoutTime  = &warningKind{"left out a point that has no time", "points", "the others have one"}
	otherPoints       = &warningKind{"left out a route point or waypoint", "points", "only the tracks are read, or without any the routes"}
	pointRegion       = &warningKind{"the region is a single point", "regions", "for a circle, name its radius with --columns radius=NAME; for a point, add radius=-"}
)

// A warning is the first case of a kind in a file, and the number of cases.
type warning struct {
	*warningKind
	first string
	line  int
	count int
}

// warnings has one warning of each kind, so that a large file cannot flood a terminal.
type warnings []warning

func (ws *warnings) add(d *warningKind, line int, args ...any) {
	for i := range *ws {
		if w := &(*ws)[i]; w.warningKind == d {
			w.count++
			return
		}
	}
	*ws = append(*ws, warning{warningKind: d, first: fmt.Sprintf(d.format, args...), line: line, count: 1})
}

// flush hands the warnings to warn, which may be nil, and forgets them.
func (ws *warnings) flush(path string, warn func(string)) {
	for _, w := range *ws {
		if warn != nil {
			warn(path + ": " + w.String())
		}
	}
	*ws = nil
}

func (w warning) String() string {
	message := fmt.Sprintf("line %d: %s", w.line, w.first)
	if w.count > 1 {
		message += fmt.Sprintf(", the first of %d such %s", w.count, w.plural)
	}
	return message + "; " + w.fix
}
