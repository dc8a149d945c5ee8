package trigger

import (
	"errors"
	"fmt"
	"slices"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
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

// feeder is the volumes as a fence sees them.
type feeder struct{ *Volumes }

func (f feeder) Feed(layer cut.Batcher[zones.Batch]) error { return f.sync(layer) }

func (vs *Volumes) sync(batcher cut.Batcher[zones.Batch]) error {
	if vs.hub.Closed.Load() {
		return zones.ErrClosed
	}
	c, changes := &vs.hub.Cut, 0
	for i := range vs.shards {
		s := &vs.shards[i]
		s.mu.Lock()
		if c.Loads != vs.loads { // the layer was loaded without the volumes
			for _, r := range s.all {
				s.touch(r)
			}
		}
		changes += len(s.dirty) + len(s.leaving)
		s.mu.Unlock()
	}
	if vs.loads, vs.batcher = c.Loads, batcher; changes == 0 {
		return nil
	}
	grain := 2
	if changes < 256 { // less work than waking a worker
		grain = volumeShards
	}
	err := vs.runner.Try(volumeShards, grain, vs.syncRange)
	for i := range vs.shards {
		s := &vs.shards[i]
		if vs.shown = max(vs.shown, s.shown); err == nil && s.err != nil {
			err = fmt.Errorf("trigger: sync volumes: %w", s.err)
		}
	}
	return err
}

func (vs *Volumes) syncSome(lo, hi, _ int) {
	for i := lo; i < hi; i++ {
		s := &vs.shards[i]
		s.err = s.sync(vs, vs.hub.Cut.Seq)
	}
}

// sync commits a shard's changes, all or none, while seq is the cut.
func (s *volumeShard) sync(vs *Volumes, seq uint64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forget(seq)
	if len(s.dirty) == 0 {
		return nil
	}
	if err := s.commit(vs); err != nil {
		return err
	}
	for _, r := range s.dirty {
		p := &r.place
		if !p.is && !p.was {
			s.place(r)
		}
		if p.from <= seq {
			p.from, p.before, p.was, p.breaks = seq+1, p.now, p.is, 0
		}
		p.now, p.is, p.breaks = r.Oriented(), !r.gone, p.breaks|r.breaks
		r.dirty, r.breaks = false, 0
		if r.gone && !r.leaving {
			r.leaving, s.leaving = true, append(s.leaving, r)
		}
	}
	clear(s.dirty)
	s.dirty, s.shown = s.dirty[:0], seq+1
	return nil
}

func (s *volumeShard) commit(vs *Volumes) error {
	s.batch = vs.batcher.Batch()
	defer s.batch.Discard()
	err := s.writeAll(&s.batch)
	if err == nil {
		err = s.batch.Commit()
	}
	if errors.Is(err, zones.ErrConflict) {
		// Someone has disabled one of them, say. A second batch could lose too,
		// and single writes cannot.
		return s.writeAll(vs.layer)
	}
	return err
}

// volumeWriter is a batch or a layer.
type volumeWriter interface {
	Put(id uint64, box geom.Box, categories ...uint64) error
	Teleport(id uint64, box geom.Box) error
	TryRemove(id uint64) error
}

func (s *volumeShard) writeAll(w volumeWriter) error {
	for _, r := range s.dirty {
		if err := s.write(w, r); err != nil {
			return err
		}
	}
	return nil
}

func (s *volumeShard) write(w volumeWriter, r *volumeRecord) error {
	if r.gone || r.breaks&volumeRemoved != 0 {
		if err := w.TryRemove(r.ID); err != nil || r.gone {
			return err
		}
	}
	box := r.Bounds()
	s.categories[0] = r.Categories
	if err := w.Put(r.ID, box, s.categories[:]...); err != nil || r.breaks&volumeTeleported == 0 {
		return err
	}
	// A Versioned layer's entry may have been removed since the Put.
	if err := w.Teleport(r.ID, box); !errors.Is(err, zones.ErrNotFound) {
		return err
	}
	return nil
}

func (s *volumeShard) place(r *volumeRecord) {
	if s.placed == nil {
		s.placed = make(map[uint64]*volumePlace)
	}
	s.placed[r.ID] = &r.place
}

// forget drops the removed volumes that the cut no longer has.
func (s *volumeShard) forget(seq uint64) {
	s.leaving = slices.DeleteFunc(s.leaving, func(r *volumeRecord) bool {
		r.leaving = r.gone && (r.dirty || seq < r.place.from)
		if r.gone && !r.leaving {
			s.drop(r)
			delete(s.placed, r.ID)
		}
		return !r.leaving
	})
}

// placeOf returns a volume's oriented boxes, or nil for a plain entry. Only the
// index's readers may call it.
func (vs *Volumes) placeOf(id uint64) *volumePlace { return vs.shards[volumeShardOf(id)].placed[id] }
