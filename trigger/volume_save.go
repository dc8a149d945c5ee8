package trigger

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/zones"
)

// volumesFormat is the version of the section's encoding.
const volumesFormat = 1

// Section returns the volumes' state, to save and load with the index. Changes
// that no fence has shown yet are saved too, and wait for the first fence after
// the load. A load replaces every volume, and fails with zones.ErrLayer if they
// were saved from another layer.
func (vs *Volumes) Section(name string) zones.Section {
	return eval.Format{
		Owner: "trigger.Volumes", Version: volumesFormat, Write: vs.write, Read: vs.read,
		Changes: vs.writeChanges, NewMerger: newVolumeMerger,
	}.Section(name)
}

func (vs *Volumes) write(w *codec.Writer) {
	var ids [volumeShards][]uint64
	for id := range vs.byID.Range {
		ids[volumeShardOf(id)] = append(ids[volumeShardOf(id)], id)
	}
	w.Uint(uint64(vs.Layer()))
	staged := vs.layer.Options().Mode == zones.SingleVersion
	for i := range vs.shards {
		slices.Sort(ids[i])
		vs.shards[i].mu.Lock()
		for _, id := range ids[i] {
			r, _ := vs.byID.Load(id) // only a writer of the index deletes one
			r.write(w, vs.hub.Cut.Seq, vs.loads != vs.hub.Cut.Loads, staged)
		}
		vs.shards[i].mu.Unlock()
	}
	w.Bool(false)
}

// write writes true and the record, unless it only waits to be forgotten.
func (r *volumeRecord) write(w *codec.Writer, seq uint64, stale, staged bool) {
	unseen := r.awaitsCut(seq) || stale
	if r.gone && !unseen {
		return
	}
	w.Bool(true).Uint(r.ID).Uint(uint64(r.Shape)).Uint(r.Categories).Vec(r.Center).Vec(r.Size)
	writeRotation(w.Vec(r.Transform.Position).Vec(r.Transform.Scale), r.Transform.Rotation)
	if w.Bool(unseen); !unseen {
		return
	}
	breaks := r.breaks
	if staged && seq < r.place.from { // a load drops the staged writes
		breaks |= r.place.breaks
	}
	o, placed := r.place.in(seq)
	if w.Bool(r.gone).Uint(uint64(breaks)).Bool(placed); placed {
		writeRotation(w.Vec(o.Center), o.Rotation).Vec(o.Size)
	}
}

func writeRotation(w *codec.Writer, r geom.Rotation) *codec.Writer {
	x, y, z, scalar := r.Quaternion()
	return w.Float(x).Float(y).Float(z).Float(scalar)
}

func readRotation(r *codec.Reader) geom.Rotation {
	return geom.Quaternion(r.Float(), r.Float(), r.Float(), r.Float())
}

func (vs *Volumes) read(r *codec.Reader, _ uint64) (install func()) {
	if layer := r.Uint(); layer != uint64(vs.Layer()) {
		r.Fail(fmt.Errorf("%w: they were saved from layer %d, not %d", zones.ErrLayer, layer, vs.Layer()))
	}
	var records []*volumeRecord
	for seen := map[uint64]bool{}; r.Bool(); {
		v := readVolume(r)
		r.Require(!seen[v.ID], "a volume is repeated")
		seen[v.ID], records = true, append(records, v)
	}
	return func() { vs.install(records) }
}

func readVolume(r *codec.Reader) *volumeRecord {
	v := &volumeRecord{Volume: Volume{ID: r.Uint(), Shape: VolumeShape(r.Upto(uint64(BoxVolume))), Categories: r.Uint()}}
	v.Center, v.Size = r.Vec(), r.Vec()
	v.Transform = geom.Transform{Position: r.Vec(), Scale: r.Vec(), Rotation: readRotation(r)}
	v.place = volumePlace{is: true, now: v.Oriented()}
	if v.dirty = r.Bool(); v.dirty {
		v.gone, v.breaks = r.Bool(), volumeBreaks(r.Upto(uint64(volumeTeleported|volumeRemoved)))
		if v.place.is = r.Bool(); v.place.is {
			v.place.now = geom.OrientedBox{Center: r.Vec(), Rotation: readRotation(r), Size: r.Vec()}
		}
	}
	if err := cmp.Or(v.check(), v.place.now.Check()); err != nil {
		r.Failf("%w", err)
	}
	return v
}

func (vs *Volumes) install(records []*volumeRecord) {
	for i := range vs.shards {
		s := &vs.shards[i]
		s.mu.Lock()
		defer s.mu.Unlock()
		s.dirty, s.leaving = nil, nil
	}
	vs.byID.Clear()
	count := 0
	for _, r := range records {
		if s := &vs.shards[volumeShardOf(r.ID)]; r.dirty {
			s.dirty = append(s.dirty, r)
		}
		vs.byID.Store(r.ID, r)
		count += bit(!r.gone)
	}
	vs.loads = vs.hub.Cut.Loads
	vs.count.Store(int64(count))
}
