package zones_test

import (
	"math"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/testkit/twin"
	"github.com/vicinity/vicinity/simd"
	"github.com/vicinity/vicinity/zones"
)

// A query bounds a ball by its centre plus and minus its radius, rounded either way.
func TestBallsFindWhatIsAtTheEndsOfTheirAxes(t *testing.T) {
	g, r := twin.Gen{}.Seeded(1), newBulkRig(t, 1, simd.Best())
	for round := range 150 {
		scale := math.Ldexp(1, []int{0, 0, -1060, -70, 70, 1000}[g.IntN(6)])
		centre := geom.Vec{X: g.NormFloat64(), Y: g.NormFloat64(), Z: g.NormFloat64()}.Scale(scale)
		radius := scale * g.Float64() * []float64{0, 1e-16, 1e-9, 1, 1e5}[g.IntN(5)]
		var writes []twin.Write
		for _, axis := range []geom.Vec{{X: 1}, {X: -1}, {Y: 1}, {Y: -1}, {Z: 1}, {Z: -1}} {
			end := centre.Add(axis.Scale(radius))
			step := func(by float64) geom.Vec {
				next := func(x, way float64) float64 { return math.Nextafter(x, x+way*by*(math.Abs(x)+scale)) }
				return geom.Vec{X: next(end.X, axis.X), Y: next(end.Y, axis.Y), Z: next(end.Z, axis.Z)}
			}
			for _, p := range []geom.Vec{step(-1), end, step(1)} {
				writes = append(writes, twin.Write{Op: twin.Put, ID: uint64(len(writes)), Box: geom.Point(p)})
			}
		}
		r.send(round%2, writes)
		r.step()
		w, snap, circle := twin.Freeze(r.model[:]...), r.Snapshot(), geom.Circle(centre, radius)
		for _, shape := range []geom.Shape{
			geom.Sphere(centre, radius), geom.Sphere(geom.Vec{}, radius).Translate(centre), circle, circle.On(geom.XZ),
			circle.Heights(centre.Z, centre.Z+radius), geom.Circle(geom.Vec{}, radius).On(geom.XZ).Heights(-radius, 0).Translate(centre),
		} {
			var got []twin.Neighbor
			for _, h := range sure(snap.AppendSorted(nil, shape, zones.Filter{})) {
				got = append(got, twin.Neighbor{Key: twinKey(h)})
			}
			r.ok(w.CheckInShape(got, shape, twin.Filter{}))
		}
		snap.Release()
	}
}
