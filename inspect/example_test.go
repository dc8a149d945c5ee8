package inspect_test

import (
	"fmt"
	"log"
	"net/http"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/inspect"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

func ExampleHandler() {
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)
	regions := trigger.NewRegions(index)

	world := inspect.World{Name: "arena", Index: index, Regions: regions}
	http.Handle("/debug/vicinity/", inspect.Handler(world, inspect.Options{}))
	go func() { log.Print(http.ListenAndServe("localhost:6060", nil)) }()
}

func ExampleWorld_Stats() {
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)
	if err := index.Put(1, geom.Rect(0, 0, 2, 2)); err != nil {
		log.Fatal(err)
	}
	if err := index.Fence(0).Wait(); err != nil {
		log.Fatal(err)
	}

	stats := inspect.World{Index: index}.Stats()
	fmt.Println(stats.Index.Entries, stats.Index.Fences, stats.Regions.Enters)
	// Output: 1 1 0
}
