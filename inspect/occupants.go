package inspect

import (
	"fmt"
	"slices"
	"time"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

const (
	maxListed    = 100    // links in a list
	maxOccupants = 15_000 // that are read and highlighted
	// occupantsWait is how long a frame waits for a running evaluation.
	occupantsWait = 20 * time.Millisecond
)

// occupantReader calls Regions.Occupants, which waits for a running evaluation, one
// call at a time and without making a frame wait as long. The handler's turn guards it.
type occupantReader struct {
	pending chan occupantList // nil unless a call is under way
	last    occupantList
}

type occupantList struct {
	region trigger.Handle
	hits   []zones.Hit
}

// read returns a region's occupants, which may be those of the frame before.
func (o *occupantReader) read(rs *trigger.Regions, h trigger.Handle) (hits []zones.Hit, ok bool) {
	select {
	case o.last = <-o.pending:
		o.pending = nil
	default:
	}
	if o.pending == nil {
		result := make(chan occupantList, 1)
		go func() {
			hits, _ := rs.Occupants(nil, h) // a region that has just gone has none
			result <- occupantList{h, hits}
		}()
		o.pending = result
	}
	select {
	case o.last = <-o.pending:
		o.pending = nil
	case <-time.After(occupantsWait):
	}
	return o.last.hits, o.last.region == h
}

// listOccupants lists and highlights a region's occupants. Where they cannot be had, it
// takes the entries that the shape touches, and its title says so.
func (p *painter) listOccupants(d *details, h trigger.Handle, info *trigger.RegionInfo) {
	var hits []zones.Hit
	title, known := "Occupants", false
	if p.paused == nil && info.Occupants <= maxOccupants {
		hits, known = p.occupants.read(p.Regions, h)
	}
	marked, total := hits, len(hits)
	if !known {
		var all bool
		title = "Inside the shape"
		hits, all = p.inside(info, info.Placed)
		if marked, total = hits, len(hits); !all {
			total = max(total, info.Occupants)
			// To highlight some of those in view would say that the others are outside.
			if marked, all = p.inside(info, p.cam.column(1).Shape()); !all {
				marked = nil
			}
		}
	}
	for _, hit := range marked {
		if e, err := p.snap.Get(hit); err == nil && p.cam.sees(p.cam.rect(e.Box)) {
			d.Marks = p.cam.appendRect(d.Marks, p.cam.rect(e.Box))
		}
	}
	var links []link
	for _, hit := range hits[:min(len(hits), maxListed)] {
		links = append(links, link{Item: item{"entry", hit}.String(), Label: p.entryName(hit)})
	}
	d.list(title, links, total)
}

// inside returns the entries in an area that a region touches and counts, and whether
// those are all. It looks at up to maxOccupants.
func (m moment) inside(info *trigger.RegionInfo, area geom.Shape) (hits []zones.Hit, all bool) {
	var seen int
	if f, ok := m.filterOf(info); ok {
		for e, err := range atMost(maxOccupants, m.snap.Search(area, f)) {
			if seen++; err == nil && !skips(info, e.Hit) && info.Placed.Overlaps(e.Box) {
				hits = append(hits, e.Hit)
			}
		}
	}
	slices.SortFunc(hits, zones.Hit.Compare)
	return hits, seen < maxOccupants
}

// filterOf returns all that a region asks of an entry, or false if it watches no layer.
func (w *World) filterOf(info *trigger.RegionInfo) (zones.Filter, bool) {
	f := info.Filter
	f.Layers, f.SkipDisabled = 0, true
	for _, l := range w.Index.Layers() {
		named := info.Filter.Layers == 0 || info.Filter.Layers&zones.Only(l.ID()) != 0
		if named && (info.Target == trigger.Both || l.Options().Static == (info.Target == trigger.Static)) {
			f.Layers |= zones.Only(l.ID())
		}
	}
	return f, f.Layers != 0
}

func skips(info *trigger.RegionInfo, hit zones.Hit) bool {
	return info.SkipFollowed && info.Follow != nil && *info.Follow == hit
}

// listRegions lists the regions that touch an entry and count it.
func (m moment) listRegions(d *details, e zones.Entry) {
	handles, _ := m.regionsAt(e.Box) // it fails only for a closed index, as the frame will
	var links []link
	for _, h := range handles[:min(len(handles), maxShapes)] {
		info, err := m.region(h)
		f, _ := m.filterOf(&info)
		matches := (f.Any == 0 || e.Categories&f.Any != 0) && e.Categories&f.All == f.All && e.Categories&f.None == 0
		if err == nil && matches && f.Layers&zones.Only(e.Layer) != 0 && !e.Disabled && !skips(&info, e.Hit) {
			links = append(links, m.regionLink(h, info.Key))
		}
	}
	d.list("In regions", links[:min(len(links), maxListed)], len(links))
}

// listEvents lists a region's recent events, the latest first.
func (p *painter) listEvents(d *details, h trigger.Handle) {
	past, started := p.history().Of(uint64(h))
	events := list{Title: "Events", Note: "from the next evaluation on", Lines: true}
	if len(past.Events) == cut.HistoryLength {
		events.Note = fmt.Sprint("the last ", cut.HistoryLength)
	} else if started {
		events.Note = fmt.Sprintf("%d since %s", len(past.Events), p.tickLabel(past.Since))
	}
	for _, e := range slices.Backward(past.Events) {
		hit, what := zones.Hit{ID: e.ID, Layer: zones.LayerID(e.Layer)}, trigger.Kind(e.Kind).String()
		if e.Reason != 0 {
			what += ": " + trigger.Reason(e.Reason).String()
		}
		events.Links = append(events.Links, link{item{"entry", hit}.String(), p.entryName(hit), what + ", " + p.tickLabel(e.Tick)})
	}
	d.Lists = append(d.Lists, events)
}

func (p *painter) tickLabel(tick uint64) string {
	if p.player != nil {
		return p.player.Label(tick)
	}
	return fmt.Sprint("tick ", tick)
}
