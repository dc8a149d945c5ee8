package exact_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/vicinity/vicinity/internal/exact"
)

func number(r *rand.Rand) float64 {
	x := []float64{float64(r.IntN(9) - 4), r.NormFloat64(), 0.1, 1 + 0x1p-52}[r.IntN(4)]
	return math.Ldexp(x, []int{0, 0, 0, 0, 0, 53, -53, 520, -520, 1020, -1070}[r.IntN(11)])
}

func rat(x float64) *big.Rat { return new(big.Rat).SetFloat64(x) }

func expression(c *exact.Calc, r *rand.Rand, depth int) (exact.Num, *big.Rat) {
	if depth == 0 {
		x := number(r)
		return c.Of(x), rat(x)
	}
	a, x := expression(c, r, depth-1)
	b, y := expression(c, r, r.IntN(depth))
	if x.Cmp(y) > 0 == (r.IntN(2) == 0) {
		a, x, b, y = b, y, a, x
	}
	switch z := new(big.Rat); r.IntN(6) {
	case 0:
		return a.Add(b), z.Add(x, y)
	case 1:
		return a.Sub(b).Abs(), z.Abs(z.Sub(x, y))
	case 2:
		return a.Mul(b), z.Mul(x, y)
	case 3:
		return a.Max(b), pick(x, y, 1)
	case 4:
		return a.Min(b), pick(x, y, -1)
	default:
		if y.Sign() != 0 {
			z.Quo(x, y)
		}
		return a.Fraction(b), pick(pick(z, rat(0), 1), rat(1), -1)
	}
}

func pick(x, y *big.Rat, sign int) *big.Rat {
	if x.Cmp(y) == sign {
		return x
	}
	return y
}

// Comparing with the nearest float64 leaves an error bound no room to be short.
func TestSettledSignsAreTrue(t *testing.T) {
	var first, second int
	for seed := range uint64(6000) {
		var c exact.Calc
		for run := 0; ; run++ {
			got, want := expression(&c, rand.New(rand.NewPCG(seed, 0)), 1+int(seed%3))
			nearest, _ := want.Float64()
			if math.IsInf(nearest, 0) || seed%5 == 0 {
				nearest = 0
			}
			sign := c.Sign(got.Sub(c.Of(nearest)))
			if !c.Settled() {
				continue
			}
			if sign != want.Cmp(rat(nearest)) {
				t.Fatalf("seed %d, run %d: sign %d for %v", seed, run, sign, nearest)
			}
			first, second = first+1-run, second+run
			break
		}
	}
	if first < 1000 || second < 1000 {
		t.Errorf("%d settled on floats and %d on rationals; want plenty of each", first, second)
	}
}

func TestDirectedSums(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 3000 {
		a, b := number(r), number(r)
		lo, hi, sum := exact.AddDown(a, b), exact.AddUp(a, b), new(big.Rat).Add(rat(a), rat(b))
		if rat(lo).Cmp(sum) > 0 || rat(hi).Cmp(sum) < 0 || math.Nextafter(lo, hi) != hi || (lo == hi) != (rat(lo).Cmp(sum) == 0) {
			t.Fatalf("%v + %v is not tightly in [%v, %v]", a, b, lo, hi)
		}
	}
	const most = math.MaxFloat64
	if exact.AddDown(most, most) != most || !math.IsInf(exact.AddUp(most, 1), 1) || !math.IsInf(exact.AddUp(math.Inf(-1), 1), -1) {
		t.Error("wrong at the end of the range")
	}
}
