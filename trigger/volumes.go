package trigger

import (
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/jobrun"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/zones"
)

// volumeShards keeps writers apart, and is the number of parts in a sync.
const volumeShards = 64

// Volumes keeps volumes as entries of one layer. An entry's box is its volume's
// detection box, so queries, regions and views find it like any other, and the
// layer's Disable and Enable apply to it. Each fence of the index takes the
// changes made before it starts, and shows both boxes of a volume together.
//
// Make one with [NewVolumes]. It is safe for concurrent use. A call locks a 64th
// of the volumes for as long as it takes to copy a few, and never while the
// caller's code runs.
type Volumes struct {
	hub    *cut.Hub
	layer  *zones.Layer
	shards [volumeShards]volumeShard

	access    deps.Access
	syncJob   func() error
	syncRange func(lo, hi, worker int)
	runner    *jobrun.Runner

	// The index's resource guards these.
	loads uint64 // of the index, at the last sync
	shown uint64 // the first cut that has every change synced so far

	batcher cut.Batcher[zones.Batch] // for the running sync
}

type volumeShard struct {
	mu sync.Mutex
	volumeList

	// The index's resource guards these, so that evaluations need no lock.
	placed  map[uint64]*volumePlace
	leaving []*volumeRecord // removed from the layer, but perhaps still in the cut
	shown   uint64          // as in Volumes

	// The running sync's. They are here so that a volumeWriter can take them without allocating.
	err        error
	batch      zones.Batch
	categories [1]uint64
}

// volumeList is some volumes as the user last described them.
type volumeList struct {
	byID  map[uint64]*volumeRecord
	all   []*volumeRecord
	dirty []*volumeRecord
	count int // of those that are not gone
}

type volumeRecord struct {
	Volume
	at      int // in all
	gone    bool
	dirty   bool
	breaks  volumeBreaks // since the last sync
	leaving bool
	place   volumePlace // guarded as volumeShard.placed is
}

// volumeBreaks is what happened to a volume that its description does not show.
type volumeBreaks uint8

const (
	volumeTeleported volumeBreaks = 1 << iota
	volumeRemoved                 // so if it is back, its entry is a new one
)

// volumePlace is a volume's oriented box on both sides of the fence that shows
// its last synced change.
type volumePlace struct {
	from        uint64 // the first cut that has now
	is, was     bool
	breaks      volumeBreaks // between before and now
	now, before geom.OrientedBox
}

func (p *volumePlace) in(seq uint64) (*geom.OrientedBox, bool) {
	if seq < p.from {
		return &p.before, p.was
	}
	return &p.now, p.is
}

// NewVolumes returns an empty set of volumes in a layer of index, which may also
// hold plain entries under other IDs. The set lasts as long as the index. It
// fails with zones.ErrLayer if there is no such layer, or the layer has a set.
func NewVolumes(index *zones.Index, layer zones.LayerID) (*Volumes, error) {
	if index == nil {
		return nil, fmt.Errorf("trigger: volumes: %w: the index is nil", zones.ErrLayer)
	}
	layers := index.Layers()
	if int(layer) >= len(layers) {
		return nil, fmt.Errorf("trigger: volumes: %w: the index has no layer %d", zones.ErrLayer, layer)
	}
	vs := &Volumes{hub: cut.Of(index), layer: layers[layer]}
	vs.access.Writes, vs.access.Name = []*deps.Resource{index.Resource()}, "trigger.Volumes.Sync"
	vs.syncRange, vs.runner = vs.syncSome, jobrun.NewRunner(vs.hub.Sched, "trigger.volumes")
	vs.syncJob = func() error { return vs.sync(vs.layer) }
	if !cut.Attach(vs.layer, feeder{vs}) {
		return nil, fmt.Errorf("trigger: volumes: %w: layer %d already has a set of volumes", zones.ErrLayer, layer)
	}
	return vs, nil
}

// Layer returns the layer of the volumes' entries.
func (vs *Volumes) Layer() zones.LayerID { return vs.layer.ID() }

// volumeShardOf keeps runs of 64 IDs together: a loop over them stays in one
// shard for a while, and the layer gets them in their order.
func volumeShardOf(id uint64) uint64 { return write.Hash(id>>6, 0x9e3779b97f4a7c15) >> 58 }

// Put adds a volume, or replaces the one with its ID.
func (vs *Volumes) Put(v Volume) error {
	if err := v.check(); err != nil {
		return err
	}
	if vs.hub.Closed.Load() {
		return zones.ErrClosed
	}
	s := &vs.shards[volumeShardOf(v.ID)]
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.byID[v.ID]
	if r == nil {
		r = s.add(v.ID)
	}
	if r.gone {
		r.gone = false
		s.count++
	}
	r.Volume = v
	s.touch(r)
	return nil
}

// Move replaces a volume's Transform, or fails with zones.ErrNotFound.
func (vs *Volumes) Move(id uint64, t geom.Transform) error { return vs.move(id, &t, 0) }

// Teleport is Move for a jump: swept regions on the way do not see the volume pass.
func (vs *Volumes) Teleport(id uint64, t geom.Transform) error {
	return vs.move(id, &t, volumeTeleported)
}

func (vs *Volumes) move(id uint64, t *geom.Transform, breaks volumeBreaks) error {
	return vs.edit(id, func(_ *volumeShard, r *volumeRecord) error {
		moved := r.Volume
		moved.Transform = *t
		if err := moved.check(); err != nil {
			return err
		}
		r.Transform, r.breaks = *t, r.breaks|breaks
		return nil
	})
}

// Remove deletes a volume and its entry, or fails with zones.ErrNotFound.
func (vs *Volumes) Remove(id uint64) error {
	return vs.edit(id, func(s *volumeShard, r *volumeRecord) error {
		r.gone, r.breaks = true, volumeRemoved
		s.count--
		return nil
	})
}

func (vs *Volumes) edit(id uint64, change func(*volumeShard, *volumeRecord) error) error {
	if vs.hub.Closed.Load() {
		return zones.ErrClosed
	}
	s := &vs.shards[volumeShardOf(id)]
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.byID[id]
	if r == nil || r.gone {
		return fmt.Errorf("trigger: volume %d: %w", id, zones.ErrNotFound)
	}
	if err := change(s, r); err != nil {
		return err
	}
	s.touch(r)
	return nil
}

// Get returns a volume as it was last described, or fails with zones.ErrNotFound.
func (vs *Volumes) Get(id uint64) (Volume, error) {
	s := &vs.shards[volumeShardOf(id)]
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.byID[id]; r != nil && !r.gone {
		return r.Volume, nil
	}
	return Volume{}, fmt.Errorf("trigger: volume %d: %w", id, zones.ErrNotFound)
}

// Len returns the number of volumes.
func (vs *Volumes) Len() (n int) {
	for i := range vs.shards {
		s := &vs.shards[i]
		s.mu.Lock()
		n += s.count
		s.mu.Unlock()
	}
	return n
}

// All yields every volume, in no particular order. The loop's body may change
// volumes; it may or may not see changes made meanwhile, but sees each volume
// that is there throughout exactly once.
func (vs *Volumes) All() iter.Seq[Volume] {
	return func(yield func(Volume) bool) {
		var records []*volumeRecord
		for i := range vs.shards {
			s := &vs.shards[i]
			s.mu.Lock()
			records = append(records[:0], s.all...)
			s.mu.Unlock()
			for _, r := range records {
				s.mu.Lock()
				v, gone := r.Volume, r.gone
				s.mu.Unlock()
				if !gone && !yield(v) {
					return
				}
			}
		}
	}
}

// add returns a new record, which is gone until it is described.
func (l *volumeList) add(id uint64) *volumeRecord {
	if l.byID == nil {
		l.byID = make(map[uint64]*volumeRecord)
	}
	r := &volumeRecord{Volume: Volume{ID: id}, at: len(l.all), gone: true}
	l.byID[id], l.all = r, append(l.all, r)
	return r
}

func (l *volumeList) drop(r *volumeRecord) {
	last := len(l.all) - 1
	l.all[r.at], l.all[last].at = l.all[last], r.at
	l.all = slices.Delete(l.all, last, last+1)
	delete(l.byID, r.ID)
}

func (l *volumeList) touch(r *volumeRecord) {
	if !r.dirty {
		r.dirty, l.dirty = true, append(l.dirty, r)
	}
}
