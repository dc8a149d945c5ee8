// The race detector would have chromedp compiled a second time, for no code of ours
// that the inspect package does not test under it.

//go:build !race

package integration

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/inspect"
	"github.com/vicinity/vicinity/internal/testkit/worldtest"
	"github.com/vicinity/vicinity/zones"
)

const markup = worldtest.Markup

// tab is a page in headless Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu      sync.Mutex
	console []string
}

func openTab(t *testing.T) *tab {
	if testing.Short() {
		t.Skip("starts a browser")
	}
	var browser string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome", "chrome"} {
		if browser == "" {
			browser, _ = exec.LookPath(name)
		}
	}
	if browser == "" {
		t.Skip("no Chromium on PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(browser), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0)) // as root it will not start otherwise
	ctx, cancel := context.WithTimeout(context.Background(), 90*time.Second)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	var wg sync.WaitGroup
	t.Cleanup(wg.Wait)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)

	b, messages := &tab{t: t, ctx: ctx}, chromedp.Console(ctx)
	wg.Go(func() {
		for m, err := range messages {
			if err == nil && (m.IsException() || m.Type == "error") {
				b.mu.Lock()
				b.console = append(b.console, m.Text)
				b.mu.Unlock()
			}
		}
	})
	b.do(chromedp.EmulateViewport(1200, 800))
	return b
}

func (b *tab) errors() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Join(b.console, "\n")
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func eval[T any](b *tab, script string) T {
	b.t.Helper()
	v, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	if err != nil {
		b.t.Fatalf("%s: %v\n%s", script, err, b.errors())
	}
	return v
}

func (b *tab) until(what string, holds func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(15 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("never saw %s in:\n%s\n%s", what, eval[string](b, "document.body.innerText"), b.errors())
		}
	}
}

func (b *tab) shows(id, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("%q in #%s", text, id), func() bool {
		return strings.Contains(eval[string](b, fmt.Sprintf("document.getElementById(%q).textContent", id)), text)
	})
}

// The tests look at (50, 50), with five pixels to a unit.
const address = "#XY,50,50,0.2"

// at returns where a position on the ground is in the window.
func (b *tab) at(u, v float64) (x, y float64) {
	centre := eval[[2]float64](b, `{ const r = document.getElementById("map").getBoundingClientRect(); [r.x + r.width / 2, r.y + r.height / 2] }`)
	return centre[0] + 5*(u-50), centre[1] - 5*(v-50)
}

func (b *tab) click(u, v float64) { b.do(chromedp.MouseClickXY(b.at(u, v))) }

func (b *tab) drag(u, v, du, dv float64) {
	x, y := b.at(u, v)
	b.do(chromedp.DragAndDropXY(x, y, x+5*du, y-5*dv, 2))
}

// painted waits until the map has, or lacks, something drawn at a position.
func (b *tab) painted(u, v float64, wanted bool) {
	b.t.Helper()
	script := fmt.Sprintf(`{ const c = document.getElementById("map");
		c.getContext("2d").getImageData(c.width / 2 + %v, c.height / 2 - %v, 1, 1).data[3] > 0 }`, 5*(u-50), 5*(v-50))
	b.until(fmt.Sprintf("paint at %v, %v be %v", u, v, wanted), func() bool { return eval[bool](b, script) == wanted })
}

func TestPageInABrowser(t *testing.T) {
	r := worldtest.New(t)
	region := r.Populate()
	mux := http.NewServeMux()
	mux.Handle("/debug/world/", inspect.Handler(inspect.World{Name: markup, Index: r.Index, Regions: r.Regions, Views: r.Views, Volumes: r.Volumes, Pairs: r.Pairs}, inspect.Options{Edit: true}))
	mux.Handle("/watch/", inspect.Handler(inspect.World{Index: r.Index, Regions: r.Regions, Plane: geom.XZ}, inspect.Options{}))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(elsewhere.Close)
	b := openTab(t)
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
	b.drag(43, 65, 0, 10)
	b.until("the volume move", func() bool { return worldtest.Must(r.Volumes[0].Get(8)).Bounds().Center().Y > 79 })

	// A paused picture keeps its entries where they were, to be clicked.
	b.do(chromedp.Click("#pause"))
	b.shows("status", "paused")
	r.OK(r.Index.Move(3, geom.Rect(90, 40, 92, 42)))
	b.until("a fence", func() bool {
		snap := r.Index.Snapshot()
		defer snap.Release()
		return worldtest.Must(snap.Any(geom.Area(91, 41, 91, 41), zones.Filter{}))
	})
	b.click(81, 21)
	b.shows("rows", "90, 40, 0")
	b.do(chromedp.Click("#pause"))

	b.click(30, 30)
	b.shows("title", "Region 7")
	b.drag(40, 40, 4, 6)
	regionIs(geom.Area(0, 0, 44, 46))
	typeIn := func(text string) {
		eval[chromedp.Void](b, `{ const box = document.querySelector("#fields input"); box.focus(); box.select() }`)
		b.do(chromedp.KeyEvent(text), chromedp.Click("#apply"))
	}
	typeIn("x")
	b.shows("problem", `must be a number, not "x"`)
	typeIn("-2")
	regionIs(geom.Area(-2, 0, 44, 46))

	b.drag(100, 90, -20, 0)
	b.until("the pan", func() bool { return eval[string](b, "location.hash") == "#XY,70,50,0.2" })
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

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}
