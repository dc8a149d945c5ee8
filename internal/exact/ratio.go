package exact

import "math/big"

// ratio is an immutable rational number; nil is 0. Sums and products of
// float64s have a power of two as denominator, which a big.Float of unlimited
// precision holds for free. big.Rat would spend most of its time reducing them.
type ratio struct {
	num *big.Float
	den *big.Float // positive; nil is 1
}

func unlimited() *big.Float { return new(big.Float).SetPrec(big.MaxPrec) }

func newRatio(x float64) *ratio { return &ratio{num: big.NewFloat(x)} }

// product treats nil as 1.
func product(a, b *big.Float) *big.Float {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return unlimited().Mul(a, b)
}

func (a *ratio) sign() int {
	if a == nil {
		return 0
	}
	return a.num.Sign()
}

func (a *ratio) neg() *ratio {
	if a.sign() == 0 {
		return nil
	}
	return &ratio{unlimited().Neg(a.num), a.den}
}

func (a *ratio) add(b *ratio) *ratio {
	switch {
	case a.sign() == 0:
		return b
	case b.sign() == 0:
		return a
	case a.den == b.den:
		return &ratio{unlimited().Add(a.num, b.num), a.den}
	}
	return &ratio{unlimited().Add(product(a.num, b.den), product(b.num, a.den)), product(a.den, b.den)}
}

func (a *ratio) mul(b *ratio) *ratio {
	if a.sign() == 0 || b.sign() == 0 {
		return nil
	}
	return &ratio{product(a.num, b.num), product(a.den, b.den)}
}

func (a *ratio) less(b *ratio) bool {
	if a.sign() != b.sign() || a.sign() == 0 {
		return a.sign() < b.sign()
	}
	return product(a.num, b.den).Cmp(product(b.num, a.den)) < 0
}

// fraction returns a ÷ b clamped to [0, 1], and 0 if b is 0.
func (a *ratio) fraction(b *ratio) *ratio {
	if a.sign()*b.sign() <= 0 {
		return nil
	}
	if b.sign() < 0 {
		a, b = a.neg(), b.neg()
	}
	if !a.less(b) {
		return newRatio(1)
	}
	return &ratio{product(a.num, b.den), product(a.den, b.num)}
}
