package inspect

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

const (
	maxPicked    = 8     // of each kind
	maxPickTried = 2_000 // entries or regions under the pointer
)

// item names an entry, a region or an observer, as "entry:LAYER:ID",
// "region:0:HANDLE" or "view:0:ID".
type item struct {
	kind string
	zones.Hit
}

func (it item) String() string { return fmt.Sprintf("%s:%d:%d", it.kind, it.Layer, it.ID) }

func (w *World) parseItem(text string) (item, error) {
	if parts := strings.SplitN(text, ":", 3); len(parts) == 3 {
		layer, badLayer := strconv.ParseUint(parts[1], 10, 6)
		id, badID := strconv.ParseUint(parts[2], 10, 64)
		kind := parts[0]
		known := kind == "entry" || kind == "region" && w.Regions != nil || kind == "view" && w.Views != nil
		if known && badLayer == nil && badID == nil {
			return item{kind, zones.Hit{ID: id, Layer: zones.LayerID(layer)}}, nil
		}
	}
	return item{}, fmt.Errorf("%.64q names nothing in this world", text)
}

// picked is something under the pointer.
type picked struct {
	Item  string `json:"item"`
	Label string `json:"label"`
	rank  float64
}

// pick answers pick.json, whose camera sees only the few pixels around a click.
// Entries come first, and of each kind the smallest, which is the hardest to hit.
func (h *handler) pick(r *http.Request) ([]picked, error) {
	q, w := r.URL.Query(), &h.world
	cam, hidden, shows, err := parseView(q)
	if err != nil {
		return nil, err
	}
	all, some, column := []picked{}, []picked{}, cam.column(1)
	note := func(it item, label string, b geom.Box) {
		r := cam.rect(b)
		off := max(r.x0-cam.w/2, cam.w/2-r.x1, r.y0-cam.h/2, cam.h/2-r.y1, 0)
		some = append(some, picked{it.String(), label, r.size() + off})
	}
	keep := func() {
		slices.SortFunc(some, func(a, b picked) int { return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.Item, b.Item)) })
		all, some = append(all, some[:min(len(some), maxPicked)]...), some[:0]
	}

	if shows("entries") && ^hidden != 0 {
		snap := w.Index.Snapshot()
		defer snap.Release()
		for e, err := range atMost(maxPickTried, snap.Search(column.Shape(), zones.Filter{Layers: ^hidden})) {
			if err != nil {
				return nil, err
			}
			note(item{"entry", e.Hit}, fmt.Sprint("Entry ", e.ID), e.Box)
		}
		snap.Release()
		keep()
	}
	if w.Regions != nil && shows("regions") {
		handles, err := w.Regions.At(nil, column)
		if err != nil {
			return nil, err
		}
		for _, handle := range handles[:min(len(handles), maxPickTried)] {
			if info, err := w.Regions.Get(handle); err == nil {
				note(item{"region", zones.Hit{ID: uint64(handle)}}, fmt.Sprint("Region ", info.Key), info.Placed.Bounds())
			}
		}
		keep()
	}
	if w.Views != nil && shows("views") {
		for id, info := range atMost(maxShapes, w.Views.All()) {
			if info.Placed.Overlaps(column) {
				note(item{"view", zones.Hit{ID: id}}, fmt.Sprint("View ", id), info.Placed.Bounds())
			}
		}
		keep()
	}
	return all, nil
}
