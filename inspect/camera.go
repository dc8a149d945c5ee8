package inspect

import (
	"fmt"
	"math"
	"net/url"
	"strconv"

	"github.com/vicinity/vicinity/geom"
)

const (
	maxPixels = 8192 // along a side of the map
	// far bounds what a camera is given, so that nothing derived from it overflows.
	far = 1e150
	// subpixels is the number of steps in a pixel, in what the page is sent.
	subpixels = 8
	// bleed is how many pixels are kept past the edges, where cut sides cannot be seen.
	bleed = 256
)

// camera maps the ground to the page's pixels, with the second axis upward. The
// server projects, so the page never meets an infinite or imprecise coordinate.
type camera struct {
	plane geom.Plane
	u, v  float64 // the centre, on the plane
	scale float64 // world units to a pixel
	w, h  float64
}

func parseCamera(q url.Values) (c camera, err error) {
	number := func(name string, lo, hi float64) float64 {
		x, bad := strconv.ParseFloat(q.Get(name), 64)
		if within := x >= lo && x <= hi; err == nil && (bad != nil || !within) {
			err = fmt.Errorf("%s must be a number from %g to %g, not %.32q", name, lo, hi, q.Get(name))
		}
		return x
	}
	c = camera{
		u: number("u", -far, far), v: number("v", -far, far), scale: number("scale", 1/far, far),
		w: number("w", 1, maxPixels), h: number("h", 1, maxPixels),
	}
	if err == nil {
		c.plane, err = parsePlane(q.Get("plane"))
	}
	return c, err
}

func parsePlane(name string) (geom.Plane, error) {
	switch name {
	case "", "XY":
		return geom.XY, nil
	case "XZ":
		return geom.XZ, nil
	}
	return 0, fmt.Errorf("plane must be XY or XZ, not %.32q", name)
}

// swap turns a world position into one with the ground in X and Y, and back.
func swap(plane geom.Plane, p geom.Vec) geom.Vec {
	if plane == geom.XZ {
		p.Y, p.Z = p.Z, p.Y
	}
	return p
}

// point is a position in pixels.
type point [2]float64

// rect is a box in pixels.
type rect struct{ x0, y0, x1, y1 float64 }

func (r rect) size() float64 { return max(r.x1-r.x0, r.y1-r.y0) }

func (c *camera) point(p geom.Vec) point {
	// Far enough to keep a line's direction, and near enough to compute with.
	const reach = 1e12
	p = swap(c.plane, p)
	return point{clamp((p.X-c.u)/c.scale+c.w/2, -reach, reach), clamp((c.v-p.Y)/c.scale+c.h/2, -reach, reach)}
}

func (c *camera) rect(b geom.Box) rect {
	lo, hi := c.point(b.Min), c.point(b.Max)
	return rect{lo[0], hi[1], hi[0], lo[1]}
}

func (c *camera) sees(r rect) bool  { return r.x1 >= 0 && r.y1 >= 0 && r.x0 <= c.w && r.y0 <= c.h }
func (c *camera) holds(r rect) bool { return r.x0 >= 0 && r.y0 >= 0 && r.x1 <= c.w && r.y1 <= c.h }

// span returns the longer of b's sides on the ground.
func (c *camera) span(b geom.Box) float64 {
	size := swap(c.plane, b.Size())
	return max(size.X, size.Y)
}

// column returns a share of what c sees, around its centre, through every height.
func (c *camera) column(share float64) geom.Box {
	du, dv := c.w/2*c.scale*share, c.h/2*c.scale*share
	return geom.Box{
		Min: swap(c.plane, geom.Vec{X: c.u - du, Y: c.v - dv, Z: math.Inf(-1)}),
		Max: swap(c.plane, geom.Vec{X: c.u + du, Y: c.v + dv, Z: math.Inf(1)}),
	}
}

func (c *camera) appendPoint(dst []int32, p point) []int32 {
	return append(dst,
		int32(math.Round(clamp(p[0], -bleed, c.w+bleed)*subpixels)),
		int32(math.Round(clamp(p[1], -bleed, c.h+bleed)*subpixels)))
}

func (c *camera) appendRect(dst []int32, r rect) []int32 {
	return c.appendPoint(c.appendPoint(dst, point{r.x0, r.y0}), point{r.x1, r.y1})
}

// ring returns the part of an outline that is in view, without the corners that
// make no visible difference.
func (c *camera) ring(outline []geom.Vec) (xy []int32) {
	points := make([]point, len(outline))
	for i, p := range outline {
		points[i] = c.point(p)
	}
	for axis, size := range [2]float64{c.w, c.h} {
		points = clip(clip(points, axis, -bleed, 1), axis, size+bleed, -1)
	}
	var last point
	for i, p := range points {
		if i == 0 || bends(last, p, points[(i+1)%len(points)]) {
			xy, last = c.appendPoint(xy, p), p
		}
	}
	return xy
}

// clip keeps the part of a ring that lies from edge in the given direction along an axis.
func clip(ring []point, axis int, edge, direction float64) []point {
	kept := make([]point, 0, len(ring)+2)
	for i, p := range ring {
		q := ring[(i+1)%len(ring)]
		dp, dq := (p[axis]-edge)*direction, (q[axis]-edge)*direction
		if dp >= 0 {
			kept = append(kept, p)
		}
		if dp >= 0 != (dq >= 0) {
			t := dp / (dp - dq)
			kept = append(kept, point{p[0] + t*(q[0]-p[0]), p[1] + t*(q[1]-p[1])})
		}
	}
	return kept
}

// bends reports whether p is visibly off the segment from a to b.
func bends(a, p, b point) bool {
	const tolerance = 0.15 // pixels
	dx, dy, px, py := b[0]-a[0], b[1]-a[1], p[0]-a[0], p[1]-a[1]
	var t float64
	if length := dx*dx + dy*dy; length > 0 {
		t = clamp((px*dx+py*dy)/length, 0, 1)
	}
	px, py = px-t*dx, py-t*dy
	return px*px+py*py > tolerance*tolerance
}

// clamp is not min and max, whose care for NaN and -0 costs in the walk's inner loop.
func clamp(x, lo, hi float64) float64 {
	switch {
	case x < lo:
		return lo
	case x > hi:
		return hi
	}
	return x
}
