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

// volumesFormat is the version of the section's encoding. Version 2 has round volumes, and
// the form of one whose change is yet to be shown.
const volumesFormat = 2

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
			if r.Categories&vs.hub.Copies.Load() == 0 {
				r.write(w, vs.hub.Cut.Seq, vs.loads != vs.hub.Cut.Loads, staged)
			}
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
	w.Vec(r.Transform.Position).Vec(r.Transform.Scale).Quaternion(r.Transform.Rotation)
	if w.Bool(unseen); !unseen {
		return
	}
	breaks := r.breaks
	if staged && seq < r.place.from { // a load drops the staged writes
		breaks |= r.place.breaks
	}
	o, placed := r.place.in(seq)
	if w.Bool(r.gone).Uint(uint64(breaks)).Bool(placed); placed {
		w.Vec(o.Center).Quaternion(o.Rotation).Vec(o.Size).Uint(uint64(o.shape))
	}
}

func (vs *Volumes) read(r *codec.Reader, version uint64) (install func()) {
	if layer := r.Uint(); layer != uint64(vs.Layer()) {
		r.Fail(fmt.Errorf("%w: they were saved from layer %d, not %d", zones.ErrLayer, layer, vs.Layer()))
	}
	var records []*volumeRecord
	for seen := map[uint64]bool{}; r.Bool(); {
		v := readVolume(r, version)
		r.Require(!seen[v.ID], "a volume is repeated")
		seen[v.ID], records = true, append(records, v)
	}
	return func() { vs.install(records) }
}

func readVolume(r *codec.Reader, version uint64) *volumeRecord {
	v := &volumeRecord{Volume: Volume{ID: r.Uint(), Shape: VolumeShape(r.Upto(uint64(CapsuleVolume))), Categories: r.Uint()}}
	v.Center, v.Size = r.Vec(), r.Vec()
	v.Transform = geom.Transform{Position: r.Vec(), Scale: r.Vec(), Rotation: r.Quaternion()}
	v.place = volumePlace{is: true, now: v.placement()}
	if v.dirty = r.Bool(); v.dirty {
		v.gone, v.breaks = r.Bool(), volumeBreaks(r.Upto(uint64(volumeTeleported|volumeRemoved)))
		if v.place.is = r.Bool(); v.place.is {
			v.place.now = placement{OrientedBox: geom.OrientedBox{Center: r.Vec(), Rotation: r.Quaternion(), Size: r.Vec()}}
			if version >= 2 {
				v.place.now.shape = VolumeShape(r.Upto(uint64(CapsuleVolume)))
			}
		}
	}
	if err := cmp.Or(v.check(), v.place.now.check()); err != nil {
		r.Failf("%w", err)
	}
	return v
}

func (vs *Volumes) install(records []*volumeRecord) {
	for i := range vs.shards {
		s := &vs.shards[i]
		s.mu.Lock()
		defer s.mu.Unlock()
		s.dirty, s.leaving, s.loaded = nil, nil, vs.hub.Cut.Seq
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
