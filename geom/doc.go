// Package geom holds the boxes, shapes and rays that Vicinity stores and
// searches with.
//
// Coordinates are float64. Everything is closed, so touching counts as
// overlapping, and a test gives the answer that real arithmetic would give on
// the same values, on every processor. Angles are radians. Values are safe to
// share between goroutines. Every refusal wraps [ErrInvalid].
//
// To describe an entry: [Box], [Rect] for 2D, [Point].
//
// To search an area of the ground: [Area], [Circle], [RotatedRect],
// [Trapezoid], [Sector], [Stadium], [Polygon], [MultiPolygon]. These lie on the
// XY plane and reach through every height, unless changed by [Shape.On] and
// [Shape.Heights].
//
// To search a volume: [Box.Shape], [Sphere], [Capsule], [Cuboid], [Frustum],
// turned by a [Rotation].
//
// To test a box: [Shape.Overlaps]; [Shape.Near] with a margin; [Shape.Crosses]
// for a box in motion; [Ray.Hit] for a [NewRay] or [Segment]. Check
// [Shape.Err] first if the arguments came from outside.
//
// To test boxes, spheres and capsules against each other: [Shape.Body],
// [Body.Overlaps], [Body.Cast].
//
// To place an object: [Transform], [OrientedBox], [Model.Bounds],
// [Shape.Translate], [Shape.Rotate].
//
// To work in longitude and latitude: [GeoPoint], [GeoCircle], [GeoPolygon],
// [GeoMultiPolygon], [GeoCorridor], [GeoDistance], [SplitAntimeridian]. Package
// geojson, below this one, reads them from a file.
//
// To add a shape of your own: [Custom].
//
// To save, send or draw a shape: [Shape.AppendBinary], [DecodeShape],
// [Registry], [Shape.Outline].
package geom
