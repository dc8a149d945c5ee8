package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

func TestScrapeMatchesTheWorld(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	sched := jobs.New()
	defer sched.Close()
	world, err := newWorld(sched)
	must(err)
	handler := routes(world)
	late, err := world.Index.AddLayer(zones.LayerOptions{Name: "say \"hi\"\xff"})
	must(err)
	must(late.Put(1, geom.Rect(-9, -9, -8, -8)))
	events := map[trigger.Kind]int{}
	for tick := range uint64(30) {
		must(step(world, tick))
		for e := range world.Regions.Events() {
			events[e.Kind]++
		}
	}
	if events[trigger.Leave] == 0 {
		t.Fatal("no unit left the region")
	}

	get := func(path string) string {
		w := httptest.NewRecorder()
		if handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil)); w.Code != http.StatusOK {
			t.Fatalf("%s: status %d: %s", path, w.Code, w.Body)
		}
		return w.Body.String()
	}
	metrics := get("/metrics")
	for _, line := range []string{
		"vicinity_tick 29",
		"# TYPE vicinity_fences_total counter",
		"vicinity_fences_total 30",
		"vicinity_writes_total 15001",
		"vicinity_regions 1",
		`vicinity_entries{layer="default"} 500`,
		`vicinity_entries{layer="say \"hi\"?"} 1`,
		fmt.Sprint(`vicinity_events_total{kind="region_enter"} `, events[trigger.Enter]),
		fmt.Sprint(`vicinity_events_total{kind="region_leave"} `, events[trigger.Leave]),
	} {
		if !strings.Contains(metrics, line+"\n") {
			t.Errorf("no line %q in:\n%s", line, metrics)
		}
	}
	if problems, err := promlint.New(strings.NewReader(metrics)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("the metrics break conventions: %v, %v", problems, err)
	}
	if !strings.Contains(get("/debug/vicinity/"), "<canvas") {
		t.Error("the page is not mounted")
	}
}
