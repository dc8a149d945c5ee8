package geom_test

import (
	"fmt"
	"math"

	"github.com/vicinity/vicinity/geom"
)

func ExampleShape_On() {
	yard := geom.Circle(geom.Vec{}, 5).On(geom.XZ)
	bird := geom.Point(geom.Vec{X: 3, Y: 100, Z: 3})
	fmt.Println(yard.Overlaps(bird), yard.Heights(0, 10).Overlaps(bird))
	// Output: true false
}

func ExampleFrustum() {
	// A camera in a Y-up world, given its vertical angle.
	vertical, aspect := math.Pi/3, 16.0/9
	horizontal := 2 * math.Atan(aspect*math.Tan(vertical/2))
	facing := geom.Look(geom.Vec{Z: -1}, geom.Vec{Y: 1})
	view := geom.Frustum(geom.Vec{Y: 2}, facing, horizontal, 0.1, 500, aspect)
	fmt.Println(view.Err(), view.Overlaps(geom.Point(geom.Vec{X: 9, Z: -10})))
	// Output: <nil> true
}

func ExampleShape_Crosses() {
	wall := geom.Area(10, 0, 10.1, 10)
	before, after := geom.Point(geom.Vec{Y: 5}), geom.Point(geom.Vec{X: 20, Y: 5})
	fmt.Println(wall.Overlaps(after), wall.Crosses(before, after))
	// Output: false true
}

func ExampleTransform_Orient() {
	truck := geom.Transform{Position: geom.Vec{X: 10}, Rotation: geom.Yaw(math.Pi / 2)}
	body := truck.Orient(geom.Vec{X: 1}, geom.Vec{X: 6, Y: 2})
	fmt.Println(body.Bounds())
	// Output: {{9 -2 0} {11 4 0}}
}

func ExampleGeoCircle() {
	around := geom.GeoCircle(179.9, -16.8, 30_000)
	fmt.Println(around.Overlaps(geom.Point(geom.Vec{X: -179.9, Y: -16.8})))
	// Output: true
}

// below is everything at or under a height.
type below float64

func (h below) Bounds() geom.Box {
	far := math.Inf(1)
	return geom.Box{Min: geom.Vec{X: -far, Y: -far, Z: -far}, Max: geom.Vec{X: far, Y: far, Z: float64(h)}}
}

func (h below) Overlaps(b geom.Box) bool { return b.Min.Z <= float64(h) }

func ExampleCustom() {
	flood := geom.Custom(below(2))
	fmt.Println(flood.Overlaps(geom.Point(geom.Vec{X: 7, Z: 1})), flood.CanCross())
	// Output: true false
}
