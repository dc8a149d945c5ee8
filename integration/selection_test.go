//go:build !race

package integration

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/inspect"
	"github.com/vicinity/vicinity/internal/testkit/worldtest"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

func TestSearchAddressAndLinks(t *testing.T) {
	b, r := openTab(t), worldtest.New(t)
	layer := worldtest.Must(r.Index.AddLayer(zones.LayerOptions{Name: "vans"}))
	keys := worldtest.Must(zones.NewKeys[string](r.Index, layer.ID()))
	r.OK(keys.Place(markup, geom.Rect(30, 5, 31, 6)))
	r.OK(r.Index.Put(1234, geom.Point(geom.Vec{X: 4507523.25, Y: 0.1})))
	r.OK(r.Views.Put(7, fov.Observer{Shape: geom.Circle(geom.Vec{}, 3), Follow: &zones.Hit{ID: 3}}))
	r.Populate()
	world := worldOf(r)
	world.EntryNames = map[zones.LayerID]inspect.Names{layer.ID(): keys}
	b.open(inspect.Handler(world, inspect.Options{}), address)

	b.search("1234")
	b.shows("title", "Entry 1234")
	b.shows("rows", "X4507523.25Y0.1Z0") // with every digit
	b.holds(`location.hash.startsWith("#XY,4507523.25,") && location.hash.endsWith(",entry:0:1234")`)
	b.do(chromedp.Reload())
	b.shows("title", "Entry 1234")

	b.search("7")
	b.shows("title", "Region 7")
	b.shows("others", "Region 7View 7")
	b.shows("lists", "Occupants3")
	b.do(chromedp.Click(`#lists a[href="#entry:2:1"]`))
	b.shows("title", "Entry "+markup)
	b.do(chromedp.Click(`#lists a[href^="#region:"]`))
	b.shows("title", "Region 7")
	b.search("view 7")
	b.shows("lists", "Follows")
	b.do(chromedp.Click(`#lists a[href="#entry:0:3"]`))
	b.shows("title", "Entry 3")

	b.search(markup)
	b.shows("title", "Entry "+markup)
	b.search(markup + "?")
	b.shows("notice", "is called “"+markup+"?”")
	want(t, "elements made of names", eval[int](b, `document.querySelectorAll("aside img").length`), 0)

	eval[string](b, `location.hash = "#entry:99:1"`)
	b.holds(`location.hash.startsWith("#XY") && !location.hash.includes("entry")`)
}

func TestALinkWinsOverAPendingWriteOfTheAddress(t *testing.T) {
	b, r := openTab(t), worldtest.New(t)
	r.Populate()
	b.open(inspect.Handler(worldOf(r), inspect.Options{}), address)
	// The write that a zoom puts off falls due before the browser reports the link.
	eval[string](b, `{ const later = setTimeout, due = [];
		window.setTimeout = (f) => due.push(f);
		document.getElementById("in").click();
		window.setTimeout = later;
		location.hash = "#entry:0:3";
		due.forEach((f) => f());
		location.hash }`)
	b.shows("title", "Entry 3")
}

// scatter puts n points on the square from 0 to side, with IDs from 100.
func scatter(r *worldtest.World, n uint64, side float64) {
	rng, batch := rand.New(rand.NewPCG(1, 1)), r.Index.Batch()
	for id := range n {
		r.OK(batch.Add(100+id, geom.Point(geom.Vec{X: side * rng.Float64(), Y: side * rng.Float64()})))
	}
	r.OK(batch.Commit())
}

func TestARegionsOccupantsAndEvents(t *testing.T) {
	b, r := openTab(t), worldtest.New(t)
	r.Regions.TrackReasons()
	r.Populate()
	b.open(inspect.Handler(worldOf(r), inspect.Options{}), address)
	r.OK(r.Index.Move(3, geom.Rect(30, 10, 32, 12)))
	r.Tick()
	r.OK(r.Index.Remove(1))
	r.Tick()

	// They happened before it was selected.
	b.click(35, 35)
	b.shows("lists", "Occupants2318446744073709551615Events2 since tick 11leave: removed, tick 23enter, tick 1")
	x, y := 5*(30-50)-2, 5*(11-50)
	b.holds(fmt.Sprintf(`(c => c.getContext("2d").getImageData(c.width / 2 + %v, c.height / 2 - %v, 1, 1).data[0] > 200 &&
		c.getContext("2d").getImageData(c.width / 2 + %[1]v, c.height / 2 - %[2]v, 1, 1).data[3] > 128)(document.getElementById("map"))`, x, y))
	b.photograph("region")
}

func TestANumberOrABorderSelectsItsRegion(t *testing.T) {
	b, r := openTab(t), worldtest.New(t)
	scatter(r, 4500, 100)
	worldtest.Must(r.Regions.Create(trigger.Region{Key: 1, Shape: geom.Area(10, 10, 40, 40)}))
	worldtest.Must(r.Regions.Create(trigger.Region{Key: 2, Shape: geom.Circle(geom.Vec{X: 70, Y: 60}, 15)}))
	r.Tick()
	b.open(inspect.Handler(worldOf(r), inspect.Options{}), address)
	b.painted(25, 25, true)
	for i, at := range [][2]float64{{25, 29}, {70, 64}, {10, 33}, {85, 60}, {17, 40}, {70, 45}} {
		b.click(at[0], at[1])
		b.shows("title", fmt.Sprint("Region ", 1+i%2))
	}
}

func TestAPauseKeepsItsMoment(t *testing.T) {
	b, r := openTab(t), worldtest.New(t)
	region := r.Populate()
	b.open(inspect.Handler(worldOf(r), inspect.Options{}), address)
	b.do(chromedp.Click("#pause"))
	b.shows("status", "paused")
	r.OK(r.Index.Move(3, geom.Rect(90, 40, 92, 42)))
	r.OK(r.Index.Put(5, geom.Rect(80.5, 20.5, 81.5, 21.5)))
	r.OK(r.Regions.Destroy(region))
	r.Tick()

	b.click(81, 21)
	b.shows("rows", "X80 to 82")
	want(t, "title", b.text("title"), "Entry 3")
	b.click(30, 30)
	b.shows("lists", "Inside the shape21")
	// Zoomed in on it, the middle of the map is still that entry.
	eval[string](b, `location.hash = "#XY,81,21,0.05"`)
	b.shows("in-view", "1 entry")
	b.click(50, 50)
	b.shows("title", "Entry 3")
	b.shows("counters", "Tick0")

	b.do(chromedp.Click("#pause"))
	b.shows("rows", "X90 to 92")
	b.until("the snapshot go", func() bool { return r.Index.Stats().Snapshots == 0 })

	// Later pauses push this one out, as time would.
	b.do(chromedp.Click("#pause"))
	b.shows("status", "paused")
	eval[int](b, `Promise.all([1, 2, 3, 4].map(() => fetch("pause.json", { method: "POST", headers: { "Content-Type": "application/json" } }))).then((all) => all.length)`)
	b.do(chromedp.Click("#out"))
	b.shows("notice", "The pause had expired")
	b.holds(`document.getElementById("status").textContent !== "paused"`)
}

func TestAMillionEntries(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a large world")
	}
	b, r := openTab(t), worldtest.New(t)
	scatter(r, 1_000_000, 10_000)
	r.OK(r.Index.Put(7, geom.Rect(5000, 5000, 5002, 5002)))
	region := worldtest.Must(r.Regions.Create(trigger.Region{Key: 9, Shape: geom.Area(4000, 4000, 6000, 6000)}))
	r.Tick()
	b.open(inspect.Handler(worldOf(r), inspect.Options{}), "")
	b.shows("in-view", "as density")
	b.photograph("million")
	b.do(chromedp.Click("#pause"))
	b.shows("status", "paused")
	r.OK(r.Index.Move(7, geom.Rect(1, 1, 2, 2)))
	r.Tick()

	b.search("7")
	b.shows("rows", "X5000 to 5002")
	b.until("single entries", func() bool { return !strings.Contains(b.text("in-view"), "density") })
	b.until("the camera arrive", func() bool { u, v, _ := b.camera(); return math.Hypot(u-5001, v-5001) < 0.01 })
	b.do(chromedp.Click(`#lists a[href^="#region:"]`))
	b.shows("lists", fmt.Sprint("100 of ", worldtest.Must(r.Regions.Get(region)).Occupants+1))
	b.photograph("million-region")
}
