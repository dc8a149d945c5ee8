package geom

import "math"

// sincos stands in for math.Sincos for two reasons. Multiples of an eighth of
// a turn give exact values, so a quarter turn does not wobble. And no product
// is fused, so every processor builds the same shape from the same angle.
func sincos(angle float64) (sin, cos float64) {
	// An angle such as 3*math.Pi/2 arrives with a rounding or two in it.
	wobble := min(math.Abs(angle)*0x1p-51, 0x1p-40)
	angle = withinTurn(angle)
	quarters := math.Round(angle / (math.Pi / 2))
	x := angle - float64(quarters*(math.Pi/2))
	switch {
	case math.Abs(x) <= wobble:
		sin, cos = 0, 1
	case math.Abs(math.Abs(x)-math.Pi/4) <= wobble:
		sin, cos = math.Copysign(math.Sqrt2/2, x), math.Sqrt2/2
	default:
		// Taylor series; within an eighth of a turn the next term is below 1e-18.
		xx := float64(x * x)
		sin, cos = 1, 1
		for _, k := range [...][2]float64{
			{1.0 / (16 * 17), 1.0 / (15 * 16)}, {1.0 / (14 * 15), 1.0 / (13 * 14)},
			{1.0 / (12 * 13), 1.0 / (11 * 12)}, {1.0 / (10 * 11), 1.0 / (9 * 10)},
			{1.0 / (8 * 9), 1.0 / (7 * 8)}, {1.0 / (6 * 7), 1.0 / (5 * 6)},
			{1.0 / (4 * 5), 1.0 / (3 * 4)}, {1.0 / (2 * 3), 1.0 / (1 * 2)},
		} {
			sin = 1 - float64(xx*k[0]*sin)
			cos = 1 - float64(xx*k[1]*cos)
		}
		sin = float64(sin * x)
	}
	switch int(quarters) & 3 {
	case 1:
		return cos, 0 - sin
	case 2:
		return 0 - sin, 0 - cos
	case 3:
		return 0 - cos, sin
	}
	return sin, cos
}

func withinTurn(angle float64) float64 {
	if math.Abs(angle) > 2*math.Pi {
		return math.Remainder(angle, 2*math.Pi)
	}
	return angle
}

// heading returns the unit vector at angle, in ground coordinates.
func heading(angle float64) Vec {
	sin, cos := sincos(angle)
	return Vec{X: cos, Y: sin}
}

// spread checks the arguments that a trapezoid and a frustum share, and
// returns the half width at distance 1.
func spread(view, near, far float64) (float64, error) {
	if err := firstError(checkLength("view angle", view), checkLength("near distance", near), checkLength("far distance", far)); err != nil {
		return 0, err
	}
	if near > far {
		return 0, invalid("near distance %v is beyond far distance %v", near, far)
	}
	sin, cos := sincos(view / 2)
	if view >= math.Pi || cos <= 0 {
		return 0, invalid("view angle %v is not below π radians; a Sector can be wider", view)
	}
	return sin / cos, nil
}
