package trigger

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// Sync schedules a writer job of the index that commits the volumes changed so
// far to their layer. Every fence does that first, so Sync is needed only to put
// the changes ahead of a write to the layer, such as disabling a new volume, or
// to have a Versioned layer show them before the fence.
//
// As for a fence, the handles in after only order it. At the staging limit the
// job fails with zones.ErrBacklog, and leaves the rest to the fence.
func (vs *Volumes) Sync(after ...jobs.Handle) jobs.Handle {
	return deps.Go(vs.hub.Sched, vs.access, vs.syncJob, jobs.Combine(after...).OrderOnly())
}

// syncBatcher returns what a Sync writes through. With a journal, a Versioned layer's
// entries must be recovered with the tick that has their volumes, as a fence's are.
func (vs *Volumes) syncBatcher() cut.Batcher[zones.Batch] {
	if vs.hub.Journal.Recorder != nil && vs.layer.Options().Mode == zones.Versioned {
		return cut.FenceBatcher(vs.layer)
	}
	return vs.layer
}

// feeder is the volumes as a fence sees them.
type feeder struct{ *Volumes }

func (f feeder) Feed(layer cut.Batcher[zones.Batch]) error { return f.sync(layer) }

func (vs *Volumes) sync(batcher cut.Batcher[zones.Batch]) (err error) {
	if err := vs.writable(); err != nil {
		return err
	}
	c, changes := &vs.hub.Cut, 0
	if c.Loads != vs.loads { // the layer was loaded without the volumes
		for id, r := range vs.byID.Range {
			s := vs.lock(id)
			s.touch(r)
			s.mu.Unlock()
		}
	}
	for i := range vs.shards {
		s := &vs.shards[i]
		s.mu.Lock()
		changes += len(s.dirty) + len(s.leaving)
		s.mu.Unlock()
	}
	vs.synced.makeRoom(c.Seq, changes, vs.byID.Size())
	if vs.loads, vs.batcher = c.Loads, batcher; changes == 0 {
		return nil
	}
	// Syncing a volume costs about as much as finding eight pairs.
	vs.pool.Run(volumeShards, grainFor(volumeShards, 8*changes), (*volumeWorker).syncRange)
	vs.shown = c.Seq + 1
	for w := range vs.pool.All {
		vs.synced.add(w.synced, vs.shown)
		if w.synced = memory.Trimmed(w.synced, 4*vs.byID.Size()); w.err != nil {
			err, w.err = fmt.Errorf("trigger: sync volumes: %w", w.err), nil
		}
	}
	return err
}

// volumeWorker is one goroutine's share of a sync.
type volumeWorker struct {
	vs     *Volumes
	synced []uint64
	err    error
	// These are here so that a volumeWriter can take them without allocating.
	batch      zones.Batch
	categories [1]uint64
}

func (w *volumeWorker) syncRange(lo, hi int) {
	for i := lo; i < hi; i++ {
		w.err = cmp.Or(w.err, w.sync(&w.vs.shards[i], w.vs.hub.Cut.Seq))
	}
}

// sync commits a shard's changes, all or none, while seq is the cut.
func (w *volumeWorker) sync(s *volumeShard, seq uint64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.forget(w.vs, seq); len(s.dirty) == 0 {
		return nil
	}
	if err := w.commit(s.dirty); err != nil {
		return err
	}
	for _, r := range s.dirty {
		p := &r.place
		if p.from <= seq {
			p.from, p.beforeFrom, p.before, p.was, p.breaks = seq+1, p.from, p.now, p.is, 0
		}
		p.now, p.is, p.breaks = r.placement(), !r.gone, p.breaks|r.breaks
		r.dirty, r.breaks, w.synced = false, 0, append(w.synced, r.ID)
		if r.gone && !r.leaving {
			r.leaving, s.leaving = true, append(s.leaving, r)
		}
	}
	clear(s.dirty)
	s.dirty = s.dirty[:0]
	return nil
}

func (w *volumeWorker) commit(dirty []*volumeRecord) error {
	w.batch = w.vs.batcher.Batch()
	defer w.batch.Discard()
	err := w.writeAll(&w.batch, dirty)
	if err == nil {
		err = w.batch.Commit()
	}
	if errors.Is(err, zones.ErrConflict) {
		// Someone has disabled one of them, say. A second batch could lose too,
		// and single writes cannot.
		return w.writeAll(w.vs.layer, dirty)
	}
	return err
}

// volumeWriter is a batch or a layer.
type volumeWriter interface {
	Put(id uint64, box geom.Box, categories ...uint64) error
	Teleport(id uint64, box geom.Box) error
	TryRemove(id uint64) error
}

func (w *volumeWorker) writeAll(to volumeWriter, dirty []*volumeRecord) error {
	for _, r := range dirty {
		if err := w.write(to, r); err != nil {
			return err
		}
	}
	return nil
}

func (w *volumeWorker) write(to volumeWriter, r *volumeRecord) error {
	if r.gone || r.breaks&volumeRemoved != 0 {
		if err := to.TryRemove(r.ID); err != nil || r.gone {
			return err
		}
	}
	box := r.Bounds()
	w.categories[0] = r.Categories
	if err := to.Put(r.ID, box, w.categories[:]...); err != nil || r.breaks&volumeTeleported == 0 {
		return err
	}
	// A Versioned layer's entry may have been removed since the Put.
	if err := to.Teleport(r.ID, box); !errors.Is(err, zones.ErrNotFound) {
		return err
	}
	return nil
}

// forget drops the removed volumes that the cut no longer has.
func (s *volumeShard) forget(vs *Volumes, seq uint64) {
	s.leaving = slices.DeleteFunc(s.leaving, func(r *volumeRecord) bool {
		r.leaving = r.gone && (r.dirty || seq < r.place.from)
		if r.gone && !r.leaving {
			s.forgotten = max(s.forgotten, r.place.from)
			vs.byID.Delete(r.ID)
		}
		return !r.leaving
	})
	s.leaving = eval.Trim(s.leaving)
	if len(s.dirty) == 0 {
		s.dirty = eval.Trim(s.dirty)
	}
}
