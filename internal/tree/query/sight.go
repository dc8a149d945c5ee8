package query

import (
	"math"
	"math/bits"
	"slices"
	_ "unsafe" // for go:linkname

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/form"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// Blocks reports whether a body touches a segment, exactly. It is in geom/body_sight.go.
//
//go:linkname Blocks github.com/vicinity/vicinity/geom.blocks
//go:noescape
func Blocks(b *geom.Body, from, to geom.Vec) bool

//go:linkname shadowOf github.com/vicinity/vicinity/geom.shadowOf
//go:noescape
func shadowOf(b *geom.Body, eye, extent geom.Vec, s *form.Shadow) bool

// Lines is numbered lines of sight from an eye to the centres of entries. Call Reset, Aim
// for them all, Bounds, and then Block for each occluder.
type Lines struct {
	eye     geom.Vec
	ways    [3][]float64 // from the eye along each axis, with room for a whole group
	clear   []uint64     // a bit for each line that nothing blocks so far
	n       int
	x, y, z interval // of the ways
	extent  geom.Vec
	shadow  form.Shadow
}

// Reset starts on n lines, all of them clear.
func (l *Lines) Reset(eye geom.Vec, n int) {
	l.eye, l.n, l.x, l.y, l.z = eye, n, interval{}, interval{}, interval{}
	for axis := range l.ways {
		l.ways[axis] = memory.Sized(l.ways[axis], n+kernel.Lanes)
	}
	l.clear = memory.Sized(l.clear, (n+63)/64)
	for word := range l.clear {
		l.clear[word] = 1<<(n-64*word) - 1
	}
}

// Aim points the lines from first on at some entries. A centre that overflows here leaves
// every line to the exact test.
func (l *Lines) Aim(first int, v *store.View, refs []store.Ref) {
	xs, ys, zs := l.ways[0][first:][:len(refs)], l.ways[1][first:][:len(refs)], l.ways[2][first:][:len(refs)]
	if v.Base.Shift == 0 && v.Logged == 0 {
		boxes, eyeX, eyeY, z := v.Base.Boxes, l.eye.X, l.eye.Y, 0-l.eye.Z
		for i, ref := range refs {
			e := &boxes[ref]
			xs[i], ys[i], zs[i] = float64((e[0]-e[2])*0.5)-eyeX, float64((e[1]-e[3])*0.5)-eyeY, z
		}
		l.z.add(zs[:min(len(zs), 1)])
	} else {
		var b geom.Box
		for i, ref := range refs {
			v.Load(&b, ref)
			d := b.Min.Add(b.Max).Scale(0.5).Sub(l.eye)
			xs[i], ys[i], zs[i] = d.X, d.Y, d.Z
		}
		l.z.add(zs)
	}
	l.x.add(xs)
	l.y.add(ys)
}

// Bounds ends the aiming, and returns a box around all the lines.
func (l *Lines) Bounds() geom.Box {
	below := geom.Vec{X: l.x.below(), Y: l.y.below(), Z: l.z.below()}
	above := geom.Vec{X: l.x.above(), Y: l.y.above(), Z: l.z.above()}
	l.extent = geom.Vec{X: max(below.X, above.X), Y: max(below.Y, above.Y), Z: max(below.Z, above.Z)}
	if math.IsInf(l.extent.X+l.extent.Y+l.extent.Z, 1) { // a centre that overflowed may be on either side
		return geom.Point(l.eye).Grow(math.Inf(1))
	}
	const rounding = 1 + 0x1p-50 // of the ways
	return geom.Box{Min: l.eye.Sub(below.Scale(rounding)), Max: l.eye.Add(above.Scale(rounding))}
}

// Block marks the lines that touch a body, but for the one numbered spared. It asks
// exactly about those that floats cannot decide, and about all that may touch a round body.
func (l *Lines) Block(kernels kernel.Set, b *geom.Body, spared int, exactly func(line int) bool) {
	estimated := shadowOf(b, l.eye, l.extent, &l.shadow)
	var hits kernel.Hits
	for word, open := range l.clear {
		first, at := 64*word, word%len(hits.Maybe)
		if !estimated {
			hits.Maybe[at] = math.MaxUint64
		} else if at == 0 {
			kernels.Shadow(&l.ways, first, &l.shadow, (l.n-first+kernel.Lanes-1)/kernel.Lanes, &hits)
		}
		if spared>>6 == word {
			open &^= 1 << (spared & 63)
		}
		blocked := open & hits.Sure[at]
		for bit := range store.Bits(open & hits.Maybe[at] &^ blocked) {
			if exactly(first + bit) {
				blocked |= 1 << bit
			}
		}
		l.clear[word] &^= blocked
	}
}

// KeepClear drops from a list, which has an item for each line, those whose lines are blocked.
func KeepClear[T any](l *Lines, items []T) []T {
	n := 0
	for word, open := range l.clear {
		for ; open != 0; open &= open - 1 {
			items[n] = items[64*word+bits.TrailingZeros64(open)]
			n++
		}
	}
	return items[:n]
}

// ClearBefore returns how many of the lines below some number are clear.
func (l *Lines) ClearBefore(line int) (n int) {
	for word, open := range l.clear {
		n += bits.OnesCount64(open & (1<<max(line-64*word, 0) - 1))
	}
	return n
}

// Any reports whether some line is clear.
func (l *Lines) Any() bool {
	return slices.ContainsFunc(l.clear, func(word uint64) bool { return word != 0 })
}

// interval is how far some numbers reach on each side of zero. It compares their bits,
// which takes no branch.
type interval struct {
	negative uint64
	positive int64
}

func (i *interval) add(numbers []float64) {
	negative, positive := i.negative, i.positive
	for _, x := range numbers {
		raw := math.Float64bits(x)
		negative, positive = max(negative, raw), max(positive, int64(raw))
	}
	i.negative, i.positive = negative, positive
}

func (i *interval) below() float64 { return -math.Float64frombits(max(i.negative, 1<<63)) }
func (i *interval) above() float64 { return math.Float64frombits(uint64(i.positive)) }
