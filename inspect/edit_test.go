package inspect

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

func set(field string, index int, value string) string {
	return fmt.Sprintf(`"set":[{"field":%q,"index":%d,"value":%q}]`, field, index, value)
}

func (r *rig) edit(item, change string) (status int, answer string) {
	w := r.post(fmt.Sprintf(`{"item":%q,%s}`, item, change))
	return w.Code, w.Body.String()
}

func TestEditKeepsAShapesKindAndARegionsOptions(t *testing.T) {
	r, at := newRig(t), geom.Vec{X: 0.1, Y: 2, Z: 3}
	sector := geom.Sector(at, 1, 2, 3)
	for _, c := range []struct {
		from   geom.Shape
		change string
		to     geom.Shape
	}{
		{geom.Area(0.1, 0, 4, 4), set("Max", 0, " 9 "), geom.Area(0.1, 0, 9, 4)},
		{geom.Area(0, 0, 4, 4), set("Min", 1, "-Inf"), geom.Area(0, math.Inf(-1), 4, 4)},
		{geom.Area(0, 0, 4, 4), `"resize":[[0,-1],[2,0]]`, geom.Area(0, -1, 6, 4)},
		{geom.Area(0, 0, 4, 4).On(geom.XZ).Heights(1, 2), `"plane":"XZ","move":[1,2]`, geom.Area(1, 2, 5, 6).On(geom.XZ).Heights(1, 2)},
		{geom.Rect(0, 0, 4, 4).Shape(), `"move":[1,2]`, geom.Rect(1, 2, 5, 6).Shape()},
		{geom.Circle(at, 1).On(geom.XZ).Heights(1, 2), set("Radius", 0, "5"), geom.Circle(at, 5).On(geom.XZ).Heights(1, 2)},
		{geom.Circle(at, 1), `"resize":[[0,-2],[2,0]]`, geom.Circle(at, 3)},
		{geom.Sphere(at, 1), set("Centre", 2, "7"), geom.Sphere(geom.Vec{X: 0.1, Y: 2, Z: 7}, 1)},
		{sector, set("Move by", 0, "4"), sector.Translate(geom.Vec{X: 4})},
		{sector, `"move":[0,4]`, sector.Translate(geom.Vec{Y: 4})},
	} {
		h := sure(r.Regions.Create(trigger.Region{Key: 5, Shape: c.from, Every: 3, Follow: &zones.Hit{ID: 1}}))
		status, answer := r.edit(regionItem(h), c.change)
		got := sure(r.Regions.Get(h))
		if status != http.StatusOK || !got.Shape.Equal(c.to) || got.Key != 5 || got.Every != 3 || got.Follow == nil {
			t.Errorf("%s: status %d, %s, %+v", c.change, status, answer, got.Region)
		}
	}
}

func TestEditOfAVolumeIsInItsOwnersSpace(t *testing.T) {
	r := newRig(t)
	place := geom.Transform{Position: geom.Vec{X: 10}, Rotation: geom.Yaw(math.Pi / 2), Scale: geom.Vec{X: 2, Y: 2}}
	r.OK(r.Volumes[0].Put(trigger.Volume{ID: 1, Transform: place, Categories: 3}))
	decode[struct{}](t, r.post(`{"item":"entry:1:1","move":[4,0],`+set("Size", 0, "3")+`}`))
	r.Tick()
	snap := r.Index.Snapshot()
	defer snap.Release()
	e := sure(snap.Get(zones.Hit{ID: 1, Layer: 1}))
	want(t, "the entry", []any{e.Box, e.Categories}, []any{geom.Rect(13, -3, 15, 3), 3})
}

func TestBadEditsChangeNothing(t *testing.T) {
	r := newRig(t)
	h := r.Populate()
	region, before := regionItem(h), sure(r.Volumes[0].Get(8))
	for _, c := range []struct {
		item, change string
		status       int
		word         string
	}{
		{region, set("Min", 0, "41"), 400, "41"},
		{region, set("Min", 0, "NaN"), 400, "must be a number"},
		{region, set("Min", 0, "1,5"), 400, "must be a number"},
		{region, set("Min", 0, "1e999"), 400, "must be a number"},
		{region, set("Min", 3, "1"), 400, "no value 3"},
		{region, set("Min", -1, "1"), 400, "no value -1"},
		{region, set("Radius", 0, "1"), 400, "Radius"},
		{region, `"move":[1,1],"plane":"up"`, 400, "plane"},
		{region, `"mvoe":[1,1]`, 400, "changes nothing"},
		{region, `"move":`, 400, "reading the edit"},
		{region, set("Min", 0, strings.Repeat("0", maxBodyBytes)), 413, "at most"},
		{"region:0:99", `"move":[1,1]`, 404, "no such region"},
		{"view:0:4", `"move":[1,1]`, 400, "only regions and volumes"},
		{"entry:0:1", `"move":[1,1]`, 400, "only regions and volumes"},
		{"entry:1:1", `"move":[1,1]`, 404, "volume 1"},
		{"entry:1:8", set("Size", 0, "-1"), 400, "-1"},
		{"entry:1:8", `"set":[{"field":"Size","value":"0"},{"field":"Size","index":1,"value":"0"}]`, 400, "every axis"},
		{"entry:1:8", `"move":[1,1],"resize":[[0,0],[1,1]]`, 400, "cannot be resized"},
	} {
		if status, answer := r.edit(c.item, c.change); status != c.status || !strings.Contains(answer, c.word) {
			t.Errorf("%s %.80s: status %d: %s", c.item, c.change, status, answer)
		}
	}
	want(t, "the region is as it was", sure(r.Regions.Get(h)).Shape.Equal(geom.Area(0, 0, 40, 40)), true)
	want(t, "the volume", sure(r.Volumes[0].Get(8)), before)
}

func TestRefusalsNameTheAxisAndTheCauseAlone(t *testing.T) {
	r := newRig(t)
	r.Populate()
	region := func(s geom.Shape) string { return regionItem(sure(r.Regions.Create(trigger.Region{Shape: s}))) }
	ground, circle := region(geom.Area(0, 0, 4, 4).On(geom.XZ).Heights(1, 2)), region(geom.Circle(geom.Vec{}, 1))
	for _, c := range [][3]string{
		{ground, set("Min", 2, "5"), "Z: Min 5 is above Max 4"},
		{ground, set("Max", 1, "0"), "Y: Min 1 is above Max 0"},
		{ground, `"resize":[[9,0],[0,0]]`, "X: Min 9 is above Max 4"},
		{circle, set("Centre", 1, "Inf"), "Centre Y must be finite, not +Inf"},
		{circle, `"resize":[[2,2],[0,0]]`, "circle radius -1 is negative"},
		{"entry:1:8", set("Size", 1, "-1"), "Size Y must be at least 0, not -1"},
		{"", `"undo":9`, "that edit can no longer be undone"},
	} {
		_, answer := r.edit(c[0], c[1])
		want(t, c[1], strings.TrimSpace(answer), c[2])
	}
}
