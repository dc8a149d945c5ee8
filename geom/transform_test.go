package geom_test

import (
	"errors"
	"math"
	"testing"

	"github.com/vicinity/vicinity/geom"
)

func about(a, b geom.Vec) bool { return a.Sub(b).Len() < 1e-12 }

func TestQuarterTurnsDoNotWobble(t *testing.T) {
	g := newGen(0)
	r, want := level, v3(1, 2, 3)
	for range 500 {
		axis, quarters := g.IntN(3), g.IntN(17)-8
		r = geom.AxisAngle([]geom.Vec{{X: 2}, {Y: 3}, {Z: 0.1}}[axis], float64(quarters)*math.Pi/2).Compose(r)
		for range quarters & 3 {
			want = []geom.Vec{v3(want.X, -want.Z, want.Y), v3(want.Z, want.Y, -want.X), v3(-want.Y, want.X, want.Z)}[axis]
		}
		looking := geom.Look(r.Apply(v3(1, 0, 0)), r.Apply(v3(0, 0, 1)))
		if got := r.Apply(v3(1, 2, 3)); got != want || looking.Apply(v3(1, 2, 3)) != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
	o := geom.Transform{Position: v2(5, 0), Rotation: geom.Yaw(math.Pi / 2), Scale: v3(-2, 1, 1)}.Orient(v2(1, 0), v3(3, 1, 0))
	if got := o.Bounds(); got != geom.Rect(4.5, -5, 5.5, 1) {
		t.Errorf("bounds are %v", got)
	}
}

func TestRotationsAgreeWithRodrigues(t *testing.T) {
	g := newGen(1)
	for range 500 {
		axis, angle, p, other := g.vec(3), g.between(-20, 20), g.vec(3), g.rotation()
		k, r := axis.Scale(1/axis.Len()), geom.AxisAngle(axis, angle)
		sin, cos := math.Sincos(angle)
		want := p.Scale(cos).Add(k.Cross(p).Scale(sin)).Add(k.Scale(k.Dot(p) * (1 - cos)))
		looking := geom.Look(r.Apply(v3(5, 0, 0)), r.Apply(v3(1, 0, 2)))
		if !about(r.Apply(p), want) || !about(r.Inverse().Apply(want), p) || !about(other.Compose(r).Apply(p), other.Apply(want)) ||
			!about(looking.Apply(p), want) || geom.Quaternion(r.Quaternion()) != r {
			t.Fatalf("wrong for %v about %v", angle, axis)
		}
	}
	if got := geom.Look(v3(0, 0, -2), v3(0, 0, 1)).Apply(v3(1, 0, 0)); got != v3(0, 0, -1) {
		t.Errorf("looking straight down looks along %v", got)
	}
}

func TestComposeUnderAMirror(t *testing.T) {
	parent, child := geom.Transform{Scale: v3(-1, 1, 1)}, geom.Transform{Rotation: geom.Yaw(math.Pi / 4)}
	if got := parent.Compose(child).Apply(v3(10, 0, 0)); !about(got, v3(-5*math.Sqrt2, 5*math.Sqrt2, 0)) {
		t.Errorf("got %v", got)
	}
	// Dropping a shear gives the mirror image of what it gives without the mirror.
	plain, mirrored := geom.Transform{Scale: v3(2, 1, 1)}, geom.Transform{Scale: v3(-2, 1, 1)}
	if p, q := plain.Compose(child).Apply(v3(1, 2, 3)), mirrored.Compose(child).Apply(v3(1, 2, 3)); !about(q, v3(-p.X, p.Y, p.Z)) {
		t.Errorf("%v is not the mirror image of %v", q, p)
	}
	child.Rotation = geom.Yaw(math.NaN())
	for _, child.Scale = range []geom.Vec{{}, {X: 1}} {
		if err := mirrored.Compose(child).Rotation.Err(); !errors.Is(err, geom.ErrInvalid) {
			t.Errorf("a bad rotation became %v", err)
		}
	}
}

func TestComposeAgreesWithApplyingInTurn(t *testing.T) {
	var seen tally
	for seed := range scaled(20_000) {
		g := newGen(seed)
		// Few sizes make mirrors, equal scales and flat objects common.
		size := func() float64 { return []float64{-2, -1, -1, 0, 1, 1, 2, 0.3}[g.IntN(8)] }
		place := func() geom.Transform {
			turn := g.rotation()
			if g.IntN(2) == 0 {
				turn = geom.AxisAngle([]geom.Vec{{X: 1}, {Y: 1}, {Z: 1}}[g.IntN(3)], g.angle())
			}
			return geom.Transform{Position: v3(size(), size(), size()), Rotation: turn, Scale: v3(size(), size(), size())}
		}
		parent, child := place(), place()
		inTurn := func(p geom.Vec) geom.Vec { return parent.Apply(child.Apply(p)) }
		axis := func(p geom.Vec) geom.Vec { return inTurn(p).Sub(inTurn(geom.Vec{})) }
		square := func(a, b geom.Vec) bool { return math.Abs(a.Dot(b)) < 1e-14 }
		x, y, z := axis(v3(1, 0, 0)), axis(v3(0, 1, 0)), axis(v3(0, 0, 1))
		unsheared := square(x, y) && square(y, z) && square(z, x)
		seen.add(unsheared)
		if p := v3(1, -2, 3); unsheared && !about(parent.Compose(child).Apply(p), inTurn(p)) {
			t.Fatalf("seed %d: %v within %v gives %v, want %v", seed, child, parent, parent.Compose(child).Apply(p), inTurn(p))
		}
	}
	seen.check(t)
}

func TestModelBoundsAgreeWithCorners(t *testing.T) {
	g := newGen(1)
	place := func() geom.Transform {
		return geom.Transform{Position: g.vec(5), Rotation: g.rotation(), Scale: g.vec(2)}
	}
	for range 100 {
		hand := geom.Model{Transform: place(), Meshes: []geom.Box{g.box(3)}}
		arm := geom.Model{Transform: place(), Children: []geom.Model{hand}}
		body := geom.Model{Transform: place(), Meshes: []geom.Box{g.box(1)}, Children: []geom.Model{arm, {}}}
		want := body.Meshes[0]
		for _, c := range corners(hand.Meshes[0]) {
			x, _ := c[0].Float64()
			y, _ := c[1].Float64()
			z, _ := c[2].Float64()
			want = want.Union(geom.Point(arm.Transform.Apply(hand.Transform.Apply(v3(x, y, z)))))
		}
		if got, err := body.Bounds(); err != nil || !about(got.Min, want.Min) || !about(got.Max, want.Max) {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
	}
	if got, err := (geom.Model{}).Bounds(); err != nil || got != box(-0.5, -0.5, -0.5, 0.5, 0.5, 0.5) {
		t.Errorf("with no mesh: %v, %v", got, err)
	}
	loop := geom.Model{Children: make([]geom.Model, 2)}
	loop.Children[0], loop.Children[1] = loop, loop
	if _, err := loop.Bounds(); !errors.Is(err, geom.ErrInvalid) {
		t.Errorf("a model that holds itself: %v", err)
	}
}
