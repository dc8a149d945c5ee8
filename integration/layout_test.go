//go:build !race

package integration

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/inspect"
	"github.com/vicinity/vicinity/internal/testkit/worldtest"
)

func TestNarrowWindows(t *testing.T) {
	b, r := openTab(t), worldtest.New(t)
	r.Populate()
	r.Run()
	b.open(inspect.Handler(worldOf(r), inspect.Options{}), address+",entry:0:3")
	b.shows("time-legend", "views")
	b.shows("events-legend", "disappear")
	inSight := func(selector string) string {
		return `[...document.querySelectorAll("` + selector + `")].every((e) => {
			const r = e.getBoundingClientRect();
			return r.right <= innerWidth && e.contains(document.elementFromPoint(r.x + 2, r.bottom - 2));
		})`
	}
	b.do(chromedp.EmulateViewport(960, 700))
	b.holds(inSight(".legend li"))
	b.photograph("960")
	b.do(chromedp.EmulateViewport(720, 700))
	b.holds(inSight("#title, #rows dd, #lists h2"))
	b.photograph("720")
}

func TestALongEventDoesNotSplitItsID(t *testing.T) {
	b, r := openTab(t), worldtest.New(t)
	r.Regions.TrackReasons()
	r.OK(r.Index.Put(4803, geom.Rect(1, 1, 2, 2)))
	region := r.Populate()
	b.do(chromedp.EmulateViewport(720, 700))
	b.open(inspect.Handler(worldOf(r), inspect.Options{}), fmt.Sprint(address, ",region:0:", uint64(region)))
	r.OK(r.Index.Move(4803, geom.Rect(91, 1, 92, 2)))
	r.Next = 1 << 63
	r.Tick()
	b.shows("lists", "4803leave")
	want(t, "IDs on several lines", eval[string](b, `[...document.querySelectorAll("#lists .lines a")].filter((a) => {
		const text = new Range();
		text.selectNodeContents(a);
		return text.getClientRects().length > 1;
	}).map((a) => a.textContent).join()`), "")
}

func TestAFewPointsAreEasyToSee(t *testing.T) {
	b, r := openTab(t), worldtest.New(t)
	r.OK(r.Index.Put(1, geom.Point(geom.Vec{X: 55, Y: 55})))
	r.Tick()
	b.open(inspect.Handler(worldOf(r), inspect.Options{}), address)
	b.painted(55, 55, true)
	lit := eval[int](b, `{ const c = document.getElementById("map");
		c.getContext("2d").getImageData(c.width / 2 + 20, c.height / 2 - 30, 10, 10).data.filter((n, i) => i % 4 === 3 && n).length }`)
	if lit < 16 {
		t.Errorf("a lone point has %d pixels", lit)
	}
}
