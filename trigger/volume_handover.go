package trigger

import (
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/remote"
)

var _ remote.Volumes = shapes{}

func (s shapes) Export(b []byte, id uint64) []byte {
	if _, ok := s.vs.byID.Load(id); !ok { // spares a plain entry the making of an error
		return b
	}
	v, err := s.vs.Get(id)
	if err != nil {
		return b
	}
	w := codec.NewWriter(b).Uint(uint64(v.Shape)).Vec(v.Center).Vec(v.Size)
	return w.Vec(v.Transform.Position).Vec(v.Transform.Scale).Quaternion(v.Transform.Rotation).Data
}

func (s shapes) Import(id, categories uint64, data []byte) error {
	if _, ok := s.vs.byID.Load(id); !ok && len(data) == 0 {
		return nil
	}
	old, absent := s.vs.Get(id)
	if len(data) == 0 {
		if absent != nil {
			return nil //nolint:nilerr // there is nothing to remove
		}
		return s.vs.Remove(id)
	}
	r := codec.NewReader(data)
	v := Volume{ID: id, Categories: categories, Shape: VolumeShape(r.Upto(uint64(CapsuleVolume))), Center: r.Vec(), Size: r.Vec()}
	v.Transform = geom.Transform{Position: r.Vec(), Scale: r.Vec(), Rotation: r.Quaternion()}
	if err := r.End(); err != nil || absent == nil && v == old {
		return err
	}
	return s.vs.Put(v)
}

func (s shapes) Removing(id uint64) bool {
	shard := s.vs.lock(id)
	defer shard.mu.Unlock()
	r, _ := s.vs.byID.Load(id)
	return r != nil && r.gone && r.dirty
}
