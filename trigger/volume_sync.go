package trigger

import (
	"fmt"
	"slices"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// Sync schedules a writer job of the index that commits the volumes changed so
// far to their layer, in parallel. Schedule it before the tick's fence, which
// then shows their detection boxes and their oriented boxes together.
//
// As for a fence, the handles in after only order it. If the layer refuses
// some changes, as with zones.ErrBacklog, the job fails and keeps those for the
// next Sync.
func (vs *Volumes) Sync(after ...jobs.Handle) jobs.Handle {
	return deps.Go(vs.hub.Sched, vs.access, vs.syncJob, jobs.Combine(after...).OrderOnly())
}

func (vs *Volumes) sync() error {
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
		changes += len(s.dirty)
		s.mu.Unlock()
	}
	vs.loads = c.Loads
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
		s.err = s.sync(vs.layer, vs.hub.Cut.Seq)
	}
}

// sync commits a shard's changes, all or none, while seq is the cut.
func (s *volumeShard) sync(layer *zones.Layer, seq uint64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forget(seq)
	if len(s.dirty) == 0 {
		return nil
	}
	batch := layer.Batch()
	defer batch.Discard()
	for _, r := range s.dirty {
		if err := r.stage(batch); err != nil {
			return err
		}
	}
	if err := batch.Commit(); err != nil {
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

func (r *volumeRecord) stage(batch zones.Batch) error {
	if r.gone || r.breaks&volumeRemoved != 0 {
		if err := batch.TryRemove(r.ID); err != nil || r.gone {
			return err
		}
	}
	box := r.Bounds()
	if err := batch.Put(r.ID, box, r.Categories); err != nil || r.breaks&volumeTeleported == 0 {
		return err
	}
	return batch.Teleport(r.ID, box)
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

// oriented returns the oriented box of the cut's entry with this ID and box,
// or nil if that is a plain entry. Only the index's readers may call it.
func (vs *Volumes) oriented(id uint64, box *geom.Box) *geom.OrientedBox {
	if p := vs.shards[volumeShardOf(id)].placed[id]; p != nil {
		// An entry that was written past its volume is what its box says.
		if o, ok := p.in(vs.hub.Cut.Seq); ok && o.Bounds() == *box {
			return o
		}
	}
	return nil
}
