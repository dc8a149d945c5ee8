package simd_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/simd"
)

func Example() {
	x, y := []float64{0, 3, 10}, []float64{0, 4, 10}
	points := simd.Boxes{MinX: x, MinY: y, MaxX: x, MaxY: y}
	near, err := simd.Best().AppendInCircle(nil, points, geom.Vec{}, 5)
	fmt.Println(near, err)
	// Output: [0 1] <nil>
}

func supported() (sets []simd.Set) {
	for s := range simd.AVX512 + 1 {
		if s.Supported() {
			sets = append(sets, s)
		}
	}
	return sets
}

// Whole coordinates put many boxes exactly on the edge, and a nudge one ulp off it.
func TestAnswersAreExact(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 1))
		unit := math.Ldexp(1, []int{0, 0, -530, -1070, 510, 1000}[rng.IntN(6)])
		far := unit * float64(rng.IntN(2)<<20)
		value := func() float64 {
			v := far + unit*float64(rng.IntN(13)-6)
			return []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Nextafter(v, 1e308), math.Nextafter(v, -1e308), v}[min(rng.IntN(30), 5)]
		}
		centre, radius := geom.Vec{X: far, Y: far}, unit*float64(rng.IntN(6))
		area := geom.Rect(far-radius, far, far+unit, []float64{far, math.Inf(1)}[rng.IntN(2)])
		var b simd.Boxes
		inBox, inCircle := []int{-1}, []int{-1}
		for i := range rng.IntN(600) {
			box := geom.Box{Min: geom.Vec{X: value(), Y: value()}, Max: geom.Vec{X: value(), Y: value()}}
			if rng.IntN(2) == 0 {
				box.Max = box.Min
			}
			b = simd.Boxes{MinX: append(b.MinX, box.Min.X), MinY: append(b.MinY, box.Min.Y), MaxX: append(b.MaxX, box.Max.X), MaxY: append(b.MaxY, box.Max.Y)}
			if area.Shape().Overlaps(box) {
				inBox = append(inBox, i)
			}
			if geom.Circle(centre, radius).Overlaps(box) {
				inCircle = append(inCircle, i)
			}
		}
		for _, s := range supported() {
			if got, err := s.AppendInBox([]int{-1}, b, area); err != nil || !slices.Equal(got, inBox) {
				t.Fatalf("seed %d, %v, box: %v, %v; want %v", seed, s, got, err, inBox)
			}
			if got, err := s.AppendInCircle([]int{-1}, b, centre, radius); err != nil || !slices.Equal(got, inCircle) {
				t.Fatalf("seed %d, %v, circle: %v, %v; want %v", seed, s, got, err, inCircle)
			}
		}
	}
}

func TestBadInputIsRefused(t *testing.T) {
	refused := func(want error) func([]int, error) {
		return func(got []int, err error) {
			t.Helper()
			if !errors.Is(err, want) || len(got) != 0 {
				t.Errorf("got %v, %v; want %v", got, err, want)
			}
		}
	}
	s := simd.Best()
	refused(geom.ErrInvalid)(s.AppendInCircle(nil, simd.Boxes{}, geom.Vec{}, -1))
	refused(geom.ErrInvalid)(s.AppendInBox(nil, simd.Boxes{}, geom.Box{Min: geom.Vec{X: math.NaN()}}))
	refused(geom.ErrInvalid)(s.AppendInBox(nil, simd.Boxes{MaxY: []float64{1}}, geom.Box{}))
	for s := range simd.Set(6) {
		if !s.Supported() {
			refused(errors.ErrUnsupported)(s.AppendInBox(nil, simd.Boxes{}, geom.Box{}))
		}
	}
}

// The setting is read as a program starts, so the test runs itself again.
func TestGODEBUGRulesSetsOut(t *testing.T) {
	for setting, first := range map[string]simd.Set{"cpu.avx2=off": simd.AVX2, "cpu.avx512f=off": simd.AVX512} {
		switch {
		case runtime.GOARCH != "amd64":
			t.Skip("only amd64 has sets to rule out")
		case os.Getenv("GODEBUG") == setting:
			if simd.Best() >= first {
				t.Errorf("with %s, the best set is %v", setting, simd.Best())
			}
		case os.Getenv("VICINITY_RUN_AGAIN") == "":
			again := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
			again.Env = append(os.Environ(), "GODEBUG="+setting, "VICINITY_RUN_AGAIN=1")
			if said, err := again.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, said)
			}
		}
	}
}

// BenchmarkCircle sets each instruction set beside the loop that a user would write.
func BenchmarkCircle(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 2))
	x, y := make([]float64, 4096), make([]float64, 4096)
	for i := range x {
		x[i], y[i] = rng.Float64()*1000, rng.Float64()*1000
	}
	var found []int
	b.Run("loop", func(b *testing.B) {
		for b.Loop() {
			found = found[:0]
			for i := range x {
				if dx, dy := x[i]-500, y[i]-500; dx*dx+dy*dy <= 60*60 {
					found = append(found, i)
				}
			}
		}
	})
	for _, s := range supported() {
		b.Run(s.String(), func(b *testing.B) {
			for b.Loop() {
				found, _ = s.AppendInCircle(found[:0], simd.Boxes{MinX: x, MinY: y, MaxX: x, MaxY: y}, geom.Vec{X: 500, Y: 500}, 60)
			}
		})
	}
}
