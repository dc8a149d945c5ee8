package trigger

import (
	"cmp"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

// placement is a volume in the world.
type placement struct {
	geom.OrientedBox
	shape VolumeShape
}

func (p *placement) solid() geom.Shape {
	if p.shape == BoxVolume {
		return p.Shape()
	}
	size := p.Size
	length, width, along := size.X, max(size.Y, size.Z), geom.Vec{X: 1}
	if size.Y > length {
		length, width, along = size.Y, max(size.X, size.Z), geom.Vec{Y: 1}
	}
	if size.Z > length {
		length, width, along = size.Z, max(size.X, size.Y), geom.Vec{Z: 1}
	}
	if p.shape == SphereVolume {
		return geom.Sphere(p.Center, length/2)
	}
	end := p.Rotation.Apply(along.Scale((length - width) / 2))
	return geom.Capsule(end.Scale(-1), end, width/2).Translate(p.Center)
}

func (p *placement) check() error {
	err := p.Check()
	if err != nil || p.shape == BoxVolume || p.Center.Len()+p.Size.Len() < 1e300 {
		return err
	}
	return cmp.Or(p.solid().Err(), p.bounds().Check()) // a round one can stand out of its box
}

// bounds returns the detection box.
func (p *placement) bounds() geom.Box {
	if p.shape == BoxVolume {
		return p.Bounds()
	}
	return p.flattened(p.solid().Bounds())
}

// flattened takes the height from the bounds of a round volume in 2D, so that its layer stays 2D.
func (p *placement) flattened(b geom.Box) geom.Box {
	if x, y, _, _ := p.Rotation.Quaternion(); p.Size.Z == 0 && x == 0 && y == 0 {
		b.Min.Z, b.Max.Z = p.Center.Z, p.Center.Z
	}
	return b
}

// body sets b to the true shape, and reports whether that is the entry's with the given
// box. An entry that was written past its volume is what its box says.
func (p *placement) body(b *geom.Body, box *geom.Box) bool {
	*b, _ = p.solid().Body() // the volume was checked
	if p.shape == BoxVolume {
		return b.Bounds() == *box
	}
	return p.flattened(b.Bounds()) == *box
}

// volumePlace is a volume's placement on both sides of the fence that shows its last
// synced change. The index's resource guards it, so that evaluations need no lock, and
// it is written under the shard's lock, so that casts need no job.
type volumePlace struct {
	from, beforeFrom uint64 // the first cuts that have now, and before
	is, was          bool
	breaks           volumeBreaks // between before and now
	now, before      placement
}

func (p *volumePlace) in(seq uint64) (*placement, bool) {
	if seq < p.from {
		return &p.before, p.was
	}
	return &p.now, p.is
}

// shapes is the volumes as views and casts see them: a cut.Volumes.
type shapes struct{ vs *Volumes }

// inCut returns a volume's placement in the cut, or nil.
func (vs *Volumes) inCut(id uint64) *placement {
	if r, ok := vs.byID.Load(id); ok {
		if p, placed := r.place.in(vs.hub.Cut.Seq); placed {
			return p
		}
	}
	return nil
}

func (s shapes) Body(id uint64, box geom.Box) (body geom.Body, ok bool) {
	p := s.vs.inCut(id)
	ok = p != nil && p.body(&body, &box)
	return body, ok
}

func (s shapes) Rotation(id uint64) geom.Rotation {
	if p := s.vs.inCut(id); p != nil {
		return p.Rotation
	}
	return geom.Rotation{}
}

func (s shapes) Version() uint64 { return min(s.vs.shown, s.vs.hub.Cut.Seq) }

func (s shapes) BodyAt(seq, id uint64, box geom.Box) (body geom.Body, ok, known bool) {
	var place volumePlace
	shard := s.vs.lock(id)
	if r, found := s.vs.byID.Load(id); found {
		place = r.place
	}
	loaded, forgotten := shard.loaded, shard.forgotten
	shard.mu.Unlock()

	p, placed := place.in(seq)
	switch {
	case seq < loaded, seq < place.beforeFrom, !placed && seq < forgotten:
		return body, false, false
	case placed && p.body(&body, &box):
		return body, true, true
	case seq < place.from && s.vs.layer.Options().Mode == zones.Versioned: // it shows a sync before the cut does
		ok = place.is && place.now.body(&body, &box)
		return body, ok, ok || !placed
	}
	return body, false, true
}
