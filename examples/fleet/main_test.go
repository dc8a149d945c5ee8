package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/vicinity/vicinity/jobs"
)

func Example() {
	sched := jobs.New()
	defer sched.Close()
	t, err := newTracker(sched, strings.NewReader(taveuni))
	if err != nil {
		panic(err)
	}
	server := httptest.NewServer(t.handler())
	defer server.Close()
	requests := map[uint64]string{
		1: "PUT /vehicles/van?lon=179.98&lat=-16.8",
		2: "PUT /vehicles/van?lon=-179.99&lat=-16.8",
		3: "GET /nearest?lon=179.99&lat=-16.8",
		4: "PUT /vehicles/van?lon=-16.8&lat=179.98",
	}
	for tick := range uint64(3 + silentTicks) {
		if method, path, ok := strings.Cut(requests[tick], " "); ok {
			body, _ := call(context.Background(), method, server.URL+path) // a refusal shows in the body
			fmt.Print(body)
		}
		if err := t.tick(tick, os.Stdout); err != nil {
			panic(err)
		}
	}
	// Output:
	// "van" enter "depot"
	// "van" leave "depot": moved out
	// "van" enter "coast road"
	// "van" leave "coast road": moved out
	// "van" enter "village"
	// "van" is 2129 m away
	// geom: invalid value: latitude 179.98 is not within ±90 degrees; longitude comes first, so the two may be swapped
	// "van" dwell "village"
	// "van" leave "village": expired
}

func TestSimulation(t *testing.T) {
	defer http.DefaultClient.CloseIdleConnections()
	var out strings.Builder
	if err := run(t.Context(), options{addr: "127.0.0.1:0", journal: t.TempDir(), vans: 8, period: 2 * time.Millisecond}, &out); err != nil {
		t.Fatal(err)
	}
	for van := range 8 {
		if want := fmt.Sprintf(`"van-%d" leave "village": expired`, van+1); !strings.Contains(out.String(), want) {
			t.Errorf("no %s in\n%s", want, &out)
		}
	}
}
