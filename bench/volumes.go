package bench

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/bench/world"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// crowd is a scene's entities as volumes: boxes, circles and capsules in turn, which move
// and turn every tick. Each one's detection box meets about two others.
type crowd struct {
	sceneCopy
	sched   *jobs.Scheduler
	index   *zones.Index
	volumes *trigger.Volumes
	pairs   *trigger.Pairs
	turns   [256]geom.Rotation
	tick    uint64
	moves   func(jobs.Range) error // bound once, since a method value allocates
}

func (b *setup) crowd(s *scene.Scene, exact bool) (_ *crowd, err error) {
	c := &crowd{sceneCopy: sceneCopy{Scene: s}, sched: jobs.New()}
	c.index, c.moves = zones.New(c.sched), c.move
	b.closers = append(b.closers, func() error { c.index.Close(); c.sched.Close(); return nil })
	if c.volumes, err = trigger.NewVolumes(c.index, zones.DefaultLayer); err != nil {
		return nil, err
	}
	var o trigger.PairOptions
	if exact {
		o.Oriented = []*trigger.Volumes{c.volumes}
	}
	if c.pairs, err = trigger.NewPairs(c.index, o); err != nil {
		return nil, err
	}
	for i := range c.turns {
		c.turns[i] = geom.Yaw(2 * math.Pi * float64(i) / float64(len(c.turns)))
	}
	for slot, id := range s.IDs {
		side := s.Boxes[slot].Size().X
		if err := c.volumes.Put(trigger.Volume{ID: id, Shape: trigger.VolumeShape(slot % 3), Size: geom.Vec{X: 4 + 2*side, Y: 1 + side}}); err != nil {
			return nil, err
		}
	}
	for range min(b.Age, 10) + 1 { // moving volumes is slow enough that the full age would take a minute
		if _, err := c.work(); err != nil || b.ctx.Err() != nil {
			return nil, errors.Join(err, b.ctx.Err())
		}
		s.Step()
	}
	return c, nil
}

func (c *crowd) move(r jobs.Range) error {
	for slot := r.Lo; slot < r.Hi; slot++ {
		id := c.IDs[slot]
		if err := c.volumes.Move(id, geom.Transform{Position: c.Boxes[slot].Center(), Rotation: c.turns[uint8(scene.Mix(id)+c.tick)]}); err != nil {
			return err
		}
	}
	return nil
}

func (c *crowd) work() (int, error) {
	c.tick++
	moved := c.sched.For(len(c.IDs), c.moves)
	return 1, errors.Join(c.pairs.Evaluate(c.tick, c.index.Fence(c.tick, moved)).Wait(), moved.Wait())
}

// checkExact checks that the exact pairs are those of the boxes whose shapes touch.
func (c *crowd) checkExact() error {
	boxes, err := trigger.NewPairs(c.index, trigger.PairOptions{})
	if err != nil {
		return err
	}
	err = boxes.Evaluate(c.tick).Wait()
	body := func(id uint64) *geom.Body {
		v, getErr := c.volumes.Get(id)
		b, bodyErr := v.Placed().Body()
		err = errors.Join(err, getErr, bodyErr)
		return &b
	}
	want := slices.DeleteFunc(boxes.Append(nil), func(p zones.Pair) bool { return !body(p.A.ID).Overlaps(body(p.B.ID)) })
	if got := c.pairs.Append(nil); err == nil && !slices.Equal(got, want) {
		return fmt.Errorf("%w: %d exact pairs, want %d", ErrMismatch, len(got), len(want))
	}
	return err
}

// digest sums up the detection boxes, which are all that the two sides have in common.
func (c *crowd) digest() (sum uint64, _ error) {
	snap := c.index.Snapshot()
	defer snap.Release()
	for _, id := range c.IDs {
		e, err := snap.Get(zones.Hit{ID: id})
		if err != nil {
			return 0, err
		}
		sum += scene.Mix(id + math.Float64bits(e.Box.Min.X) + 3*math.Float64bits(e.Box.Max.Y))
	}
	return sum, nil
}

// volumePairs has sides whose pairs differ by design. So each step checks that they have
// the same boxes, and the last exact pairs are checked by themselves.
func volumePairs(b *setup) error {
	plain, err := b.crowd(b.start.Clone(), false)
	if err != nil {
		return err
	}
	exact, err := b.crowd(b.start, true)
	if err != nil {
		return err
	}
	b.Ours = &Side{Name: ourName, prepare: exact.step, work: exact.work, digest: exact.digest}
	b.Peer = &Side{Name: "our pairs of their detection boxes", prepare: plain.step, work: plain.work, digest: plain.digest}
	b.finalChecks = append(b.finalChecks, exact.checkExact)
	return nil
}

// isWall is the category of what addWalls adds.
const isWall = 1 << 63

// addWalls puts a thin rotated wall for every 20 entities in a static layer.
func addWalls(w *world.World, s *scene.Scene) (walls []geom.OrientedBox, in zones.LayerID, err error) {
	layer, err := w.Index.AddLayer(zones.LayerOptions{Name: "walls", Static: true})
	if err != nil {
		return nil, 0, err
	}
	volumes, err := trigger.NewVolumes(w.Index, layer.ID())
	rng, size := rand.New(rand.NewPCG(1, 1)), s.World.Size()
	for id := uint64(0); id < uint64(len(s.IDs)/20) && err == nil; id++ {
		v := trigger.Volume{ID: id, Size: geom.Vec{X: 10 + 20*rng.Float64(), Y: 0.5}, Categories: isWall}
		v.Transform = geom.Transform{Position: geom.Vec{X: size.X * rng.Float64(), Y: size.Y * rng.Float64()}, Rotation: geom.Yaw(math.Pi * rng.Float64())}
		walls, err = append(walls, v.Oriented()), volumes.Put(v)
	}
	return walls, layer.ID(), err
}
