package inspect

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/testkit/worldtest"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

const oddName = "a (" + worldtest.Markup + ")"

func TestEveryJobOfANamedIndexCarriesTheName(t *testing.T) {
	run := func(name string) (names []string) {
		w := worldtest.New(t, zones.WithName(name))
		recording := w.Sched.Record(1 << 16)
		for id := range uint64(5000) { // enough for loops
			w.OK(w.Index.Put(100+id, geom.Rect(float64(id), 0, float64(id)+1, 1)))
		}
		for x := range 100 {
			sure(w.Regions.Create(trigger.Region{Shape: geom.Circle(geom.Vec{X: float64(x)}, 1)}))
		}
		w.Populate()
		w.OK(w.Index.Read(func(zones.Snapshot) error { return nil }).Wait())
		w.OK(w.Index.Write(func(*zones.Editor) error { return nil }).Wait())
		w.OK(w.Index.FindInShapes(new(zones.Lists), slices.Repeat([]geom.Shape{geom.Circle(geom.Vec{}, 1)}, 5000), zones.Filter{}).Wait())
		recording.Stop()
		for _, s := range recording.Spans() {
			names = append(names, s.Name)
		}
		slices.Sort(names)
		return slices.Compact(names)
	}
	plain := run("")
	for _, job := range []string{"zones.Fence", "zones.Read", "zones.Write", "zones.FindInShapes", "trigger.Volumes.Sync", "fov.Views.Evaluate"} {
		want(t, job, slices.Contains(plain, job), true)
	}
	for i := range plain {
		plain[i] += " (" + oddName + ")"
	}
	want(t, "names", run(oddName), plain)
}

func TestThePageLeavesOutOtherIndexes(t *testing.T) {
	w := worldtest.New(t, zones.WithName(oddName))
	w.Populate()
	w.Run()
	var others sync.WaitGroup
	t.Cleanup(others.Wait)
	for _, name := range []string{"", "a", oddName + ")"} {
		other := zones.New(w.Sched, zones.WithName(name))
		others.Go(func() {
			for t.Context().Err() == nil {
				w.OK(other.Fence(0).Wait())
				time.Sleep(time.Millisecond)
			}
		})
	}
	answer := ask(Handler(World{Index: w.Index}, Options{}), http.MethodGet, "http://localhost/ticks.json", "")
	want(t, "markup in the answer", strings.Contains(answer.Body.String(), "<"), false)
	got, fences := decode[ticks](t, answer).Last, 0
	for _, s := range got.Spans {
		name := got.Names[s.Name]
		if name == "zones.Fence ("+oddName+")" && s.Phase == phaseFence {
			fences++
		}
		if name != worldtest.Markup && (s.Phase == phaseHost || !strings.HasSuffix(name, " ("+oddName+")")) {
			t.Errorf("%q is shown, in phase %d", name, s.Phase)
		}
	}
	want(t, "fences in a tick", fences, 1)
}
