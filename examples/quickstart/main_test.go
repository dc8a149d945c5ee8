package main

import (
	"fmt"
	"log"
	"math"
	"os"

	"github.com/vicinity/vicinity/geom"
)

func Example() {
	main()
	// Output:
	// tick 98: enter 0
	// tick 100: enter 1
	// tick 101: leave 1
	// tick 103: leave 0
	// 26 units in the area
}

func Example_oneBadBox() {
	defer log.SetOutput(log.Writer())
	defer log.SetFlags(log.Flags())
	log.SetOutput(os.Stdout)
	log.SetFlags(0)

	// Only the last tick's writes bring units into the area that is counted.
	fmt.Println(run(func(id int, tick uint64) geom.Box {
		switch {
		case tick < 103:
			return geom.Point(geom.Vec{X: -1})
		case id == 64:
			return geom.Point(geom.Vec{X: math.NaN()})
		}
		return geom.Point(geom.Vec{X: 1})
	}))
	// Output:
	// zones: put ID 64: geom: invalid value: box min X is NaN
	// 999 units in the area
	// <nil>
}
