package order

import "github.com/vicinity/vicinity/geom"

// Curve numbers points along a Z-order curve, so that those with close numbers are
// mostly close together.
type Curve struct {
	from  geom.Vec
	scale float64
	axes  axes
}

// axes are those that a curve runs through. A flat world leaves one out, since the
// gaps that it would leave in the numbers make them slower to sort.
type axes uint8

const (
	axesXYZ axes = iota
	axesXY
	axesXZ
)

const curveSteps = 1<<21 - 1 // on each axis

// NewCurve returns a curve through some bounds. Points outside count as on the edge.
func NewCurve(bounds geom.Box) Curve {
	size := bounds.Size()
	c := Curve{bounds.Min, curveSteps / max(size.X, size.Y, size.Z), axesXYZ}
	// Both of the other axes count, or one outlier could pass a ground axis off as the height.
	if min(size.Y, size.Z) <= min(size.X, max(size.Y, size.Z))/64 {
		if c.axes = axesXY; size.Y < size.Z {
			c.axes = axesXZ
		}
	}
	return c
}

// Place returns a point's number. A coordinate may be infinite or NaN.
func (c *Curve) Place(p geom.Vec) uint64 {
	switch p = p.Sub(c.from).Scale(c.scale); c.axes {
	case axesXY:
		return spreadByTwo(step(p.X)) | spreadByTwo(step(p.Y))<<1
	case axesXZ:
		return spreadByTwo(step(p.X)) | spreadByTwo(step(p.Z))<<1
	default:
		return spreadByThree(step(p.X)) | spreadByThree(step(p.Y))<<1 | spreadByThree(step(p.Z))<<2
	}
}

func step(x float64) uint64 {
	if !(x > 0) {
		return 0
	}
	return uint64(int32(min(x, curveSteps)))
}

// spreadByTwo puts a zero after each bit of a step.
func spreadByTwo(x uint64) uint64 {
	x = (x | x<<16) & 0x0000_ffff_0000_ffff
	x = (x | x<<8) & 0x00ff_00ff_00ff_00ff
	x = (x | x<<4) & 0x0f0f_0f0f_0f0f_0f0f
	x = (x | x<<2) & 0x3333_3333_3333_3333
	return (x | x<<1) & 0x5555_5555_5555_5555
}

// spreadByThree puts two zeros after each.
func spreadByThree(x uint64) uint64 {
	x = (x | x<<32) & 0x001f_0000_0000_ffff
	x = (x | x<<16) & 0x001f_0000_ff00_00ff
	x = (x | x<<8) & 0x100f_00f0_0f00_f00f
	x = (x | x<<4) & 0x10c3_0c30_c30c_30c3
	return (x | x<<2) & 0x1249_2492_4924_9249
}
