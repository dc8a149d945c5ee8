package zones_test

import (
	"fmt"
	"iter"
	"log"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

func ExampleSource() {
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)

	house := zones.Block{ID: 1, Direction: geom.Vec{X: 1}, Width: 2, Depth: 6}
	preview := zones.Block{ID: 2, Direction: geom.Vec{Y: 1}, Width: 4, Depth: 4}
	store := []zones.Chunk{
		zones.ChunkOf(zones.Created, house),
		zones.ChunkOf(zones.Created|zones.Temporary, preview),
	}
	source := zones.Source{
		Chunks: func(all bool) iter.Seq[zones.Chunk] { return slices.Values(store) },
	}
	if err := index.Sync(source).Wait(); err != nil {
		log.Fatal(err)
	}

	snap := index.Snapshot()
	defer snap.Release()
	fmt.Println(snap.Count(geom.Circle(geom.Vec{X: 20}, 5), zones.Filter{}))
	// Output: 1 <nil>
}
