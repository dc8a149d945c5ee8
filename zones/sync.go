package zones

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"sync/atomic"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/jobs"
)

// ChunkFlags say what has happened to a chunk's blocks since the last sync.
// Zero means nothing.
type ChunkFlags uint8

const (
	// Created blocks are indexed, in the place of any entry with the same ID.
	Created ChunkFlags = 1 << iota
	// Updated blocks are treated as created ones are.
	Updated
	// Deleted blocks are removed if they are present, whatever other flags or
	// other chunks say about their IDs.
	Deleted
	// Temporary blocks, such as the preview of a tool, are never indexed.
	// Together with Updated it removes blocks that have become temporary.
	Temporary
)

// Chunk is some blocks of a user's store that have the same flags.
type Chunk struct {
	Flags ChunkFlags
	Len   int
	// Block returns block i, for i below Len. Several workers call it at once,
	// after the last chunk has been yielded. Of a deleted block only the ID counts.
	Block func(i int) Block
}

// ChunkOf returns a chunk of blocks, which must not change until the sync ends.
func ChunkOf(flags ChunkFlags, blocks ...Block) Chunk {
	return Chunk{flags, len(blocks), func(i int) Block { return blocks[i] }}
}

// Source is a user's store of blocks, as [Layer.Sync] sees it. Only Chunks is required.
type Source struct {
	Grid Grid
	// Chunks yields the store's chunks. Unless all is true, it may leave out
	// those without flags.
	Chunks func(all bool) iter.Seq[Chunk]
	// Changed reports whether any chunk is created, updated or deleted. It is
	// called by Sync itself, outside any job, and must be safe there. Nil means always.
	Changed func() bool
	// Synced is called in the job once the chunks are published: the place to
	// clear their flags.
	Synced func()
	// Resource guards the store. The job reads it, or with Synced writes it.
	Resource *deps.Resource
}

// syncState is a layer's part in syncs.
type syncState struct {
	loaded atomic.Bool                 // the next sync rebuilds; only writer jobs change it
	last   atomic.Pointer[jobs.Handle] // the latest sync
}

// Sync schedules a writer job that brings the layer up to date with src, and
// publishes the result whole, with no fence. Triggers see it after the next
// fence. After [Layer.MarkLoaded] it rebuilds the layer from all of src's blocks.
//
// If src has not changed, no job is scheduled and the handle is complete. That
// is only known once the handles in after, the writers of src.Resource and the
// previous sync are done, so until then a job is always scheduled.
//
// Bad blocks are left out and fail the job, as joined [*WriteError]s, but the
// others are published and Synced is called. A job that is skipped, or fails in
// any other way before publishing, changes nothing. With a [Journal], the handle
// waits for the disk as that of [Layer.Write] does.
func (w *writer) Sync(src Source, after ...jobs.Handle) jobs.Handle {
	l, x := w.layer, w.layer.index
	err := cmp.Or(x.writable(), src.Grid.check())
	if err == nil && src.Chunks == nil {
		err = fmt.Errorf("%w: the source has no Chunks function", jobs.ErrInvalid)
	}
	if err != nil {
		return refusedJob("sync", err)
	}
	if l.inSync(&src, after) {
		return jobs.Handle{}
	}
	return l.scheduleSync(src, after)
}

func (l *Layer) inSync(src *Source, after []jobs.Handle) bool {
	last := l.sync.last.Load()
	return src.Changed != nil && (last == nil || last.Done()) && !l.sync.loaded.Load() &&
		!slices.ContainsFunc(after, func(h jobs.Handle) bool { return !h.Done() || h.Err() != nil }) &&
		(src.Resource == nil || src.Resource.ReadAfter().Done()) && !src.Changed()
}

func (l *Layer) scheduleSync(src Source, after []jobs.Handle) jobs.Handle {
	access := deps.Access{Writes: []*deps.Resource{l.index.Resource()}, Options: jobs.Options{Name: l.index.hub.JobName("zones.Sync")}}
	if src.Resource != nil && src.Synced != nil {
		access.Writes = append(access.Writes, src.Resource)
	} else if src.Resource != nil {
		access.Reads = []*deps.Resource{src.Resource}
	}
	commit := l.newJobCommit()
	h := commit.handle(deps.Go(l.index.hub.Sched, access, func() error { return l.runSync(&src, commit) }, after...))
	l.sync.last.Store(&h)
	return h
}

func (l *Layer) runSync(src *Source, commit *jobCommit) error {
	if err := l.index.admits(); err != nil {
		return err
	}
	rebuild := l.sync.loaded.Load()
	plan, err := planSync(src, rebuild)
	if err != nil {
		return failed("sync", err)
	}
	writes, refused, err := plan.writes(l, &src.Grid)
	if err != nil {
		return failed("sync", err)
	}
	if l.opts.Mode == Versioned {
		l.begin()
	}
	// The store is the truth, so no earlier commit is a conflict.
	err = l.commit(&transaction{chunks: writes, began: math.MaxUint64, clear: rebuild, job: commit})
	if rebuild {
		l.sync.loaded.Store(false)
	}
	if src.Synced != nil && !errors.Is(err, ErrBroken) {
		src.Synced()
	}
	return errors.Join(refused, err)
}

// MarkLoaded is called before deserializing the store that the layer syncs
// from. It waits for the index's outstanding jobs, drops the layer's staged
// writes, and makes the next [Layer.Sync] rebuild the layer from nothing.
// Snapshots show the old entries until then, and other layers are untouched.
//
// Do not call it from a job that uses [Index.Resource], which it would wait for.
func (w *writer) MarkLoaded() error {
	l := w.layer
	return l.index.write("zones.MarkLoaded", func() error {
		if l.index.closed() {
			return ErrClosed
		}
		return l.mutate(func() error {
			l.queue.Discard(l.runner)
			l.sync.loaded.Store(true)
			return nil
		})
	}).Wait()
}
