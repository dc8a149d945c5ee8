package kernel_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/form"
	"github.com/vicinity/vicinity/internal/kernel"
)

// BenchmarkSets compares the sets. AVX-512 has a kernel of its own only where that is a tenth faster.
func BenchmarkSets(b *testing.B) {
	var (
		block       kernel.Block
		sides, near kernel.Sides
		wide        kernel.Wide
		squares     kernel.Squares
		ids         kernel.IDs
		keys        kernel.Keys
		hits        kernel.Hits
		reach       kernel.Reach
		picked      [256 + kernel.PickSpill]uint64
	)
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range 256 {
		x, y := rng.Float32(), rng.Float32()
		block.Leaves[i/16][i%16] = kernel.Quad{x, y, -x, -y}
		block.Bounds[i/16] = block.Leaves[i/16][0]
	}
	reach.SetRadius(0.3, 1)
	var box, circle kernel.Test
	var boxFrame, circleFrame kernel.Frame
	box.SetBox(new(geom.Rect(0.2, 0.2, 0.6, 0.6)))
	circle = box
	circle.SetRound(geom.Vec{X: 0.4, Y: 0.4}, geom.Vec{X: 0.4, Y: 0.4}, 0.2, form.XY)
	box.Frame(&boxFrame, new(kernel.Box), false)
	circle.Frame(&circleFrame, new(kernel.Box), false)
	tree := kernel.Tree{Nodes: []kernel.Node{{Filled: 1}}, Pages: []*kernel.Page{{XY: block}}}
	tree.Nodes[0].Children[0], tree.Nodes[0].Bounds[0][2][0], tree.Nodes[0].Bounds[0][3][0] = -1, -1, -1
	batch, sources := kernel.Batch{N: 1}, kernel.Sources{XY: &block.Bounds, Z: &block.Bounds, Tags: new([kernel.Lanes]uint32)}
	lanes := kernel.Mask{0x1234_5678_9abc_def0, 0x0f0f_1111}
	members, overlaps := kernel.Members{XY: &block, Z: &kernel.NoHeights, Lanes: &lanes}, new(kernel.Overlaps)
	for _, k := range []struct {
		name string
		run  func(s kernel.Set)
	}{
		{"matchWide", func(s kernel.Set) { s.MatchWide(&wide, &box.Bounds[0]) }},
		{"select", func(s kernel.Set) { s.Select(&tree, &circle, kernel.LoadIDs, &batch) }},
		{"search", func(s kernel.Set) {
			if s.Descend(&tree, &circle.Bounds, 1, &batch) {
				s.Select(&tree, &circle, kernel.LoadIDs, &batch)
				s.Collect(&circle, &batch, false, picked[:], nil)
			}
		}},
		{"scanBox", func(s kernel.Set) { s.Scan(&block, &kernel.NoHeights, &box, &boxFrame, 0x3f, &hits) }},
		{"scanCircle", func(s kernel.Set) { s.Scan(&block, &kernel.NoHeights, &circle, &circleFrame, 0x3f, &hits) }},
		{"within", func(s kernel.Set) { s.Within(&sides, &reach, 6, false, &squares, &hits) }},
		{"sort", func(s kernel.Set) { s.Sort(keys[:], sides.Tags[:50]) }},
		{"copyWithin", func(s kernel.Set) { s.CopyWithin(&sides, &reach, 6, false, &near, 0) }},
		{"listWithin", func(s kernel.Set) { s.ListWithin(&sides, &reach, 4, false, &sources, 0xf, near.Tags[:]) }},
		{"join", func(s kernel.Set) { s.Join(members, members, false, overlaps) }},
		{"pick", func(s kernel.Set) { s.Pick(picked[:], &ids, &lanes) }},
		{"keys", func(s kernel.Set) { s.Keys(&keys, &squares, &lanes) }},
	} {
		for _, s := range sets() {
			b.Run(fmt.Sprintf("kernel=%s/set=%s", k.name, [...]string{"go", "neon", "avx2", "avx512"}[s]), func(b *testing.B) {
				for b.Loop() {
					k.run(s)
				}
			})
		}
	}
}
