package trigger

import (
	"cmp"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/zones"
)

// volumeShards is the number of lists of changes. It keeps writers apart, and
// lets a sync run in parallel.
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
	byID   *xsync.MapOf[uint64, *volumeRecord] // changed only under the lock of the ID's shard
	count  atomic.Int64                        // of those that are not gone
	shards [volumeShards]volumeShard

	access  deps.Access
	syncJob func() error
	pool    eval.Pool[volumeWorker]

	// The index's resource guards these.
	loads  uint64 // of the index, at the last sync
	shown  uint64 // the first cut that has every change synced so far
	synced syncLog

	batcher cut.Batcher[zones.Batch] // for the running sync
}

type volumeShard struct {
	mu      sync.Mutex // guards dirty, and the records of the shard's IDs
	dirty   []*volumeRecord
	journal volumeJournal
	// Before the cut of the last load no volume is known, and before the other, a missing one may be forgotten.
	loaded, forgotten uint64

	// leaving were removed from the layer, but the cut may still have them. The
	// index's resource guards the list.
	leaving []*volumeRecord
}

type volumeRecord struct {
	Volume
	gone     bool
	dirty    bool
	breaks   volumeBreaks // since the last sync
	leaving  bool
	unlogged bool
	place    volumePlace
}

// volumeBreaks is what happened to a volume that its description does not show.
type volumeBreaks uint8

const (
	volumeTeleported volumeBreaks = 1 << iota
	volumeRemoved                 // so if it is back, its entry is a new one
)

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
	vs := &Volumes{hub: cut.Of(index), layer: layers[layer], byID: xsync.NewMapOfWithHasher[uint64, *volumeRecord](write.Hash)}
	vs.access.Writes, vs.access.Name = []*deps.Resource{index.Resource()}, vs.hub.JobName("trigger.Volumes.Sync")
	vs.pool.Init(vs.hub, "trigger.volumes", func(w *volumeWorker) { w.vs = vs })
	vs.syncJob = func() error { return vs.sync(vs.syncBatcher()) }
	if !cut.Attach(vs.layer, feeder{vs}) {
		return nil, fmt.Errorf("trigger: volumes: %w: layer %d already has a set of volumes", zones.ErrLayer, layer)
	}
	vs.hub.Volumes.Add(int(layer), shapes{vs})
	return vs, nil
}

// Layer returns the layer of the volumes' entries.
func (vs *Volumes) Layer() zones.LayerID { return vs.layer.ID() }

// volumeShardOf keeps runs of 64 IDs together: a loop over them stays in one
// shard for a while, and the layer gets them in their order.
func volumeShardOf(id uint64) uint64 { return write.Hash(id>>6, 0x9e3779b97f4a7c15) >> 58 }

func (vs *Volumes) lock(id uint64) *volumeShard {
	s := &vs.shards[volumeShardOf(id)]
	s.mu.Lock()
	return s
}

// writable returns the reason why the index takes no writes, if there is one.
func (vs *Volumes) writable() error {
	switch {
	case vs.hub.Closed.Load():
		return zones.ErrClosed
	case vs.hub.Broken.Load():
		return zones.ErrBroken
	}
	return nil
}

// admits is writable for a new change, which a journal may also refuse.
func (vs *Volumes) admits() error { return cmp.Or(vs.writable(), vs.hub.Journal.Refusal()) }

// Put adds a volume, or replaces the one with its ID.
func (vs *Volumes) Put(v Volume) error {
	if err := v.check(); err != nil {
		return err
	}
	if err := vs.admits(); err != nil {
		return err
	}
	s := vs.lock(v.ID)
	defer s.mu.Unlock()
	r, _ := vs.byID.LoadOrCompute(v.ID, func() *volumeRecord { return &volumeRecord{gone: true} })
	if r.gone {
		r.gone = false
		vs.count.Add(1)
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
	return vs.edit(id, func(r *volumeRecord) error {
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
	return vs.edit(id, func(r *volumeRecord) error {
		r.gone, r.breaks = true, volumeRemoved
		vs.count.Add(-1)
		return nil
	})
}

func (vs *Volumes) edit(id uint64, change func(*volumeRecord) error) error {
	if err := vs.admits(); err != nil {
		return err
	}
	s := vs.lock(id)
	defer s.mu.Unlock()
	r, _ := vs.byID.Load(id)
	if r == nil || r.gone {
		return fmt.Errorf("trigger: volume %d: %w", id, zones.ErrNotFound)
	}
	if err := change(r); err != nil {
		return err
	}
	s.touch(r)
	return nil
}

// Get returns a volume as it was last described, or fails with zones.ErrNotFound.
func (vs *Volumes) Get(id uint64) (Volume, error) {
	s := vs.lock(id)
	defer s.mu.Unlock()
	if r, _ := vs.byID.Load(id); r != nil && !r.gone {
		return r.Volume, nil
	}
	return Volume{}, fmt.Errorf("trigger: volume %d: %w", id, zones.ErrNotFound)
}

// Len returns the number of volumes.
func (vs *Volumes) Len() int { return int(vs.count.Load()) }

// All yields every volume, in no particular order. The loop's body may change
// volumes; it may or may not see changes made meanwhile, but sees each volume
// that is there throughout exactly once.
func (vs *Volumes) All() iter.Seq[Volume] {
	return func(yield func(Volume) bool) {
		for id := range vs.byID.Range {
			if v, err := vs.Get(id); err == nil && !yield(v) {
				return
			}
		}
	}
}

func (s *volumeShard) touch(r *volumeRecord) {
	if s.journal.note(r); !r.dirty {
		r.dirty, s.dirty = true, append(s.dirty, r)
	}
}
