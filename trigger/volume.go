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

// BoxVolume is a box, and the only form there is.
const BoxVolume VolumeShape = 0

// Volume is a box that belongs to an object and moves, turns and scales with it.
// With only an ID it is the unit cube around the origin.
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

// Bounds returns the detection box: the axis-aligned one around [Volume.Oriented].
func (v Volume) Bounds() geom.Box { return v.Oriented().Bounds() }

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
	if v.Shape != BoxVolume {
		return v.refuse(fmt.Errorf("unknown Shape %d", v.Shape))
	}
	// Checked before they are combined, so the message has the user's own number.
	err := cmp.Or(v.Transform.Check(), geom.OrientedBox{Center: v.Center, Size: v.Size}.Check(), v.Oriented().Check())
	if err != nil {
		return v.refuse(err)
	}
	return nil
}

func (v *Volume) refuse(cause error) error { return fmt.Errorf("%w %d: %w", ErrVolume, v.ID, cause) }
