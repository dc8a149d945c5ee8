package scenefile

import (
	"regexp"
	"strings"

	"github.com/paulmach/orb"
	"github.com/paulmach/orb/encoding/wkt"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/geom/geojson"
)

// wktStart finds the type of a geometry, after the SRID that PostGIS puts first.
var wktStart = regexp.MustCompile(`(?i)^\s*(?:SRID=\d+;\s*)?((?:MULTI)?(?:POINT|LINESTRING|POLYGON)|GEOMETRYCOLLECTION)\s*(ZM|Z|M)?\s*(?:\(|EMPTY)`)

// orb lacks two forms: an empty point, and several points with no brackets around each.
var (
	emptyPoint = regexp.MustCompile(`\bPOINT EMPTY`)
	barePoints = regexp.MustCompile(`MULTIPOINT ?\([^()]*\)`)
	bracketing = strings.NewReplacer("(", "((", ",", "),(", ")", "))")
)

// maxCollections bounds the nesting of one cell, which orb reads in quadratic time.
const maxCollections = 8

// readWKT reads a cell of well-known text. An empty cell is an empty geometry.
func readWKT(cell string) (g geojson.Geometry, err error) {
	cell = strings.Join(strings.Fields(cell), " ")
	at := wktStart.FindStringSubmatchIndex(cell)
	switch {
	case cell == "":
		return g, nil
	case at == nil:
		return g, invalid("%s is not WKT, such as POINT (1 2)", quote(cell))
	case at[4] >= 0:
		return g, invalid("%s has heights or measures; export the WKT in 2D, or use GeoJSON", quote(cell))
	}
	text := strings.ToUpper(cell[at[2]:])
	if strings.Count(text, "COLLECTION") > maxCollections {
		return g, pastLimit("the WKT has more than the limit of %d collections", maxCollections)
	}
	if strings.Contains(text, "MULTIPOINT") || strings.Contains(text, "EMPTY") {
		text = barePoints.ReplaceAllStringFunc(emptyPoint.ReplaceAllString(text, "MULTIPOINT EMPTY"), bracketing.Replace)
	}
	parsed, err := wkt.Unmarshal(text)
	if addWKT(&g, parsed); err != nil || g.Bounds().Check() != nil {
		return g, invalid("%s is not WKT with two finite numbers for each position", quote(cell))
	}
	return g, nil
}

func addWKT(g *geojson.Geometry, parsed orb.Geometry) {
	path := func(points []orb.Point) (path []geom.Vec) {
		for _, p := range points {
			path = append(path, geom.Vec{X: p.X(), Y: p.Y()})
		}
		return path
	}
	switch parsed := parsed.(type) {
	case orb.Point:
		addWKT(g, orb.LineString{parsed})
	case orb.LineString:
		if len(parsed) > 0 {
			g.Lines = append(g.Lines, path(parsed))
		}
	case orb.Polygon:
		var rings [][]geom.Vec
		for _, ring := range parsed {
			if len(ring) > 0 && ring[0] != ring[len(ring)-1] {
				ring = append(ring, ring[0])
			}
			if len(ring) > 0 {
				rings = append(rings, path(ring))
			}
		}
		if rings != nil {
			g.Polygons = append(g.Polygons, rings)
		}
	case orb.MultiPoint:
		addEachWKT(g, parsed)
	case orb.MultiLineString:
		addEachWKT(g, parsed)
	case orb.MultiPolygon:
		addEachWKT(g, parsed)
	case orb.Collection:
		addEachWKT(g, parsed)
	}
}

func addEachWKT[G orb.Geometry](g *geojson.Geometry, parts []G) {
	for _, part := range parts {
		addWKT(g, part)
	}
}
