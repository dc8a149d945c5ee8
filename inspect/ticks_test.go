package inspect

import (
	"context"
	"math"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
)

func TestSummaryOfKnownSpans(t *testing.T) {
	var spans []jobs.Span
	for tick := range 4 {
		add := func(name string, from, to int) {
			at := func(ms int) time.Time { return time.UnixMilli(int64(100*tick + ms)) }
			spans = append(spans, jobs.Span{Name: name, Start: at(from), End: at(to)})
		}
		add("move", 0, 3)
		add("move", 0, 2)
		add(fenceJob, 4, 8)
		add("zones.apply", 5, 7)
		add("trigger.Regions.Evaluate", 8, 12)
		add("fov.Views.Evaluate", 10, 14)
		add("react", 15, 15+tick)
	}
	got := summarize(split(spans)[1:3])
	want(t, "summary", []any{got.Ticks, got.Phases, got.Slowest, got.Last.Partial}, "[2 [4.5 0 4 3 0 3] 15 false]")
	want(t, "names", got.Last.Names, "[move zones.Fence zones.apply trigger.Regions.Evaluate fov.Views.Evaluate react]")
	want(t, "the last job", got.Last.Spans[6], span{Name: 5, Start: 15, Length: 2})
	want(t, "a tick after the end of another", len(split(spans[4:14])[0]), 7)
	want(t, "no fence", summarize(split(spans[:2])).Ticks, 0)

	many := newTimeline(append(slices.Repeat(spans[:1], 2*maxSpans), spans[2]))
	want(t, "a timeline's length", len(many.Spans), maxSpans)
}

// This also holds the job names in phaseOf to those that the other packages use.
func TestWatchersSeeEveryPhase(t *testing.T) {
	r := newRig(t)
	r.Populate()
	r.Run()
	var answers [3]*httptest.ResponseRecorder
	var wg sync.WaitGroup
	for i := range answers {
		wg.Go(func() { answers[i] = r.get("ticks.json") })
		wg.Go(func() {
			for range 30 {
				want(t, "a frame meanwhile", r.get("map.json?select=entry:1:8&"+view+everything).Code, http.StatusOK)
			}
		})
	}
	wg.Wait()
	for _, w := range answers {
		got := decode[ticks](t, w)
		var seen [phases]bool
		for _, s := range got.Last.Spans {
			seen[s.Phase] = true
			if name := got.Last.Names[s.Name]; s.Phase == phaseHost && name != markup {
				t.Errorf("%q counts as the host's", name)
			}
		}
		if got.Ticks == 0 || slices.Contains(seen[:], false) {
			t.Errorf("%d ticks, with phases %v", got.Ticks, seen)
		}
	}
}

func TestARequestTakesOverFromOneThatGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := newRig(t), time.Now()
		impatient, cancel := context.WithTimeout(t.Context(), longest/2)
		defer cancel()
		go r.handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(impatient, http.MethodGet, "/ticks.json", nil))
		synctest.Wait()
		// This one joins the first, and takes over when that gives up.
		want(t, "ticks of an idle world", decode[ticks](t, r.get("ticks.json")).Ticks, 0)
		want(t, "the wait", time.Since(start), longest/2+longest)
	})
}

// A recording that was left running would grow its rings here.
func TestNothingRunsOnceNobodyWatches(t *testing.T) {
	r := newRig(t)
	gone, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	r.handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(gone, http.MethodGet, "/ticks.json", nil))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range 4000 {
		r.OK(r.Sched.Go(func() error { return nil }).Wait())
	}
	runtime.ReadMemStats(&after)
	if n := after.TotalAlloc - before.TotalAlloc; n > 1<<20 {
		t.Errorf("4,000 jobs allocated %d bytes", n)
	}
}

// gate is a shape that stops an evaluation in the middle.
type gate struct{ entered, open chan struct{} }

func (gate) Bounds() geom.Box { return geom.Rect(79, 19, 81, 21) }

func (g gate) Overlaps(geom.Box) bool {
	select {
	case g.entered <- struct{}{}:
	default:
	}
	<-g.open
	return true
}

// stuck is a browser that never reads its answer.
type stuck struct {
	http.ResponseWriter
	gate
}

func (s stuck) Write(b []byte) (int, error) {
	s.Overlaps(geom.Box{})
	return len(b), nil
}

func TestTicksAndWatchersDoNotWaitForEachOther(t *testing.T) {
	r := newRig(t)
	selected := "map.json?" + view + everything + "&select=" + regionItem(r.Populate())
	var wg sync.WaitGroup
	defer wg.Wait()

	browser := gate{make(chan struct{}, 1), make(chan struct{})}
	defer close(browser.open)
	wg.Go(func() {
		r.handler.ServeHTTP(stuck{httptest.NewRecorder(), browser}, httptest.NewRequest(http.MethodGet, "/"+selected, nil))
	})
	<-browser.entered
	r.Tick()
	want(t, "snapshots held by a stuck browser", r.world().Stats().Index.Snapshots, 0)

	evaluation := gate{make(chan struct{}, 1), make(chan struct{})}
	defer close(evaluation.open)
	sure(r.Regions.Create(trigger.Region{Shape: geom.Custom(evaluation)}))
	wg.Go(func() { r.Tick() })
	<-evaluation.entered
	want(t, "the tick shown during its evaluation", decode[frame](t, r.get(selected)).Tick, 2)
}

func TestEveryTickIsReportedOnce(t *testing.T) {
	for _, c := range []struct{ usual, slow time.Duration }{{time.Millisecond, 150 * time.Millisecond}, {3 * time.Second, 4 * time.Second}} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			var wg sync.WaitGroup
			wg.Go(func() {
				for tick := range 100 {
					time.Sleep(10 * time.Millisecond)
					name, length := "usual", c.usual
					if tick == 90 {
						name, length = "slow", c.slow
					}
					r.Tick(r.Sched.GoWith(jobs.Options{Name: name}, func() error { time.Sleep(length); return nil }))
				}
			})
			var count int
			var total float64
			var slowest ticks
			for end := time.Now().Add(101*c.usual + c.slow + 2*time.Second); time.Now().Before(end); time.Sleep(30 * time.Millisecond) {
				got := decode[ticks](t, r.get("ticks.json"))
				count, total = count+got.Ticks, total+float64(got.Ticks)*got.Phases[phaseHost]
				if got.Slowest > slowest.Slowest {
					slowest = got
				}
			}
			wg.Wait()
			want(t, "ticks but the first and the last", []any{count, math.Round(total)}, []any{98, milliseconds(97*c.usual + c.slow)})
			want(t, "the slowest", []any{slowest.Slowest, slowest.SlowestJobs.Names[0]}, []any{milliseconds(c.slow), "slow"})
			time.Sleep(2 * linger)
			want(t, "a recording once nobody asks", r.handler.(*handler).recorder.idle.Load() != nil, false)
		})
	}
}
