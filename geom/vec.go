package geom

import "math"

// Vec is a position or a displacement. 2D data has Z = 0.
type Vec struct{ X, Y, Z float64 }

// Products here and in the constructors are wrapped in float64(), which stops
// the compiler fusing them into sums: every processor then rounds alike.

// Add returns v + w.
func (v Vec) Add(w Vec) Vec { return Vec{v.X + w.X, v.Y + w.Y, v.Z + w.Z} }

// Sub returns v − w.
func (v Vec) Sub(w Vec) Vec { return Vec{v.X - w.X, v.Y - w.Y, v.Z - w.Z} }

// Scale returns v × k.
func (v Vec) Scale(k float64) Vec { return Vec{float64(v.X * k), float64(v.Y * k), float64(v.Z * k)} }

// Dot returns the dot product of v and w.
func (v Vec) Dot(w Vec) float64 { return float64(v.X*w.X) + float64(v.Y*w.Y) + float64(v.Z*w.Z) }

// Cross returns the cross product of v and w.
func (v Vec) Cross(w Vec) Vec {
	return Vec{
		float64(v.Y*w.Z) - float64(v.Z*w.Y),
		float64(v.Z*w.X) - float64(v.X*w.Z),
		float64(v.X*w.Y) - float64(v.Y*w.X),
	}
}

// Len returns the length of v, with no overflow or underflow on the way.
func (v Vec) Len() float64 {
	// Scaling by a power of two changes no rounding, so the three ranges join
	// into one monotone function.
	switch square := v.Dot(v); {
	case square > 0x1p800:
		v = v.Scale(0x1p-600)
		return math.Sqrt(v.Dot(v)) * 0x1p600
	case square < 0x1p-800:
		v = v.Scale(0x1p700)
		return math.Sqrt(v.Dot(v)) * 0x1p-700
	default:
		return math.Sqrt(square)
	}
}

// unit returns v, finite and not zero, at length 1.
func (v Vec) unit() Vec {
	v = v.over(v.largest())
	return v.over(v.Len())
}

// signs returns −1 for each negative component and 1 for any other.
func (v Vec) signs() Vec {
	signs := [3]float64{1, 1, 1}
	for i, x := range v.array() {
		if x < 0 {
			signs[i] = -1
		}
	}
	return Vec{signs[0], signs[1], signs[2]}
}

func (v Vec) over(k float64) Vec { return Vec{v.X / k, v.Y / k, v.Z / k} }
func (v Vec) times(w Vec) Vec    { return Vec{float64(v.X * w.X), float64(v.Y * w.Y), float64(v.Z * w.Z)} }
func (v Vec) abs() Vec           { return Vec{math.Abs(v.X), math.Abs(v.Y), math.Abs(v.Z)} }
func (v Vec) sum() float64       { return v.X + v.Y + v.Z }
func (v Vec) largest() float64   { return max(math.Abs(v.X), math.Abs(v.Y), math.Abs(v.Z)) }
func (v Vec) least(w Vec) Vec    { return Vec{min(v.X, w.X), min(v.Y, w.Y), min(v.Z, w.Z)} }
func (v Vec) most(w Vec) Vec     { return Vec{max(v.X, w.X), max(v.Y, w.Y), max(v.Z, w.Z)} }
func (v Vec) atMost(w Vec) bool  { return v.X <= w.X && v.Y <= w.Y && v.Z <= w.Z }
func (v Vec) array() [3]float64  { return [3]float64{v.X, v.Y, v.Z} }
func (v Vec) finite() bool       { return v.X*0+v.Y*0+v.Z*0 == 0 }

func splat(x float64) Vec   { return Vec{x, x, x} }
func finite(x float64) bool { return x*0 == 0 }
