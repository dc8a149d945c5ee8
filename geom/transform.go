package geom

import (
	"fmt"
	"math"
	"slices"
)

// Transform places an object: it scales, then rotates, then moves. The zero
// Transform changes nothing.
type Transform struct {
	Position Vec
	Rotation Rotation
	// Scale is along the object's own axes; a negative one mirrors. The zero
	// Vec stands for (1, 1, 1).
	Scale Vec
}

// Check returns an error if t has an invalid rotation or a value that is not
// finite.
func (t Transform) Check() error {
	return firstError(checkVec("position", t.Position), t.Rotation.Err(), checkVec("scale", t.Scale))
}

func (t Transform) scale() Vec {
	if t.Scale == (Vec{}) {
		return splat(1)
	}
	return t.Scale
}

// Apply takes a point from the object's space to the space that it is placed in.
func (t Transform) Apply(p Vec) Vec { return t.Rotation.Apply(p.times(t.scale())).Add(t.Position) }

// Compose returns the transform of a child that is placed by child within an
// object placed by t. If t scales unevenly and the child is turned by other
// than quarter turns, the true result may be sheared, which a Transform cannot
// hold; Compose then drops the shear. [Model.Bounds] keeps it.
func (t Transform) Compose(child Transform) Transform {
	turn, scale := stretched(child, t.scale().abs())
	// The parent's mirrors move past the child's rotation, which they reverse.
	mirror := t.scale().signs()
	if scale = scale.times(mirror).times(child.scale()); scale == (Vec{}) {
		scale = splat(math.SmallestNonzeroFloat64) // zero would read as 1
	}
	return Transform{Position: t.Apply(child.Position), Rotation: t.Rotation.Compose(turn.mirrored(mirror)), Scale: scale}
}

// stretched returns where the axes of child point, and by how much each has
// grown, in a parent whose scale is not negative.
func stretched(child Transform, scale Vec) (Rotation, Vec) {
	if scale == splat(scale.X) {
		return child.Rotation, scale
	}
	a := child.Rotation.axes()
	if turn, growth, ok := stretchedFlat(a, child.scale().array(), scale); ok {
		return turn, growth
	}
	return child.Rotation, Vec{a[0].times(a[0]).Dot(scale), a[1].times(a[1]).Dot(scale), a[2].times(a[2]).Dot(scale)}
}

// stretchedFlat is stretched for a child with no size along an axis, which
// alone can tilt without being sheared. It reports false for any other result.
func stretchedFlat(axes [3]Vec, size [3]float64, scale Vec) (Rotation, Vec, bool) {
	if !slices.Contains(size[:], 0) {
		return Rotation{}, Vec{}, false
	}
	var kept [3]Vec
	var growth [3]float64
	for i, axis := range axes {
		if size[i] != 0 {
			kept[i] = axis.times(scale)
			growth[i] = kept[i].Len()
		}
	}
	i := slices.Index(growth[:], slices.Max(growth[:]))
	if i < 0 || !isDirection(kept[i]) {
		return Rotation{}, Vec{}, false
	}
	forward, left, up := kept[i].unit(), kept[(i+1)%3], kept[(i+2)%3]
	// At most one of left and up is not zero.
	switch negligible := growth[i] * slack; {
	case math.Abs(forward.Dot(left.Add(up))) > negligible:
		return Rotation{}, Vec{}, false
	case left.Len() > negligible:
		up = forward.Cross(left)
	case up.Len() <= negligible:
		up = axes[(i+2)%3]
	}
	toForward := [...]Rotation{{}, Quaternion(1, 1, 1, -1), Quaternion(1, 1, 1, 1)}[i]
	return Look(forward, up).Compose(toForward), Vec{growth[0], growth[1], growth[2]}, true
}

// Orient returns where t puts a box that has the given centre and size in the
// object's own space.
func (t Transform) Orient(center, size Vec) OrientedBox {
	return OrientedBox{Center: t.Apply(center), Rotation: t.Rotation, Size: size.times(t.scale().abs())}
}

// maxModelDepth is far beyond any real model, and stops one that holds itself.
const maxModelDepth = 1000

// Model is an object in a hierarchy of meshes.
type Model struct {
	// Transform places the object in its parent's space.
	Transform Transform
	// Meshes are the boxes around the object's meshes, in its own space.
	Meshes   []Box
	Children []Model
}

// Bounds returns the box around the meshes of m and all its descendants, in
// m's own space, so m.Transform plays no part. With no mesh at all it is the
// unit cube around the origin. It refuses a bad box or transform, and a
// hierarchy more than 1,000 levels deep.
func (m Model) Bounds() (Box, error) {
	merged := Box{splat(math.Inf(1)), splat(math.Inf(-1))}
	if err := m.merge(&merged, Rotation{}.axes(), Vec{}, 0); err != nil {
		return Box{}, err
	}
	if !merged.ordered() {
		return Box{splat(-0.5), splat(0.5)}, nil
	}
	return merged, nil
}

// merge carries a full affine map down the hierarchy and applies it once to
// each mesh: boxing at every level would swell the result with each rotation.
func (m *Model) merge(merged *Box, axes [3]Vec, origin Vec, depth int) error {
	if depth > maxModelDepth {
		return invalid("model is more than %d levels deep", maxModelDepth)
	}
	for i, mesh := range m.Meshes {
		b := Point(origin)
		lo, hi := mesh.Min.array(), mesh.Max.array()
		for j, axis := range axes {
			p, q := axis.Scale(lo[j]), axis.Scale(hi[j])
			b = Box{b.Min.Add(p.least(q)), b.Max.Add(p.most(q))}
		}
		if err := firstError(mesh.Check(), b.Check()); err != nil {
			return fmt.Errorf("mesh %d at depth %d: %w", i, depth, err)
		}
		*merged = merged.Union(b)
	}
	for i := range m.Children {
		child := &m.Children[i]
		if err := child.Transform.Check(); err != nil {
			return fmt.Errorf("child %d at depth %d: %w", i, depth, err)
		}
		own, scale := child.Transform.Rotation.axes(), child.Transform.scale().array()
		for j := range own {
			own[j] = combine(&axes, own[j].Scale(scale[j]))
		}
		if err := child.merge(merged, own, origin.Add(combine(&axes, child.Transform.Position)), depth+1); err != nil {
			return err
		}
	}
	return nil
}
