package trigger

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/zones"
)

// volumesFormat is the version of the section's encoding.
const volumesFormat = 1

// Section returns the volumes' state, to save and load with the index. Changes
// that no fence has shown yet are saved too, and wait for the first fence after
// the load. A load replaces every volume, and fails with zones.ErrLayer if they
// were saved from another layer.
func (vs *Volumes) Section(name string) zones.Section {
	return zones.Section{Name: name, Save: vs.save, Load: func(data []byte) (func(), error) {
		lists, err := vs.decode(&codec.Reader{Data: data})
		if err != nil {
			return nil, fmt.Errorf("trigger: load volumes: %w", err)
		}
		return func() { vs.install(lists) }, nil
	}}
}

func (vs *Volumes) save() ([]byte, error) {
	var w codec.Writer
	w.Uint(volumesFormat)
	w.Uint(uint64(vs.Layer()))
	var sorted []*volumeRecord
	staged := vs.layer.Options().Mode == zones.SingleVersion
	for i := range vs.shards {
		s := &vs.shards[i]
		s.mu.Lock()
		sorted = append(sorted[:0], s.all...)
		slices.SortFunc(sorted, func(a, b *volumeRecord) int { return cmp.Compare(a.ID, b.ID) })
		for _, r := range sorted {
			r.encode(&w, vs.hub.Cut.Seq, vs.loads != vs.hub.Cut.Loads, staged)
		}
		s.mu.Unlock()
	}
	w.Bool(false)
	return w.Data, w.Err
}

// encode writes true and the record, unless it only waits to be forgotten.
func (r *volumeRecord) encode(w *codec.Writer, seq uint64, stale, staged bool) {
	unseen := r.dirty || seq < r.place.from || stale
	if r.gone && !unseen {
		return
	}
	w.Bool(true)
	w.Uint(r.ID)
	w.Uint(uint64(r.Shape))
	w.Uint(r.Categories)
	for _, v := range [...]geom.Vec{r.Center, r.Size, r.Transform.Position, r.Transform.Scale} {
		w.Vec(v)
	}
	volumeEncodeRotation(w, r.Transform.Rotation)
	if w.Bool(unseen); !unseen {
		return
	}
	w.Bool(r.gone)
	breaks := r.breaks
	if staged && seq < r.place.from { // a load drops the staged writes
		breaks |= r.place.breaks
	}
	w.Uint(uint64(breaks))
	o, placed := r.place.in(seq)
	if w.Bool(placed); placed {
		w.Vec(o.Center)
		volumeEncodeRotation(w, o.Rotation)
		w.Vec(o.Size)
	}
}

func volumeEncodeRotation(w *codec.Writer, r geom.Rotation) {
	x, y, z, scalar := r.Quaternion()
	w.Vec(geom.Vec{X: x, Y: y, Z: z})
	w.Float(scalar)
}

func volumeDecodeRotation(r *codec.Reader) geom.Rotation {
	return geom.Quaternion(r.Float(), r.Float(), r.Float(), r.Float())
}

func (vs *Volumes) decode(r *codec.Reader) (*[volumeShards]volumeList, error) {
	if err := r.Format(volumesFormat); err != nil {
		return nil, err
	}
	if layer := r.Uint(); r.Err == nil && layer != uint64(vs.Layer()) {
		return nil, fmt.Errorf("%w: they were saved from layer %d, not %d", zones.ErrLayer, layer, vs.Layer())
	}
	lists := new([volumeShards]volumeList)
	for r.Bool() {
		id := r.Uint()
		l := &lists[volumeShardOf(id)]
		r.Require(l.byID[id] == nil, "a volume is repeated")
		l.decode(r, l.add(id))
	}
	return lists, pairDecodeEnd(r)
}

func (l *volumeList) decode(r *codec.Reader, v *volumeRecord) {
	v.Shape, v.Categories, v.gone = VolumeShape(r.Upto(uint64(BoxVolume))), r.Uint(), false
	v.Center, v.Size = r.Vec(), r.Vec()
	v.Transform = geom.Transform{Position: r.Vec(), Scale: r.Vec(), Rotation: volumeDecodeRotation(r)}
	v.place = volumePlace{is: true, now: v.Oriented()}
	if r.Bool() {
		l.touch(v)
		v.gone, v.breaks = r.Bool(), volumeBreaks(r.Upto(uint64(volumeTeleported|volumeRemoved)))
		if v.place.is = r.Bool(); v.place.is {
			v.place.now = geom.OrientedBox{Center: r.Vec(), Rotation: volumeDecodeRotation(r), Size: r.Vec()}
		}
	}
	if err := cmp.Or(v.check(), v.place.now.Check()); err != nil {
		r.Fail(err)
	}
	if !v.gone {
		l.count++
	}
}

func (vs *Volumes) install(lists *[volumeShards]volumeList) {
	vs.loads = vs.hub.Cut.Loads
	for i := range vs.shards {
		s := &vs.shards[i]
		s.mu.Lock()
		s.volumeList, s.placed, s.leaving = lists[i], nil, nil
		for _, r := range s.all {
			s.place(r)
		}
		s.mu.Unlock()
	}
}
