package inspect

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

func (r *rig) lists(query, item string) []list {
	return r.frame(view + query + "&select=" + item).Selected.Lists
}

func itemsOf(l list) (items []string) {
	for _, link := range l.Links {
		items = append(items, link.Item)
	}
	return items
}

func TestListsAgreeWithTheRegions(t *testing.T) {
	r := newRig(t)
	static := sure(r.Index.AddLayer(zones.LayerOptions{Name: "static", Static: true}))
	var hits []zones.Hit
	for id := range uint64(16) {
		layer := []*zones.Layer{r.Index.Layer("default"), static}[id/8]
		r.OK(layer.Put(id, geom.Point(geom.Vec{X: float64(id % 5)}), id%4))
		hits = append(hits, zones.Hit{ID: id, Layer: layer.ID()})
	}
	r.OK(r.Index.Disable(5))
	h := sure(r.Regions.Create(trigger.Region{Shape: geom.Circle(geom.Vec{}, 1)}))
	rapid.Check(t, func(rt *rapid.T) {
		upto := func(n uint64) uint64 { return rapid.Uint64Range(0, n).Draw(rt, "n") }
		r.OK(r.Regions.Update(h, trigger.Region{
			Shape: geom.Circle(geom.Vec{}, 2), Target: trigger.Target(upto(2)), Follow: &hits[upto(15)], SkipFollowed: upto(1) == 1,
			Filter: zones.Filter{Any: upto(3), All: upto(1), None: 2 * upto(1), Layers: zones.LayerSet(upto(7))},
		}))
		r.Tick()
		var occupants []string
		for _, hit := range sure(r.Regions.Occupants(nil, h)) {
			occupants = append(occupants, item{"entry", hit}.String())
		}
		for _, query := range []string{"", r.pause()} {
			entry := item{"entry", hits[upto(15)]}.String()
			if got := itemsOf(r.lists(query, regionItem(h))[1]); !slices.Equal(got, occupants) {
				rt.Fatalf("%q lists %v of %v", query, got, occupants)
			}
			if got := r.lists(query, entry)[0].Links; (got != nil) != slices.Contains(occupants, entry) {
				rt.Fatalf("%q has %s in %v, and the region has %v", query, entry, got, occupants)
			}
		}
	})
}

func TestEventsAreKeptOnlyWhileAPageIsOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		h := r.Populate()
		want(t, "a history before any frame", cut.HistoryOf(r.Regions).Load() != nil, false)
		want(t, "at first", r.lists("", regionItem(h))[1].Note, "from the next evaluation on")
		for i := range 3 * cut.HistoryLength {
			r.OK(r.Index.Move(1, geom.Point(geom.Vec{X: float64(50 - 40*(i%2))})))
			r.Tick()
		}
		events := r.lists("", regionItem(h))[1].Links
		want(t, "events", []any{len(events), events[0].Note, events[49].Note}, "[50 enter, tick 150 leave, tick 101]")
		time.Sleep(historyLasts + time.Second)
		r.Tick()
		want(t, "a history a minute later", cut.HistoryOf(r.Regions).Load() != nil, false)
	})
}

func TestOneOfManyRegionsHasEventsOnceSelected(t *testing.T) {
	r := newRig(t)
	var last trigger.Handle
	for range 5000 {
		last = sure(r.Regions.Create(trigger.Region{Shape: geom.Area(0, 0, 1, 1)}))
	}
	r.frame(view)
	r.OK(r.Index.Put(1, geom.Box{}))
	r.Tick()
	want(t, "what was not kept", r.lists("", regionItem(last))[1].Note, "0 since tick 1")
	r.OK(r.Index.Remove(1))
	r.Tick()
	want(t, "what came later", fmt.Sprint(r.lists("", regionItem(last))[1].Links), "[{entry:0:1 1 leave, tick 1}]")
}

func TestACrowdedRegionHighlightsAllInViewOrNone(t *testing.T) {
	r := newRig(t)
	selected := "&select=" + regionItem(sure(r.Regions.Create(trigger.Region{Shape: geom.Area(0, 0, 100, 100)})))
	r.crowd(2 * maxOccupants)
	want(t, "zoomed out", len(r.frame(view+selected).Selected.Marks), 0)
	f := r.frame("u=80&v=80&scale=0.1&w=100&h=100&show=entries" + selected)
	want(t, "zoomed in", []any{len(f.Selected.Marks) / 4, f.Selected.Lists[0].Note}, []any{f.InView, "100 of 30000"})
	want(t, "snapshots that the page shows", f.Stats.Index.Snapshots, 0)
}
