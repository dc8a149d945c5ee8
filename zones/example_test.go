package zones_test

import (
	"errors"
	"fmt"
	"log"
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

func Example() {
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)
	defer index.Close()

	moved := sched.For(1000, func(r jobs.Range) error {
		batch := index.Batch()
		defer batch.Discard()
		for i := r.Lo; i < r.Hi; i++ {
			if err := batch.Put(uint64(i), geom.Point(geom.Vec{X: float64(i)})); err != nil {
				log.Print(err) // returning it would lose the other writes
			}
		}
		return batch.Commit()
	})
	if err := errors.Join(index.Fence(1, moved).Wait(), moved.Wait()); err != nil {
		log.Fatal(err)
	}

	snap := index.Snapshot()
	defer snap.Release()
	fmt.Println(snap.Count(geom.Circle(geom.Vec{X: 500}, 10), zones.Filter{}))
	// Output: 21 <nil>
}

func ExampleIndex_Report() {
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)

	box := geom.Rect(0, 0, 1, 1)
	if err := errors.Join(index.Add(1, box), index.Move(2, box), index.Fence(1).Wait()); err != nil {
		log.Fatal(err)
	}
	report, _ := index.Report(1)
	fmt.Println(report.Writes, report.Rejected)
	// Output: 2 [zones: move ID 2: ID not found]
}

func ExampleBatch_Commit() {
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)
	doors, err := index.AddLayer(zones.LayerOptions{Name: "doors", Mode: zones.Versioned})
	if err != nil {
		log.Fatal(err)
	}

	slide := func(id uint64, by geom.Vec) error {
		batch := doors.Batch() // before the snapshot, so that no commit slips between
		defer batch.Discard()
		snap := index.Snapshot()
		defer snap.Release()
		door, err := snap.Get(zones.Hit{ID: id, Layer: doors.ID()})
		if err != nil {
			return err
		}
		if err := batch.Move(id, door.Box.Translate(by)); err != nil {
			return err
		}
		return batch.Commit() // on ErrConflict, call slide again
	}

	fmt.Println(doors.Add(7, geom.Rect(0, 0, 1, 2)), slide(7, geom.Vec{X: 5}))
	snap := index.Snapshot()
	defer snap.Release()
	fmt.Println(snap.Nearest(nil, geom.Vec{}, 1, math.Inf(1), zones.Filter{}))
	// Output:
	// <nil> <nil>
	// [{{7 1} 5}] <nil>
}

func ExampleIndex_Write() {
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)

	index.Write(func(e *zones.Editor) error {
		fmt.Println(e.Remove(1))
		return e.Add(1, geom.Rect(0, 0, 1, 1))
	})
	read := index.Read(func(snap zones.Snapshot) error {
		for e, err := range snap.Search(geom.Circle(geom.Vec{}, 5), zones.Filter{}) {
			if err != nil {
				return err
			}
			fmt.Println("found", e.ID)
		}
		return nil
	})
	if err := read.Wait(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// zones: remove ID 1: ID not found
	// found 1
}
