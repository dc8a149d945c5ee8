package zones_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

func TestBlockBoxes(t *testing.T) {
	const top = math.MaxFloat64
	flat := zones.Grid{Heights: zones.Between(0, 0)}
	for _, c := range []struct {
		grid      zones.Grid
		direction geom.Vec
		heights   zones.Heights
		min, max  geom.Vec
	}{
		{flat, geom.Vec{X: 1}, zones.Heights{}, geom.Vec{X: 76, Y: 192}, geom.Vec{X: 124, Y: 208}},
		{flat, geom.Vec{Y: -5e-324, Z: 7}, zones.Heights{}, geom.Vec{X: 92, Y: 176}, geom.Vec{X: 108, Y: 224}},
		{flat, geom.Vec{X: -top}, zones.Between(3, math.Inf(1)), geom.Vec{X: 76, Y: 192, Z: 3}, geom.Vec{X: 124, Y: 208, Z: top}},
		{zones.Grid{CellSize: 1}, geom.Vec{X: 1}, zones.Heights{}, geom.Vec{X: 97, Y: 199, Z: -top}, geom.Vec{X: 103, Y: 201, Z: top}},
		{zones.Grid{Plane: geom.XZ}, geom.Vec{Z: 2}, zones.Between(1, 2), geom.Vec{X: 92, Y: 1, Z: 276}, geom.Vec{X: 108, Y: 2, Z: 324}},
	} {
		got, err := c.grid.Box(zones.Block{Center: geom.Vec{X: 100, Y: 200, Z: 300}, Direction: c.direction, Width: 2, Depth: 6, Heights: c.heights})
		if want := (geom.Box{Min: c.min, Max: c.max}); got != want || err != nil {
			t.Errorf("%+v facing %v: %v, %v, want %v", c.grid, c.direction, got, err, want)
		}
	}
}

func TestBlockBoxFitsItsCorners(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		angle, length := rapid.Float64Range(-4, 4).Draw(t, "angle"), math.Pow10(rapid.IntRange(-290, 308).Draw(t, "scale"))
		b := zones.Block{Width: rapid.IntRange(0, 20).Draw(t, "width"), Depth: rapid.IntRange(0, 20).Draw(t, "depth")}
		sin, cos := math.Sincos(angle)
		b.Direction = geom.Vec{X: cos * length, Y: sin * length}
		var want geom.Box
		for _, along := range []float64{-4 * float64(b.Depth), 4 * float64(b.Depth)} {
			for _, across := range []float64{-4 * float64(b.Width), 4 * float64(b.Width)} {
				want = want.Union(geom.Point(geom.Vec{X: along*cos - across*sin, Y: along*sin + across*cos}))
			}
		}
		got, err := zones.Grid{Heights: zones.Between(0, 0)}.Box(b)
		if err != nil || !(got.Min.Sub(want.Min).Len()+got.Max.Sub(want.Max).Len() < 1e-9) {
			t.Fatalf("%v, %v, want %v", got, err, want)
		}
	})
}

func TestBadBlocksAreRefused(t *testing.T) {
	for says, spoil := range map[string]func(*zones.Grid, *zones.Block){
		"cell size is -1":  func(g *zones.Grid, _ *zones.Block) { g.CellSize = -1 },
		"cell size is NaN": func(g *zones.Grid, _ *zones.Block) { g.CellSize = math.NaN() },
		"Plane(2)":         func(g *zones.Grid, _ *zones.Block) { g.Plane = 2 },
		"heights 2 to 1":   func(g *zones.Grid, _ *zones.Block) { g.Heights = zones.Between(2, 1) },
		"heights NaN":      func(_ *zones.Grid, b *zones.Block) { b.Heights = zones.Between(math.NaN(), 1) },
		"center":           func(_ *zones.Grid, b *zones.Block) { b.Center.Z = math.Inf(1) },
		"direction":        func(_ *zones.Grid, b *zones.Block) { b.Direction.X = math.NaN() },
		"on the XY plane":  func(_ *zones.Grid, b *zones.Block) { b.Direction = geom.Vec{Z: 1} },
		"on the XZ plane":  func(g *zones.Grid, _ *zones.Block) { g.Plane = geom.XZ },
		"width -1":         func(_ *zones.Grid, b *zones.Block) { b.Width = -1 },
		"Inf":              func(g *zones.Grid, _ *zones.Block) { g.CellSize = math.MaxFloat64 },
	} {
		g, b := zones.Grid{}, zones.Block{Direction: geom.Vec{Y: 1}, Width: 4, Depth: 4}
		spoil(&g, &b)
		if _, err := g.Box(b); !errors.Is(err, geom.ErrInvalid) || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want an error with %q", err, says)
		}
	}
}
