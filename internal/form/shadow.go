package form

// Shadow is the lines from an eye that a box blocks, as seen along one of the box's axes.
// It is the constants of a kernel's test, whose generator names these places too.
type Shadow [ShadowSize]float64

// The places in a Shadow. A line's ends differ by dx, dy and dz along the box's axes.
const (
	ShadowAxes  = 0 // three for each axis
	ShadowEye   = 9 // from the box's middle along those, with x and y not negative
	ShadowHalf  = 12
	ShadowClear = 14 // a line whose dx or dy is above these stops short of the box,
	ShadowReach = 16 // and one with both below these does not
	ShadowArea  = 18 // the rounding of a product of two lengths, and its negative
	ShadowRoom  = 20 // a line that ends nearer than this to the middle's z neither passes over nor under
	ShadowSize  = 21
)
