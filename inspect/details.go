package inspect

import (
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// details describes the selected item. Numbers are text, which keeps every
// digit of an ID and allows infinities.
type details struct {
	Item  string      `json:"item"`
	Gone  bool        `json:"gone"`
	Title string      `json:"title"`
	Rows  [][2]string `json:"rows"`
	Lists []list      `json:"lists"`

	Rings  [][]int32 `json:"rings"`
	Bounds []int32   `json:"bounds"`
	Center []float64 `json:"center"` // on the plane, for the map to follow
	Around []float64 `json:"around"` // for the map to fit
	Marks  []int32   `json:"marks"`  // four sides for each occupant in view

	// Only if it can be edited.
	Fields    []fieldText `json:"fields"`
	Resizable bool        `json:"resizable"` // by dragging a corner
}

// list is other items that the selected one has to do with.
type list struct {
	Title string `json:"title"`
	Note  string `json:"note"`
	Lines bool   `json:"lines"` // each link has a line of its own
	Links []link `json:"links"`
}

type fieldText struct {
	Name   string   `json:"name"`
	Values []string `json:"values"`
}

func (d *details) row(label, format string, args ...any) {
	d.Rows = append(d.Rows, [2]string{label, fmt.Sprintf(format, args...)})
}

func (d *details) list(title string, links []link, total int) {
	note := strconv.Itoa(total)
	if len(links) < total {
		note = fmt.Sprint(len(links), " of ", total)
	}
	d.Lists = append(d.Lists, list{Title: title, Note: note, Links: links})
}

func (p *painter) describe(text string, editable bool) (*details, error) {
	it, err := parseItem(text)
	if err != nil {
		return nil, err
	}
	d := &details{Item: text}
	var shape geom.Shape
	var bounds geom.Box
	switch it.kind {
	case "entry":
		shape, bounds, err = p.describeEntry(d, it.Hit)
	case "region":
		shape, err = p.describeRegion(d, trigger.Handle(it.ID))
		bounds = shape.Bounds()
	default:
		shape, err = p.describeView(d, it.ID)
		bounds = shape.Bounds()
	}
	if err != nil && statusOf(err) == http.StatusNotFound {
		return &details{Item: text, Gone: true}, nil
	} else if err != nil {
		return nil, err
	}
	if shape.Err() == nil {
		s := newExtent(&p.cam).add(bounds).sides()
		d.Center, d.Around = []float64{(s[0] + s[2]) / 2, (s[1] + s[3]) / 2}, p.around(bounds, it.kind == "entry")
		d.Rings, d.Bounds = p.outline(shape), p.cam.appendRect(nil, p.cam.rect(bounds))
		d.sides(bounds)
	}
	if editable {
		if f, err := p.formOf(it); err == nil {
			d.Fields, d.Resizable = f.texts(), f.resize != nil
		}
	}
	return d, nil
}

func (d *details) sides(b geom.Box) {
	lo, hi := coordinates(b.Min), coordinates(b.Max)
	for i, axis := range axes {
		text := number(lo[i])
		if hi[i] != lo[i] {
			text += " to " + number(hi[i])
		}
		d.row(axis, "%s", strings.ReplaceAll(text, "Inf", "∞"))
	}
}

func (m moment) describeEntry(d *details, hit zones.Hit) (geom.Shape, geom.Box, error) {
	if int(hit.Layer) >= len(m.Index.Layers()) {
		return geom.Shape{}, geom.Box{}, zones.ErrNotFound
	}
	e, err := m.snap.Get(hit)
	if err != nil {
		return geom.Shape{}, geom.Box{}, err
	}
	d.Title = m.entryLink(hit).Label
	d.row("Layer", "%s", m.layerName(e.Layer))
	d.row("Categories", "%#x", e.Categories)
	if e.Disabled {
		d.row("State", "disabled")
	}
	if m.Regions != nil {
		m.listRegions(d, e)
	}
	if v, ok := m.volume(hit); ok {
		d.Title = "Volume " + m.entryName(hit)
		d.row("Shape", "%s", [...]string{"box", "sphere", "capsule"}[v.Shape])
		d.row("Position", "%s", vector(v.Transform.Position))
		d.row("Oriented", "%s", vector(v.Oriented().Size))
		d.row("Detection", "%s", vector(e.Box.Size()))
		return v.Placed(), e.Box, nil
	}
	return e.Box.Shape(), e.Box, nil
}

func (p *painter) describeRegion(d *details, h trigger.Handle) (geom.Shape, error) {
	info, err := p.region(h)
	if err != nil {
		return geom.Shape{}, err
	}
	d.Title = p.regionLink(h, info.Key).Label
	d.row("Occupants", "%d", info.Occupants)
	d.row("Shape", "%s", fieldsOf(info.Shape).kind)
	d.row("Handle", "%#x", uint64(h))
	d.row("Evaluated", "%s", every(max(info.Every, 1)))
	if info.Target != trigger.Dynamic {
		d.row("Watches", "%s layers", map[trigger.Target]string{trigger.Static: "static", trigger.Both: "static and dynamic"}[info.Target])
	}
	if info.Swept {
		d.row("Swept", "yes")
	}
	if info.Dwell > 0 {
		d.row("Dwell", "%d ticks", info.Dwell)
	}
	d.watching(p.World, info.Filter, info.Follow, info.ExitMargin)
	p.listOccupants(d, h, &info)
	p.listEvents(d, h)
	return info.Placed, nil
}

func (m moment) describeView(d *details, id uint64) (geom.Shape, error) {
	info, err := m.view(id)
	if err != nil {
		return geom.Shape{}, err
	}
	d.Title = viewLink(id).Label
	d.row("Sees", "%d", info.Seen)
	d.row("Shape", "%s", fieldsOf(info.Shape).kind)
	d.row("Refreshed", "%s", every(info.Frequency.Ticks()))
	if rule := info.Predicate.String(); rule != "" {
		d.row("Rule", "%s", rule)
	}
	if info.Nearest > 0 {
		d.row("Keeps", "the nearest %d", info.Nearest)
	}
	if info.Occluders != nil {
		d.row("Occluders", "block its sight")
	}
	d.watching(m.World, info.Filter, info.Follow, info.ExitMargin)
	return info.Placed, nil
}

// watching adds what regions and observers have in common.
func (d *details) watching(w *World, f zones.Filter, follow *zones.Hit, margin float64) {
	var terms []string
	for i, bits := range []uint64{f.Any, f.All, f.None} {
		if bits != 0 {
			terms = append(terms, fmt.Sprintf("%s %#x", [...]string{"any", "all", "none"}[i], bits))
		}
	}
	if terms != nil {
		d.row("Filter", "%s", strings.Join(terms, ", "))
	}
	var layers []string
	for _, l := range w.Index.Layers() {
		if f.Layers&zones.Only(l.ID()) != 0 {
			layers = append(layers, l.Options().Name)
		}
	}
	if layers != nil {
		d.row("Layers", "%s", strings.Join(layers, ", "))
	}
	if follow != nil {
		d.Lists = append(d.Lists, list{Title: "Follows", Note: w.layerName(follow.Layer), Links: []link{w.entryLink(*follow)}})
	}
	if margin > 0 {
		d.row("Exit margin", "%s", number(margin))
	}
}

func (w *World) layerName(id zones.LayerID) string {
	if layers := w.Index.Layers(); int(id) < len(layers) {
		return layers[id].Options().Name
	}
	return fmt.Sprint("layer ", id)
}

func every(ticks int) string {
	switch ticks {
	case 0:
		return "never"
	case 1:
		return "every tick"
	}
	return fmt.Sprintf("every %d ticks", ticks)
}

var axes = [...]string{"X", "Y", "Z"}

func coordinates(v geom.Vec) [3]float64 { return [...]float64{v.X, v.Y, v.Z} }

// number gives every digit of x, with an exponent only where it would run to many zeros.
func number(x float64) string {
	if size := math.Abs(x); size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.FormatFloat(x, 'g', -1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

func vector(v geom.Vec) string { return number(v.X) + ", " + number(v.Y) + ", " + number(v.Z) }
