package eval

import (
	"errors"

	"github.com/vicinity/vicinity/geom"
)

// CheckTurning checks a follower's heading, and that its shape can turn if it has to.
func CheckTurning(shape *geom.Shape, follows, followRotation bool, heading geom.Rotation) error {
	switch {
	case !followRotation && heading == geom.Rotation{}:
		return nil
	case heading.Err() != nil:
		return heading.Err()
	case !follows:
		return errors.New("FollowRotation and Heading need Follow")
	}
	return shape.Rotate(geom.Rotation{}).Err()
}

// Place returns a follower's shape, turned and then moved to its entry's centre.
func Place(shape *geom.Shape, turn geom.Rotation, anchor geom.Vec) geom.Shape {
	if turn == (geom.Rotation{}) {
		return shape.Translate(anchor)
	}
	return shape.Rotate(turn).Translate(anchor)
}
