package geom

import "github.com/vicinity/vicinity/internal/exact"

// vector is a Vec in exact arithmetic.
type vector [3]exact.Num

func exactly(c *exact.Calc, v Vec) vector { return vector{c.Of(v.X), c.Of(v.Y), c.Of(v.Z)} }

// offset returns v − origin.
func offset(c *exact.Calc, v, origin Vec) vector {
	return vector{c.Diff(v.X, origin.X), c.Diff(v.Y, origin.Y), c.Diff(v.Z, origin.Z)}
}

// alongAxis reports true only if v is parallel to a coordinate axis, or zero.
func (v *vector) alongAxis() bool {
	x, y, z := v[0].KnownZero(), v[1].KnownZero(), v[2].KnownZero()
	return x && y || x && z || y && z
}

func (v *vector) dot(w *vector) exact.Num {
	return v[0].Mul(w[0]).Add(v[1].Mul(w[1])).Add(v[2].Mul(w[2]))
}

func (v *vector) cross(w *vector) vector {
	return vector{
		v[1].Mul(w[2]).Sub(v[2].Mul(w[1])),
		v[2].Mul(w[0]).Sub(v[0].Mul(w[2])),
		v[0].Mul(w[1]).Sub(v[1].Mul(w[0])),
	}
}

// plus returns v + k·w.
func (v *vector) plus(k exact.Num, w *vector) vector {
	return vector{v[0].Add(k.Mul(w[0])), v[1].Add(k.Mul(w[1])), v[2].Add(k.Mul(w[2]))}
}

func (v *vector) add(w *vector) vector {
	return vector{v[0].Add(w[0]), v[1].Add(w[1]), v[2].Add(w[2])}
}

func (v *vector) minus(w *vector) vector {
	return vector{v[0].Sub(w[0]), v[1].Sub(w[1]), v[2].Sub(w[2])}
}
