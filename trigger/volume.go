package trigger

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/vicinity/vicinity/geom"
)

// ErrVolume refuses a volume's description. One with a bad number also matches
// geom.ErrInvalid.
var ErrVolume = errors.New("trigger: bad volume")

// VolumeShape is the form of a volume.
type VolumeShape uint8

// The forms. The round ones take their measures from the sides of [Volume.Oriented].
const (
	// BoxVolume is that box.
	BoxVolume VolumeShape = iota
	// SphereVolume is a sphere, or in 2D a circle, whose diameter is the longest side.
	SphereVolume
	// CapsuleVolume lies along the longest side and is as long, ends included. Its
	// diameter is the longer of the other two.
	CapsuleVolume
)

// Volume is a box, sphere or capsule that belongs to an object and moves, turns and
// scales with it. With only an ID it is the unit cube around the origin.
type Volume struct {
	// ID is the owner's, and that of the volume's entry in the index.
	ID    uint64
	Shape VolumeShape
	// Center and Size are in the owner's space. The zero Size stands for
	// (1, 1, 1); a 2D volume gives X and Y alone.
	Center, Size geom.Vec
	// Transform is the owner's position, rotation and scale.
	Transform  geom.Transform
	Categories uint64
}

// Oriented returns the volume's box in the world.
func (v Volume) Oriented() geom.OrientedBox {
	return v.Transform.Orient(v.Center, cmp.Or(v.Size, geom.Vec{X: 1, Y: 1, Z: 1}))
}

// Placed returns the volume's true shape in the world: a cuboid, sphere or capsule.
func (v Volume) Placed() geom.Shape {
	p := v.placement()
	return p.solid()
}

// Bounds returns the detection box: the axis-aligned one around [Volume.Placed]. It is
// flat for a 2D volume that turns only about Z.
func (v Volume) Bounds() geom.Box {
	p := v.placement()
	return p.bounds()
}

func (v *Volume) placement() placement { return placement{v.Oriented(), v.Shape} }

// Fit returns v with the centre and size of the box around the meshes of its
// owner's model, all descendants included. With no mesh that is the unit cube.
func (v Volume) Fit(model geom.Model) (Volume, error) {
	b, err := model.Bounds()
	if err != nil {
		return v, v.refuse(err)
	}
	// A model that is one point must not read as the unit cube.
	v.Center, v.Size = b.Center(), cmp.Or(b.Size(), geom.Vec{X: math.SmallestNonzeroFloat64})
	return v, nil
}

func (v *Volume) check() error {
	if v.Shape > CapsuleVolume {
		return v.refuse(fmt.Errorf("unknown Shape %d", v.Shape))
	}
	// Checked before they are combined, so the message has the user's own number.
	p := v.placement()
	if err := cmp.Or(v.Transform.Check(), geom.OrientedBox{Center: v.Center, Size: v.Size}.Check(), p.check()); err != nil {
		return v.refuse(err)
	}
	return nil
}

func (v *Volume) refuse(cause error) error { return fmt.Errorf("%w %d: %w", ErrVolume, v.ID, cause) }
