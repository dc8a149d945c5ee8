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
	var spiking atomic.Bool // until one is seen, as a busy machine may miss or outdo any one
	loop(t, r, func(tick uint64) (string, time.Duration) {
		if spiking.Load() && tick%30 == 0 {
			return "spike", 700 * time.Millisecond
		}
		return "usual", 2 * time.Millisecond
	})
	b.open(inspect.Handler(worldOf(r), inspect.Options{}), address)
	b.shows("job", "usual")
	b.do(chromedp.Click("#which label:last-child"))
	spiking.Store(true)
	b.shows("job", "spike")
	spiking.Store(false)
	b.photograph("slowest")
	b.do(chromedp.Click("#which label:first-of-type"))
	b.shows("job", "usual")
	b.do(chromedp.Click("#which label:last-child"))
	b.shows("job", "spike")
}

func TestEventsCountThoughTheyComeLongAfterTheirFence(t *testing.T) {
	b, r := openTab(t), worldtest.New(t)
	r.Populate()
	page := inspect.Handler(inspect.World{Index: r.Index, Regions: r.Regions}, inspect.Options{})
	var readings atomic.Int32
	b.open(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/ticks.json" {
			switch readings.Add(1) {
			case 2:
				r.OK(r.Index.Move(3, geom.Rect(30, 10, 32, 12)))
				r.OK(r.Index.Fence(1).Wait())
			case 3:
				r.OK(r.Regions.Evaluate(1).Wait())
			}
		}
		page.ServeHTTP(w, req)
	}), address)
	b.shows("events-legend", "enter")
	want(t, "the first figures", b.text("events-legend"), "enter1leave0dwell0")
}

// gaps counts the breaks along the foot of the plot of tick time.
func (b *tab) gaps() int {
	return eval[int](b, `{ const c = document.getElementById("time"), { data } = c.getContext("2d").getImageData(48, c.height - 19, c.width - 48, 1);
		Array.from({ length: data.length / 4 }, (_, x) => (data[4 * x + 3] ? "#" : " ")).join("").trim().split(/ {4,}/).length - 1 }`)
}

func TestAStallAPauseAndAnOutageAreGaps(t *testing.T) {
	t.Parallel()
	for _, cause := range []string{"stall", "pause", "outage"} {
		t.Run(cause, func(t *testing.T) {
			b, r := openTab(t), worldtest.New(t)
			var stall sync.Mutex
			loop(t, r, func(uint64) (string, time.Duration) {
				stall.Lock()
				defer stall.Unlock()
				return "work", 20 * time.Millisecond
			})
			var down atomic.Bool
			page := inspect.Handler(worldOf(r), inspect.Options{})
			b.open(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				if down.Load() {
					panic(http.ErrAbortHandler)
				}
				page.ServeHTTP(w, req)
			}), address)
			b.shows("time-now", "mean")
			first := b.text("time-now")
			b.until("a second sample", func() bool { return b.text("time-now") != first })
			switch cause {
			case "stall":
				stall.Lock()
				resume := sync.OnceFunc(stall.Unlock)
				defer resume()
				b.shows("status", "no tick for")
				resume()
			case "pause":
				b.do(chromedp.Click("#pause"))
				b.shows("status", "paused")
				time.Sleep(500 * time.Millisecond) // wide enough to see
				b.do(chromedp.Click("#pause"))
			case "outage":
				down.Store(true)
				b.shows("status", "does not answer")
				time.Sleep(500 * time.Millisecond)
				down.Store(false)
			}
			b.shows("status", "live")
			b.until("a gap", func() bool { return b.gaps() >= 1 })
		})
	}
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
