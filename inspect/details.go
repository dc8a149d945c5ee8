package inspect

import (
	"fmt"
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

	Rings  [][]int32 `json:"rings"`
	Bounds []int32   `json:"bounds"`
	Center []float64 `json:"center"` // on the plane, for the map to follow

	// Only if it can be edited.
	Fields    []fieldText `json:"fields"`
	Resizable bool        `json:"resizable"` // by dragging a corner
}

type fieldText struct {
	Name   string   `json:"name"`
	Values []string `json:"values"`
}

func (d *details) row(label, format string, args ...any) {
	d.Rows = append(d.Rows, [2]string{label, fmt.Sprintf(format, args...)})
}

func (p *painter) describe(text string, editable bool) (*details, error) {
	it, err := p.world.parseItem(text)
	if err != nil {
		return nil, err
	}
	d := &details{Item: text}
	var shape geom.Shape
	var bounds geom.Box
	switch it.kind {
	case "entry":
		shape, bounds, err = d.entry(p.world, it.Hit)
	case "region":
		shape, err = d.region(p.world, trigger.Handle(it.ID))
		bounds = shape.Bounds()
	default:
		shape, err = d.view(p.world, it.ID)
		bounds = shape.Bounds()
	}
	if err != nil && statusOf(err) == http.StatusNotFound {
		return &details{Item: text, Gone: true}, nil
	} else if err != nil {
		return nil, err
	}
	if shape.Err() == nil {
		center := swap(p.cam.plane, bounds.Center())
		d.Center = []float64{clamp(center.X, -far, far), clamp(center.Y, -far, far)}
		d.Rings, d.Bounds = p.outline(shape), p.cam.appendRect(nil, p.cam.rect(bounds))
		d.row("Min", "%s", short(bounds.Min))
		d.row("Max", "%s", short(bounds.Max))
	}
	if editable {
		if f, err := p.world.formOf(it); err == nil {
			d.Fields, d.Resizable = f.texts(), f.resize != nil
		}
	}
	return d, nil
}

func (d *details) entry(w *World, hit zones.Hit) (geom.Shape, geom.Box, error) {
	snap := w.Index.Snapshot()
	e, err := snap.Get(hit)
	if snap.Release(); err != nil {
		return geom.Shape{}, geom.Box{}, err
	}
	d.Title = fmt.Sprint("Entry ", e.ID)
	d.row("Layer", "%s", w.layerName(e.Layer))
	d.row("Categories", "%#x", e.Categories)
	if e.Disabled {
		d.row("State", "disabled")
	}
	if w.Regions != nil {
		if in, err := w.Regions.Containing(nil, e); err == nil {
			d.row("In regions", "%d", len(in))
		}
	}
	if vs := w.volumesIn(e.Layer); vs != nil {
		if v, err := vs.Get(e.ID); err == nil {
			d.Title = fmt.Sprint("Volume ", e.ID)
			d.row("Shape", "%s", [...]string{"box", "sphere", "capsule"}[v.Shape])
			d.row("Position", "%s", short(v.Transform.Position))
			d.row("Oriented", "%s", short(v.Oriented().Size))
			d.row("Detection", "%s", short(e.Box.Size()))
			return v.Placed(), e.Box, nil
		}
	}
	return e.Box.Shape(), e.Box, nil
}

func (d *details) region(w *World, h trigger.Handle) (geom.Shape, error) {
	// Not Occupants or Status: they would hold up the next evaluation.
	info, err := w.Regions.Get(h)
	if err != nil {
		return geom.Shape{}, err
	}
	d.Title = fmt.Sprint("Region ", info.Key)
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
	d.watching(w, info.Filter, info.Follow, info.ExitMargin)
	return info.Placed, nil
}

func (d *details) view(w *World, id uint64) (geom.Shape, error) {
	info, err := w.Views.Get(id)
	if err != nil {
		return geom.Shape{}, err
	}
	d.Title = fmt.Sprint("View ", id)
	d.row("Sees", "%d", info.Seen)
	d.row("Shape", "%s", fieldsOf(info.Shape).kind)
	d.row("Refreshed", "%s", every(info.Frequency.Ticks()))
	if rule := info.Predicate.String(); rule != "" {
		d.row("Rule", "%s", rule)
	}
	if info.Nearest > 0 {
		d.row("Keeps", "the nearest %d", info.Nearest)
	}
	d.watching(w, info.Filter, info.Follow, info.ExitMargin)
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
		d.row("Follows", "%d in %s", follow.ID, w.layerName(follow.Layer))
	}
	if margin > 0 {
		d.row("Exit margin", "%g", margin)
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

// short rounds for reading. Fields to edit keep every digit.
func short(v geom.Vec) string {
	text := func(x float64) string { return strings.Replace(strconv.FormatFloat(x, 'g', 7, 64), "Inf", "∞", 1) }
	return text(v.X) + ", " + text(v.Y) + ", " + text(v.Z)
}
