package simd_test

import (
	"fmt"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/simd"
)

func ExampleSet_AppendInCircle() {
	x, y := []float64{0, 3, 4, -1}, []float64{0, 4, 4, 2}
	points := simd.Boxes{MinX: x, MinY: y, MaxX: x, MaxY: y}
	fmt.Println(simd.Best().AppendInCircle(nil, points, geom.Vec{}, 5))
	// Output: [0 1 3] <nil>
}
