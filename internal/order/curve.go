package order

import "github.com/vicinity/vicinity/geom"

// Curve numbers points along a Z-order curve, so that those with close numbers are
// mostly close together.
type Curve struct {
	from  geom.Vec
	scale float64
}

const curveSteps = 1<<21 - 1 // on each axis

// NewCurve returns a curve through some bounds. Points outside count as on the edge.
func NewCurve(bounds geom.Box) Curve {
	size := bounds.Size()
	return Curve{bounds.Min, curveSteps / max(size.X, size.Y, size.Z)}
}

// Place returns a point's number. A coordinate may be infinite or NaN.
func (c *Curve) Place(p geom.Vec) uint64 {
	p = p.Sub(c.from).Scale(c.scale)
	return spread(p.X) | spread(p.Y)<<1 | spread(p.Z)<<2
}

// spread puts two zeros after each bit of a step.
func spread(step float64) uint64 {
	if !(step > 0) {
		return 0
	}
	x := uint64(int32(min(step, curveSteps)))
	x = (x | x<<32) & 0x001f_0000_0000_ffff
	x = (x | x<<16) & 0x001f_0000_ff00_00ff
	x = (x | x<<8) & 0x100f_00f0_0f00_f00f
	x = (x | x<<4) & 0x10c3_0c30_c30c_30c3
	return (x | x<<2) & 0x1249_2492_4924_9249
}
