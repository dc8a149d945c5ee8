package city

import (
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

const (
	lotsToAProp = 4
	turnEvery   = 4 // ticks between two turns of a prop

	// firstProp is above every block's ID.
	firstProp               = 1 << 41
	propLayer zones.LayerID = 2
)

// addProps stands boxes, circles and capsules on corners between the blocks.
func (c *City) addProps() error {
	layer, err := c.world.Index.AddLayer(zones.LayerOptions{Name: "props"})
	if err != nil {
		return err
	}
	c.Volumes, err = trigger.NewVolumes(c.world.Index, layer.ID())
	for i := 0; i < len(c.blocks) && err == nil; i += lotsToAProp {
		v := trigger.Volume{ID: firstProp + uint64(len(c.props)), Shape: trigger.VolumeShape(len(c.props) % 3)}
		v.Size = geom.Vec{X: 6 + 10*c.rng.Float64(), Y: 2 + 3*c.rng.Float64()}
		v.Transform = geom.Transform{Position: c.blocks[i].Center.Add(geom.Vec{X: lotSide / 2, Y: lotSide / 2}), Rotation: geom.Yaw(math.Pi * c.rng.Float64())}
		c.props, err = append(c.props, v), c.Volumes.Put(v)
	}
	return err
}

// turnProps turns the props whose tick it is.
func (c *City) turnProps() (err error) {
	step := geom.Yaw(0.1)
	for i := int(c.tick % turnEvery); i < len(c.props) && err == nil; i += turnEvery {
		v := &c.props[i]
		v.Transform.Rotation = step.Compose(v.Transform.Rotation)
		err = c.Volumes.Move(v.ID, v.Transform)
	}
	return err
}

// body returns an entry's true shape. Everything in a plan is valid.
func (p *plan) body(e *entry) *geom.Body {
	shape := e.box.Shape()
	if e.id >= firstProp {
		shape = p.props[e.id-firstProp].Placed()
	}
	b, _ := shape.Body()
	return &b
}
