package scenefile

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
)

// gpxFile is the parts of GPX 1.0 and 1.1 that hold positions.
type gpxFile struct {
	Tracks []struct {
		Name   string     `xml:"name"`
		Points []gpxPoint `xml:"trkseg>trkpt"`
	} `xml:"trk"`
	Routes []struct {
		Name   string     `xml:"name"`
		Points []gpxPoint `xml:"rtept"`
	} `xml:"rte"`
	Waypoints []gpxPoint `xml:"wpt"`
}

type gpxPoint struct {
	Lon  string `xml:"lon,attr"`
	Lat  string `xml:"lat,attr"`
	Ele  string `xml:"ele"`
	Time string `xml:"time"`
	Name string `xml:"name"`
	line int
}

// UnmarshalXML notes the line of the point.
func (p *gpxPoint) UnmarshalXML(d *xml.Decoder, start xml.StartElement) error {
	type fields gpxPoint // without this method
	p.line, _ = d.InputPos()
	return d.DecodeElement((*fields)(p), &start)
}

// gpxPath is a track, a route, or all the waypoints.
type gpxPath struct {
	name   string
	points []gpxPoint
}

func isGPX(text string) bool {
	text = strings.TrimLeft(text, jsonSpace)
	return strings.HasPrefix(text, "<") && strings.Contains(text[:min(len(text), 4096)], "<gpx")
}

// readGPX reads points as the rows of a table. In a trace, each track is an entity, and
// without any times its points are ticks from 0.
func (s *source) readGPX(use purpose, emit func(*record) error) error {
	paths, err := s.gpxPaths(maxXMLTags)
	if err != nil {
		return err
	}
	names := []string{"track", "name", "lon", "lat", "ele", "time", "point"}
	if use == forTrace {
		names[0] = "id"
		if !slices.ContainsFunc(paths, func(p gpxPath) bool {
			return slices.ContainsFunc(p.points, func(p gpxPoint) bool { return p.Time != "" })
		}) {
			names[6] = "tick"
		}
	}
	rows, err := s.namedRows(names, 1, use, emit)
	if err != nil {
		return err
	}
	for i, path := range paths {
		for n, p := range path.points {
			cells := []string{cmp.Or(strings.TrimSpace(path.name), strconv.Itoa(i+1)), p.Name, p.Lon, p.Lat, p.Ele, p.Time, strconv.Itoa(n)}
			for j := range cells {
				cells[j] = strings.TrimSpace(cells[j])
			}
			if cells[5] == "" && rows.cols.has(roleTime) {
				s.warnings.add(pointWithoutTime, p.line)
			} else if err := rows.read(p.line, cells); err != nil {
				return atLine(p.line, err)
			}
		}
	}
	return rows.end()
}

// gpxPaths returns the first of these to have a point: the tracks, the routes, the waypoints.
func (s *source) gpxPaths(maxTags int) ([]gpxPath, error) {
	if n := strings.Count(s.text, "<"); n > maxTags {
		return nil, pastLimit("the GPX has more than the limit of %d tags", maxTags)
	}
	d := xml.NewDecoder(strings.NewReader(s.text))
	d.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // it is UTF-8 by now
	var file gpxFile
	for documents := 0; ; documents++ { // files that were joined add up
		if err := d.Decode(&file); errors.Is(err, io.EOF) && documents > 0 {
			break
		} else if err != nil {
			line, _ := d.InputPos()
			return nil, atLine(line, invalid("not valid GPX: %s", quote(strings.TrimPrefix(err.Error(), "XML syntax error on line "+strconv.Itoa(line)+": "))))
		}
	}
	var tracks, routes []gpxPath
	for _, t := range file.Tracks {
		tracks = append(tracks, gpxPath{t.Name, t.Points})
	}
	for _, r := range file.Routes {
		routes = append(routes, gpxPath{r.Name, r.Points})
	}
	var chosen []gpxPath
	for _, kind := range [][]gpxPath{tracks, routes, {{points: file.Waypoints}}} {
		taken := chosen != nil
		for _, path := range kind {
			for _, p := range path.points {
				if taken {
					s.warnings.add(otherPoints, p.line)
				} else {
					chosen = kind
				}
			}
		}
	}
	if chosen == nil {
		return nil, invalid("the GPX has no track points, route points or waypoints")
	}
	return chosen, nil
}
