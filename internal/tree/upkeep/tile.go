package upkeep

import (
	"math"
	"slices"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// point is an entry being assigned to a page or a leaf. Its centre is rounded,
// relative to an origin nearby, which is enough to choose its neighbours.
type point = kernel.Point

func setPoint(c *point, x, y, z float64, origin *store.Box, slot uint32, id uint64) {
	c.At[0], c.At[1], c.At[2] = float32(x-origin[0][0]), float32(y-origin[0][1]), float32(z-origin[1][0])
	c.Slot, c.ID = slot, id
}

// tileStart returns the first of n points that goes to a tile, out of k.
func tileStart(tile, k, n int) int { return tile * n / k }

// tiler orders up to a node's worth of points so that equal runs of them, the
// tiles, each lie close together.
type tiler struct {
	kernels kernel.Set
	spare   []point
	keys    []uint8
	// After arrange: the plane between each tile and the one before it, and how far
	// from the origin a plane went through a cluster that it could not tell apart.
	// Near it they truly tie. Far away, rounding may have made them.
	splits [kernel.Lanes]tileSplit
	tied   float32
	sides  [3]float64 // of all the points, as measure gives them; zero for one tile

	points []point
	tiles  int
	crowd  int // the most points beside a plane that may stay in any order
}

// tileSplit divides the tiles in [lo, hi).
type tileSplit struct {
	lo, hi, axis int
	at           float32
}

// arrange orders points into k tiles, for k up to 16.
func (d *tiler) arrange(kernels kernel.Set, points []point, k int) {
	d.spare, d.keys = memory.Sized(d.spare, len(points)), memory.Sized(d.keys, len(points))
	d.kernels, d.points, d.tiles, d.crowd, d.tied = kernels, points, k, 5+len(points)/k/8, 0
	d.sides = d.divide(0, k)
}

func (d *tiler) start(tile int) int { return tileStart(tile, d.tiles, len(d.points)) }

// divide splits some tiles' points into strips across their longest side, as many
// as make the tiles about square, and then divides each strip. It returns the
// sides that it found.
func (d *tiler) divide(lo, hi int) (whole [3]float64) {
	if hi-lo < 2 {
		return whole
	}
	first := d.start(lo)
	points := d.points[first:d.start(hi)]
	var least, most kernel.Quad
	whole = d.measure(points, &least, &most)
	side := whole
	axis, strips := store.Widest(&side), 1
	for made := 1; made < hi-lo; made *= 2 {
		next := store.Widest(&side)
		if side[next] /= 2; next == axis {
			strips = min(2*strips, hi-lo)
		}
	}

	var tiles, ranks [kernel.Lanes + 1]int
	for strip := range strips + 1 {
		tiles[strip] = lo + tileStart(strip, strips, hi-lo)
		ranks[strip] = d.start(tiles[strip])
	}
	d.sort(first, first+len(points), axis, least[axis], most[axis], ranks[1:strips])
	at := least[axis]
	for strip := 1; strip < strips; strip++ {
		at = max(at, d.points[ranks[strip]].At[axis]) // the order is rough, and the planes must not cross
		d.splits[tiles[strip]] = tileSplit{lo, hi, axis, at}
	}
	for strip := range strips {
		d.divide(tiles[strip], tiles[strip+1])
	}
	return whole
}

// measure finds the box around some points, and returns its sides as they would be
// without an outlier.
func (d *tiler) measure(points []point, least, most *kernel.Quad) (side [3]float64) {
	const far = 1e37 // twice this does not overflow
	d.kernels.Span(points, least, most)
	for axis := range side {
		if least[axis] < -far || most[axis] > far {
			for i := range points {
				points[i].At[axis] = min(max(points[i].At[axis], -far), far)
			}
			d.kernels.Span(points, least, most)
		}
		side[axis] = float64(most[axis] - least[axis])
	}
	if longest := side[store.Widest(&side)]; longest <= 16*(side[0]+side[1]+side[2]-longest) {
		return side
	}
	// So thin a box may be one outlier's doing. A sample without its ends can tell.
	var sample [9]float32
	var trimmed [3]float64
	for axis := range side {
		for i := range sample {
			sample[i] = points[i*len(points)/len(sample)].At[axis]
		}
		slices.Sort(sample[:])
		trimmed[axis] = float64(sample[len(sample)-2] - sample[1])
	}
	if trimmed == [3]float64{} {
		return side
	}
	return trimmed
}

// sort orders a range of the points along an axis, by counting, well enough to
// be split at some ranks.
func (d *tiler) sort(first, end, axis int, least, most float32, ranks []int) {
	points := d.points[first:end]
	steps := min(len(points)/2+2, 256)
	scale := (float32(steps) - 0.5) / (most - least)
	if !(scale > 0 && scale <= math.MaxFloat32) {
		if d.tied = max(d.tied, least, -least); least != most { // not a pile, but too close to scale
			d.tied = float32(store.Inf)
		}
		return
	}
	var next [256]uint16
	keys, spare := d.keys[:len(points)], d.spare[:len(points)]
	copy(spare, points)
	for i := range points {
		key := uint8(int32((points[i].At[axis] - least) * scale))
		keys[i] = key
		next[key]++
	}
	var sum uint16
	for key, count := range next[:steps] {
		next[key], sum = sum, sum+count
	}
	for i, key := range keys {
		points[next[key]] = spare[i]
		next[key]++
	}

	// Where the density varies, one step may hold a cluster. If a plane goes through
	// it, it is sorted by itself, over a range that is many times smaller.
	for i := 0; i < len(ranks); i++ {
		key := uint8(int32((d.points[ranks[i]].At[axis] - least) * scale))
		from, to := first, first+int(next[key])
		if key > 0 {
			from += int(next[key-1])
		}
		if to-from > d.crowd {
			j := i + 1
			for j < len(ranks) && ranks[j] < to {
				j++
			}
			var lo, hi kernel.Quad
			d.kernels.Span(d.points[from:to], &lo, &hi)
			d.sort(from, to, axis, lo[axis], hi[axis], ranks[i:j])
			i = j - 1
		}
	}
}

// domainOf returns a tile's part of a domain, given the points' origin. Neighbours
// work out their common border alike, so the parts leave no gap.
func (d *tiler) domainOf(tile int, domain, origin *store.Box) store.Box {
	part := *domain
	for after := 1; after < d.tiles; after++ {
		c := &d.splits[after]
		if tile < c.lo || tile >= c.hi {
			continue
		}
		plane, i := c.axis/2, c.axis%2
		at := min(max(float64(c.at)+origin[plane][i], domain[plane][i]), -domain[plane][i+2])
		if tile < after {
			part[plane][i+2] = max(part[plane][i+2], -at)
		} else {
			part[plane][i] = max(part[plane][i], at)
		}
	}
	return part
}
