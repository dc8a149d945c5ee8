// Package exact evaluates a geometric predicate as real arithmetic would,
// while the predicate is written only once.
//
// The predicate runs first on float64 values that carry a bound on their
// error, which allocates nothing. If a sign was too close to call, it runs
// again on rationals:
//
//	var c exact.Calc
//	for {
//		if yes := predicate(&c); c.Settled() {
//			return yes
//		}
//	}
//
// A bound stays zero while no operation rounds, so ties between round numbers
// are decided on the first run.
package exact

import "math"

const (
	// grow covers the few roundings made while computing a bound itself.
	grow = 1 + 0x1p-49
	// Below small the rounding error of a product may underflow; tiny covers
	// whatever underflow loses.
	small = 0x1p-900
	tiny  = 0x1p-950
)

// Calc is the state of one evaluation. The zero value starts on floats. It is
// not safe for concurrent use.
type Calc struct{ rational, unsure bool }

// Settled reports whether every sign so far was certain. If not, it switches
// to rationals, and the caller evaluates the predicate again.
func (c *Calc) Settled() bool {
	if !c.unsure {
		return true
	}
	*c = Calc{rational: true}
	return false
}

// Num is an immutable real number. The zero value is 0.
type Num struct {
	v, e float64 // the number is within e of v; overflow leaves e infinite or NaN
	r    *ratio  // if set, the number itself; among rationals, only 0 lacks it
}

// Of returns x, which must be finite.
func (c *Calc) Of(x float64) Num {
	if c.rational {
		return Num{r: newRatio(x)}
	}
	return Num{v: x}
}

// Diff returns x − y.
func (c *Calc) Diff(x, y float64) Num { return c.Of(x).Sub(c.Of(y)) }

// Sign returns -1, 0 or 1. The result means nothing unless c then settles.
func (c *Calc) Sign(a Num) int {
	switch {
	case a.r != nil:
		return a.r.sign()
	case a.v > a.e:
		return 1
	case -a.v > a.e:
		return -1
	case a.e != 0:
		c.unsure = true
	}
	return 0
}

// LessEq reports whether a ≤ b, with the same condition as Sign.
func (c *Calc) LessEq(a, b Num) bool { return c.Sign(a.Sub(b)) <= 0 }

// KnownZero reports true only if a is 0. It may say false for a 0 that came
// from rounded operations, so it suits shortcuts and not decisions.
func (a Num) KnownZero() bool { return a.v == 0 && a.e == 0 && a.r.sign() == 0 }

// Add returns a + b.
func (a Num) Add(b Num) Num {
	if a.r != nil || b.r != nil {
		return Num{r: a.r.add(b.r)}
	}
	s, lost := twoSum(a.v, b.v)
	return Num{v: s, e: (a.e + b.e + math.Abs(lost)) * grow}
}

// Sub returns a − b.
func (a Num) Sub(b Num) Num {
	if a.r != nil || b.r != nil {
		return Num{r: a.r.add(b.r.neg())}
	}
	s, lost := twoSum(a.v, -b.v)
	return Num{v: s, e: (a.e + b.e + math.Abs(lost)) * grow}
}

// Mul returns a × b.
func (a Num) Mul(b Num) Num {
	if a.r != nil || b.r != nil {
		return Num{r: a.r.mul(b.r)}
	}
	if a.v == 0 && a.e == 0 || b.v == 0 && b.e == 0 {
		return Num{}
	}
	p := float64(a.v * b.v)
	e := math.Abs(math.FMA(a.v, b.v, -p))
	if a.e != 0 || b.e != 0 || math.Abs(p) < small {
		e = (e+a.e*math.Abs(b.v)+b.e*(math.Abs(a.v)+a.e))*grow + tiny
	}
	return Num{v: p, e: e}
}

// Square returns a × a.
func (a Num) Square() Num { return a.Mul(a) }

// Neg returns −a.
func (a Num) Neg() Num {
	if a.r != nil {
		return Num{r: a.r.neg()}
	}
	return Num{v: -a.v, e: a.e}
}

// Abs returns |a|.
func (a Num) Abs() Num {
	if a.r.sign() < 0 {
		return a.Neg()
	}
	return Num{math.Abs(a.v), a.e, a.r}
}

// Max returns the greater of a and b. It needs no decision, so a tie does not
// force a second run.
func (a Num) Max(b Num) Num {
	if a.r != nil || b.r != nil {
		if b.r.less(a.r) {
			return a
		}
		return b
	}
	switch d, e := a.v-b.v, (a.e+b.e)*grow; {
	case d > e:
		return a
	case -d > e:
		return b
	}
	return Num{v: max(a.v, b.v), e: max(a.e, b.e)}
}

// Min returns the lesser of a and b, as Max does the greater.
func (a Num) Min(b Num) Num {
	if a.r != nil || b.r != nil {
		if a.r.less(b.r) {
			return a
		}
		return b
	}
	m := Num{v: -a.v, e: a.e}.Max(Num{v: -b.v, e: b.e})
	return Num{v: -m.v, e: m.e}
}

// Fraction returns a ÷ b clamped to [0, 1], and 0 if b is 0.
func (a Num) Fraction(b Num) Num {
	if a.r != nil || b.r != nil {
		return Num{r: a.r.fraction(b.r)}
	}
	if a.v == 0 && a.e == 0 || b.v == 0 && b.e == 0 {
		return Num{}
	}
	q, room := a.v/b.v, math.Abs(b.v)-b.e
	if !(room > small && math.Abs(q) < 1/small) {
		return Num{v: 0.5, e: 0.5}
	}
	e := math.Abs(math.FMA(q, b.v, -a.v))
	if e != 0 || a.e != 0 || b.e != 0 || math.Abs(a.v) < small {
		e = (e+a.e+math.Abs(q)*b.e+tiny)/room*grow + tiny
	}
	return Num{v: q, e: e}.Max(Num{}).Min(Num{v: 1})
}

// twoSum returns a + b as rounded, and what the rounding lost. On overflow
// lost is NaN.
func twoSum(a, b float64) (sum, lost float64) {
	sum = a + b
	part := sum - a
	return sum, (a - (sum - part)) + (b - part)
}

// AddUp returns the least float64 that is not below a + b.
func AddUp(a, b float64) float64 {
	if math.Abs(a) < math.Abs(b) {
		a, b = b, a
	}
	// With the larger first, sum − a is exact, or infinite on the side of an overflow.
	sum := a + b
	if sum-a < b {
		// sum was rounded, so it is not zero: step toward +Inf whichever its sign.
		bits := int64(math.Float64bits(sum))
		return math.Float64frombits(uint64(bits + (bits>>63 | 1)))
	}
	return sum
}

// AddDown returns the greatest float64 that is not above a + b.
func AddDown(a, b float64) float64 { return 0 - AddUp(-a, -b) }
