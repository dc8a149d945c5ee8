// The race detector would have chromedp compiled a second time, for no code of ours
// that the inspect package does not test under it.

//go:build !race

package integration

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/vicinity/vicinity/inspect"
	"github.com/vicinity/vicinity/internal/testkit/worldtest"
)

const markup = worldtest.Markup

// patience bounds each wait. Only a failing test, or a very busy machine, uses it up.
const patience = time.Minute

// tab is a page in headless Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu      sync.Mutex
	console []string
}

// sharedBrowser is nil if there is no Chromium.
var sharedBrowser = sync.OnceValues(func() (context.Context, error) {
	var browser string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome", "chrome"} {
		if browser == "" {
			browser, _ = exec.LookPath(name)
		}
	}
	if browser == "" {
		return nil, nil
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(browser), chromedp.DisableGPU,
		chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0)) // as root it will not start otherwise
	ctx, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, quit := chromedp.NewContext(ctx)
	atExit = append(atExit, quit, release)
	return ctx, chromedp.Do(ctx)
})

// openTab makes the test parallel, as most of its time goes in waiting.
func openTab(t *testing.T) *tab {
	t.Parallel()
	browser, err := sharedBrowser()
	if err != nil {
		t.Fatal(err)
	} else if browser == nil {
		t.Skip("no Chromium on PATH")
	}
	ctx, cancel := context.WithTimeout(browser, 5*patience)
	t.Cleanup(cancel)
	var wg sync.WaitGroup
	t.Cleanup(wg.Wait)
	ctx, cancel = chromedp.NewContext(ctx, chromedp.WithNewWindow(true)) // a hidden tab would rest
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
	t.Cleanup(func() {
		if strings.Contains(b.errors(), "Uncaught") {
			t.Errorf("the console has:\n%s", b.errors())
		}
	})
	return b
}

func worldOf(r *worldtest.World) inspect.World {
	return inspect.World{Index: r.Index, Regions: r.Regions, Views: r.Views, Volumes: r.Volumes, Pairs: r.Pairs}
}

// open serves h until the test ends, and goes to the page at a fragment.
func (b *tab) open(h http.Handler, fragment string) {
	b.t.Helper()
	server := httptest.NewServer(h)
	b.t.Cleanup(func() {
		_ = chromedp.Do(b.ctx, chromedp.Navigate("about:blank")) // or the server would wait for its requests
		server.Close()
	})
	b.visit(server.URL + "/" + fragment)
}

func (b *tab) visit(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url))
	b.shows("counters", "Tick")
}

// photograph saves a screenshot, if VICINITY_SCREENSHOTS names a folder for it.
func (b *tab) photograph(name string) {
	if dir := os.Getenv("VICINITY_SCREENSHOTS"); dir != "" {
		png := worldtest.Must(chromedp.Run(b.ctx, chromedp.CaptureScreenshot()))
		if err := os.WriteFile(filepath.Join(dir, name+".png"), png, 0o644); err != nil {
			b.t.Error(err)
		}
	}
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
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(30 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("never saw %s in:\n%s\n%s", what, eval[string](b, "document.body.innerText"), b.errors())
		}
	}
}

func (b *tab) text(id string) string {
	b.t.Helper()
	return eval[string](b, fmt.Sprintf("document.getElementById(%q).textContent", id))
}

func (b *tab) shows(id, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("%q in #%s", text, id), func() bool { return strings.Contains(b.text(id), text) })
}

// holds waits for an expression to be true.
func (b *tab) holds(script string) {
	b.t.Helper()
	b.until(script, func() bool { return eval[bool](b, "Boolean("+script+")") })
}

// camera returns where the address says that the map looks.
func (b *tab) camera() (u, v, scale float64) {
	_, _ = fmt.Sscanf(eval[string](b, "location.hash"), "#XY,%g,%g,%g", &u, &v, &scale) // zero until it does
	return u, v, scale
}

func (b *tab) typeInto(selector, text string) {
	b.t.Helper()
	b.holds(fmt.Sprintf("document.querySelector(%q)", selector))
	eval[chromedp.Void](b, fmt.Sprintf(`{ const box = document.querySelector(%q); box.focus(); box.select() }`, selector))
	b.do(chromedp.KeyEvent(text))
}

func (b *tab) search(text string) { b.typeInto("#query", text+kb.Enter) }

func field(label string) string { return fmt.Sprintf("#fields [aria-label=%q]", label) }

func (b *tab) apply(label, text string) {
	b.t.Helper()
	b.typeInto(field(label), text)
	b.do(chromedp.Click("#apply"))
}

// handleAbove is how far above a selection its round handle is, at the tests' scale.
const handleAbove = 16.0 / 5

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

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}
