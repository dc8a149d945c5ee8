//go:build !race

package integration

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/inspect"
	"github.com/vicinity/vicinity/internal/testkit/worldtest"
)

func TestPageInABrowser(t *testing.T) {
	b := openTab(t)
	r := worldtest.New(t)
	region := r.Populate()
	mux := http.NewServeMux()
	mux.Handle("/debug/world/", inspect.Handler(inspect.World{Name: markup, Index: r.Index, Regions: r.Regions, Views: r.Views, Volumes: r.Volumes, Pairs: r.Pairs}, inspect.Options{Edit: true}))
	mux.Handle("/watch/", inspect.Handler(inspect.World{Index: r.Index, Regions: r.Regions, Plane: geom.XZ}, inspect.Options{}))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(elsewhere.Close)
	r.Run()
	regionIs := func(s geom.Shape) {
		t.Helper()
		b.until(fmt.Sprint("the region become ", s.Bounds()), func() bool { return worldtest.Must(r.Regions.Get(region)).Shape.Equal(s) })
	}

	b.do(chromedp.Navigate(server.URL + "/debug/world/" + address))
	b.shows("status", "live")
	b.shows("in-view", "5 entries in view")
	b.shows("time-legend", "fence")
	b.shows("events-legend", "enter0.")
	b.shows("jobs-now", "runs in")
	for _, id := range []string{"name", "layers", "job"} {
		b.shows(id, markup)
	}

	// A corner of a volume's detection box is outside its oriented box.
	b.painted(50.5, 70.5, true)
	b.painted(43, 77, false)
	b.do(chromedp.Click("#detection"))
	b.painted(43, 77, true)

	b.click(21, 21)
	b.shows("title", "Entry 18446744073709551615")
	b.click(43, 65)
	b.shows("title", "Volume 8")
	b.shows("rows", markup)
	b.drag(50, 70+12/math.Sqrt2+handleAbove, 0, 10)
	b.until("the volume move", func() bool { return worldtest.Must(r.Volumes[0].Get(8)).Bounds().Center().Y > 79 })

	b.click(30, 30)
	b.shows("title", "Region 7")
	b.drag(40, 40, 4, 6)
	regionIs(geom.Area(0, 0, 44, 46))
	b.apply("Min X", "x")
	b.shows("problem", `must be a number, not "x"`)
	b.apply("Min X", "-2")
	regionIs(geom.Area(-2, 0, 44, 46))

	b.drag(100, 90, -20, 0)
	b.holds(`location.hash.startsWith("#XY,70,50,0.2,region:")`)
	b.do(chromedp.Click("#in"), chromedp.Click("#in"), chromedp.Click("#in"))
	b.shows("in-view", "0 entries")
	b.do(chromedp.Click("#fit"))
	b.shows("in-view", "5 entries")

	// The wheel keeps the point under the pointer, here (70, 50), in its place.
	eval[string](b, fmt.Sprintf("location.hash = %q", address))
	b.painted(21, 21, true)
	x, y := b.at(70, 50)
	eval[bool](b, fmt.Sprintf(`document.getElementById("map").dispatchEvent(new WheelEvent("wheel", { deltaY: -300, clientX: %v, clientY: %v }))`, x, y))
	// Keys work in either case, and wherever the focus is but in a text box.
	b.do(chromedp.KeyEvent(kb.ArrowRight+kb.ArrowUp+"-"), chromedp.Click("#oriented"), chromedp.KeyEvent("P"+kb.Escape))
	b.shows("status", "paused")
	b.until("the selection go", func() bool { return eval[bool](b, `document.getElementById("details").hidden`) })
	b.until("the view settle", func() bool {
		var u, v, scale float64
		_, err := fmt.Sscanf(eval[string](b, "location.hash"), "#XY,%g,%g,%g", &u, &v, &scale)
		return err == nil && math.Abs(u-68) < 0.2 && math.Abs(v-58) < 0.2 && math.Abs(scale-0.15) < 1e-9
	})
	b.do(chromedp.KeyEvent("p++++"))
	b.shows("in-view", "1 entry")
	b.do(chromedp.KeyEvent("F"))
	b.shows("in-view", "5 entries")

	// Without Edit there is no form, and an XZ world opens on its own plane.
	b.do(chromedp.Navigate(server.URL + "/watch/"))
	b.shows("status", "live")
	want(t, "plane", eval[string](b, `document.querySelector("[name=plane]:checked").value`), "XZ")
	eval[string](b, fmt.Sprintf("location.hash = %q", address))
	b.painted(31, 31, true)
	b.click(30, 30)
	b.shows("title", "Region 7")
	want(t, "the form is hidden", eval[bool](b, `document.getElementById("edit").hidden`), true)
	// The one error is the refusal of "x".
	if errs := b.errors(); strings.Contains(errs, "\n") || !strings.Contains(errs, "400") {
		t.Errorf("the console has:\n%s", errs)
	}

	b.do(chromedp.Navigate(elsewhere.URL))
	eval[string](b, fmt.Sprintf(`Promise.allSettled(["cors", "no-cors"].map((mode) =>
		fetch(%q, { mode, method: "POST", headers: { "Content-Type": "application/json" }, body: '{"item":%q,"move":[1,1]}' }))).then(String)`,
		server.URL+"/debug/world/edit.json", fmt.Sprint("region:0:", uint64(region))))
	regionIs(geom.Area(-2, 0, 44, 46))
}
