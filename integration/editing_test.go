//go:build !race

package integration

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/inspect"
	"github.com/vicinity/vicinity/internal/testkit/worldtest"
	"github.com/vicinity/vicinity/trigger"
)

func TestOneMoveAPanAndAnUndo(t *testing.T) {
	b, r := openTab(t), worldtest.New(t)
	start := geom.Polygon([]geom.Vec{{X: 20, Y: 20}, {X: 60, Y: 20}, {X: 60, Y: 60}, {X: 20, Y: 60}})
	h := worldtest.Must(r.Regions.Create(trigger.Region{Shape: start}))
	page := inspect.Handler(worldOf(r), inspect.Options{Edit: true})
	var edits atomic.Int32
	clicked, done := context.WithCancel(t.Context())
	defer done()
	b.open(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/edit.json" && edits.Add(1) == 1 {
			<-clicked.Done() // so that the second click comes meanwhile
		}
		page.ServeHTTP(w, req)
	}), fmt.Sprint(address, ",region:0:", uint64(h)))

	b.apply("Move by X", "10")
	b.do(chromedp.Click("#apply"))
	done()
	b.shows("rows", "X30 to 70")
	b.drag(50, 60+handleAbove, 0, -5)
	b.shows("rows", "X30 to 70Y15 to 55")
	b.drag(50, 40, -10, 0)
	b.holds(`location.hash.startsWith("#XY,60,50,0.2")`)

	// A paused page would not show what an undo did.
	b.do(chromedp.Click("#pause"))
	b.shows("status", "paused")
	b.do(chromedp.KeyEvent("z", chromedp.KeyModifiers(chromedp.ModifierCtrl)), chromedp.Click("#pause"))
	b.holds(`document.getElementById("status").textContent !== "paused"`)
	want(t, "edits", edits.Load(), 2)

	b.do(chromedp.Click("#undo"))
	b.shows("rows", "X30 to 70Y20 to 60")
	b.do(chromedp.KeyEvent("z", chromedp.KeyModifiers(chromedp.ModifierCtrl)))
	b.holds(`document.getElementById("undo").hidden`)
	want(t, "the shape is as it was", worldtest.Must(r.Regions.Get(h)).Shape.Equal(start), true)
}

func TestTheFormHasAxesCancelAndPlainErrors(t *testing.T) {
	b, r := openTab(t), worldtest.New(t)
	region := r.Populate()
	b.open(inspect.Handler(worldOf(r), inspect.Options{Edit: true}), fmt.Sprint(address, ",region:0:", uint64(region)))
	b.shows("axes", "XYZ")
	b.apply("Min X", "41")
	b.shows("problem", "Min")
	want(t, "the error", b.text("problem"), "X: Min 41 is above Max 40")
	b.photograph("form")
	b.do(chromedp.Click("#cancel"))
	want(t, "the value", eval[string](b, fmt.Sprintf("document.querySelector(%q).value", field("Min X"))), "0")
	want(t, "the error", b.text("problem"), "")

	// The details go with the region, and the error must not.
	b.apply("Min X", "1")
	b.shows("rows", "X1 to 40")
	r.OK(r.Regions.Destroy(region))
	b.shows("hint", "does not exist")
	b.do(chromedp.Click("#undo"))
	b.shows("notice", "Not undone")
}

func TestEndlessSizesDoNotLoseTheCamera(t *testing.T) {
	b, r, inf := openTab(t), worldtest.New(t), math.Inf(1)
	r.Populate()
	h := worldtest.Must(r.Regions.Create(trigger.Region{Shape: geom.Area(70, -inf, inf, inf)}))
	r.Run()
	b.open(inspect.Handler(worldOf(r), inspect.Options{Edit: true}), fmt.Sprint(address, ",region:0:", uint64(h)))
	b.do(chromedp.Click("#follow"))
	b.holds(`location.hash.startsWith("#XY,70,50,0.2")`)

	b.search("8")
	b.apply("Size X", "1e308")
	b.shows("rows", "e+307")
	b.do(chromedp.Click("#undo"))
	b.until("the undo", func() bool { return !strings.Contains(b.text("rows"), "e+") })
	b.do(chromedp.Click("#fit"))
	b.until("the fit", func() bool { u, v, scale := b.camera(); return u > 45 && u < 52 && v < 45 && scale < 0.3 })
}

func TestWorldSizedBoxesLeaveTheMapClear(t *testing.T) {
	b, r := openTab(t), worldtest.New(t)
	for id := range uint64(10) {
		r.OK(r.Index.Put(100+id, geom.Rect(-1e6, -1e6, 1e6, 1e6)))
	}
	r.Populate()
	b.open(inspect.Handler(worldOf(r), inspect.Options{}), address)
	b.painted(81, 21, true)
	alpha := eval[int](b, `{ const c = document.getElementById("map"); c.getContext("2d").getImageData(c.width / 2 + 225, c.height / 2 - 25, 1, 1).data[3] }`)
	if alpha > 40 {
		t.Errorf("empty ground is painted with an alpha of %d", alpha)
	}
	b.click(30, 30)
	b.shows("title", "Region 7")
}
