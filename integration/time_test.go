//go:build !race

package integration

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/inspect"
	"github.com/vicinity/vicinity/internal/testkit/worldtest"
	"github.com/vicinity/vicinity/jobs"
)

// loop ticks until the test ends. Each tick begins with the job that work names, and for as long.
func loop(t *testing.T, r *worldtest.World, work func(tick uint64) (string, time.Duration)) {
	var wg sync.WaitGroup
	t.Cleanup(wg.Wait)
	wg.Go(func() {
		for t.Context().Err() == nil {
			name, length := work(r.Next)
			r.Tick(r.Sched.GoWith(jobs.Options{Name: name}, func() error {
				select {
				case <-time.After(length):
				case <-t.Context().Done():
				}
				return nil
			}))
			time.Sleep(10 * time.Millisecond)
		}
	})
}

func TestAJobOfThreeSeconds(t *testing.T) {
	b, r := openTab(t), worldtest.New(t)
	b.open(inspect.Handler(worldOf(r), inspect.Options{}), address)
	loop(t, r, func(tick uint64) (string, time.Duration) {
		return "think", 3 * time.Second * time.Duration(min(tick, 1))
	})
	b.shows("time-now", "mean")
	if got := b.text("time-now"); !strings.HasPrefix(got, "mean 3") || !strings.HasSuffix(got, " s") {
		t.Errorf("the first figure is %q", got)
	}
}

func TestTheSlowestTickIsKept(t *testing.T) {
	b, r := openTab(t), worldtest.New(t)
	var spike atomic.Bool
	loop(t, r, func(uint64) (string, time.Duration) {
		if spike.Swap(false) {
			return "spike", 700 * time.Millisecond // longer than any that a busy machine adds
		}
		return "usual", 2 * time.Millisecond
	})
	b.open(inspect.Handler(worldOf(r), inspect.Options{}), address)
	b.shows("job", "usual")
	b.do(chromedp.Click("#which label:last-child"))
	spike.Store(true)
	b.shows("job", "spike")
	b.photograph("slowest")
	b.do(chromedp.Click("#which label:first-of-type"))
	b.shows("job", "usual")
	b.do(chromedp.Click("#which label:last-child"))
	b.shows("job", "spike")
}

// gaps counts the breaks along the foot of the plot of tick time.
func (b *tab) gaps() int {
	return eval[int](b, `{ const c = document.getElementById("time"), { data } = c.getContext("2d").getImageData(48, c.height - 19, c.width - 48, 1);
		Array.from({ length: data.length / 4 }, (_, x) => (data[4 * x + 3] ? "#" : " ")).join("").trim().split(/ {4,}/).length - 1 }`)
}

func TestAStallAndAPauseAreGaps(t *testing.T) {
	b, r := openTab(t), worldtest.New(t)
	var stall sync.Mutex
	loop(t, r, func(uint64) (string, time.Duration) {
		stall.Lock()
		defer stall.Unlock()
		return "work", 20 * time.Millisecond
	})
	b.open(inspect.Handler(worldOf(r), inspect.Options{}), address)
	b.shows("time-now", "mean")
	time.Sleep(time.Second) // for the plot to learn the usual pace
	func() {
		stall.Lock()
		defer stall.Unlock()
		b.shows("status", "no tick for")
	}()
	b.shows("status", "live")
	b.until("a gap", func() bool { return b.gaps() >= 1 })

	before := b.gaps()
	b.do(chromedp.Click("#pause"))
	b.shows("status", "paused")
	time.Sleep(500 * time.Millisecond)
	b.do(chromedp.Click("#pause"))
	b.until("another gap", func() bool { return b.gaps() > before })
	b.photograph("gaps")
}

func TestARestartIntoAnotherWorld(t *testing.T) {
	b, old, other := openTab(t), worldtest.New(t), worldtest.New(t)
	old.Populate()
	other.OK(other.Index.Put(1, geom.Rect(5000, 5000, 5010, 5010)))
	other.Tick()
	var program atomic.Pointer[http.Handler]
	program.Store(new(inspect.Handler(worldOf(old), inspect.Options{})))
	b.open(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if h := program.Load(); h != nil {
			(*h).ServeHTTP(w, r)
		} else {
			panic(http.ErrAbortHandler)
		}
	}), address+",view:0:4")
	b.shows("title", "View 4")
	b.do(chromedp.Click("#layers label"))
	program.Store(nil)
	b.shows("status", "does not answer")

	program.Store(new(inspect.Handler(inspect.World{Name: "other", Index: other.Index}, inspect.Options{})))
	b.shows("name", "other")
	b.shows("in-view", "1 entry")
	b.holds(`location.hash.startsWith("#XY,5005,5005,") && !location.hash.includes("view")`)
	b.holds(`document.getElementById("details").hidden && document.querySelector("#layers input").checked`)
}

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
