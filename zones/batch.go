package zones

import (
	"errors"
	"fmt"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/stage"
	"github.com/vicinity/vicinity/internal/write"
)

// Batch is a group of writes to one layer, applied in order and seen all at
// once. One goroutine uses it at a time; filling it takes no lock, and does not
// allocate once warm. A write that fails leaves the others as they were.
//
// Copies of a Batch are the same batch. After it ends, and for the zero Batch,
// calls fail with [ErrReleased].
type Batch struct {
	layer *Layer
	buf   *stage.Batch
	gen   uint64
}

func (b Batch) ended() bool { return b.buf == nil || b.buf.Gen.Load() != b.gen }

// filling returns the chunk that takes the next write, if the batch has one.
func (b Batch) filling() *write.Chunk {
	if b.ended() {
		return nil
	}
	return b.buf.Last
}

// add makes any write. Those that a tick makes by the million first try the
// chunk's inlined steps, each in its own body: one more call would double their cost.
func (b Batch) add(op write.Op, id uint64, box *geom.Box, categories uint64) error {
	if b.ended() {
		return ErrReleased
	}
	if err := b.admit(op, id, box, 1); err != nil {
		return err
	}
	b.buf.Last.Append(op, id, box, categories)
	return nil
}

// admit checks a write, which is the first of so many, and makes room for it.
func (b Batch) admit(op write.Op, id uint64, box *geom.Box, coming int) error {
	if !write.Valid(box) {
		return b.layer.refuse(op, id, box.Check())
	}
	if c := b.buf.Last; c == nil || c.Full() {
		if err := b.refusal(); err != nil {
			return err
		}
		if !b.layer.queue.Extend(b.buf, coming) {
			return b.layer.refuse(op, id, ErrBacklog)
		}
	}
	return nil
}

// refusal returns the reason why the batch may not go on. A fence's own batches pass a backlog.
func (b Batch) refusal() error {
	if b.buf.Unlimited {
		return b.layer.index.writable()
	}
	return b.layer.index.admits()
}

// Add stores a new entry in the given categories; the ID must be absent.
func (b Batch) Add(id uint64, box geom.Box, categories ...uint64) error {
	return b.add(write.OpAdd, id, &box, write.Merge(categories))
}

// Update replaces an entry's box and categories; the ID must be present.
func (b Batch) Update(id uint64, box geom.Box, categories ...uint64) error {
	if c, lo, hi := b.filling(), box.Min, box.Max; c != nil && kernel.Flat(lo, hi) && c.Takes(write.Merge(categories)) {
		c.Push(write.OpUpdate, id, lo, hi)
		return nil
	}
	return b.add(write.OpUpdate, id, &box, write.Merge(categories))
}

// Put is Add for an absent ID and Update for a present one. With no categories it
// clears the entry's, which Move keeps.
func (b Batch) Put(id uint64, box geom.Box, categories ...uint64) error {
	if c, lo, hi := b.filling(), box.Min, box.Max; c != nil && kernel.Flat(lo, hi) && c.Takes(write.Merge(categories)) {
		c.Push(write.OpPut, id, lo, hi)
		return nil
	}
	return b.add(write.OpPut, id, &box, write.Merge(categories))
}

// Place is Add for an absent ID and Move for a present one, so only a new entry
// gets the categories.
func (b Batch) Place(id uint64, box geom.Box, categories ...uint64) error {
	if c, lo, hi := b.filling(), box.Min, box.Max; c != nil && kernel.Flat(lo, hi) && c.Takes(write.Merge(categories)) {
		c.Push(write.OpPlace, id, lo, hi)
		return nil
	}
	return b.add(write.OpPlace, id, &box, write.Merge(categories))
}

// Move replaces an entry's box and keeps its categories; the ID must be present.
func (b Batch) Move(id uint64, box geom.Box) error {
	if c, lo, hi := b.filling(), box.Min, box.Max; c != nil && kernel.Flat(lo, hi) && c.Takes(0) {
		c.Push(write.OpMove, id, lo, hi)
		return nil
	}
	return b.add(write.OpMove, id, &box, 0)
}

// MoveAll is Move for each ID and the box at the same index, in order, and is the
// fastest way to write. It keeps neither slice.
//
// Bad boxes are left out and returned, joined, as [*WriteError]s, and the others
// are staged. It reports how many IDs it got through, bad ones included: all of
// them, unless it stopped with another error, such as [ErrBacklog]. If the
// lengths differ it stages nothing, and the error matches geom.ErrInvalid.
func (b Batch) MoveAll(ids []uint64, boxes []geom.Box) (n int, err error) {
	if b.ended() {
		return 0, ErrReleased
	}
	if len(ids) != len(boxes) {
		return 0, fmt.Errorf("zones: move: %w: %d IDs and %d boxes", geom.ErrInvalid, len(ids), len(boxes))
	}
	var errs []error
	kernels := b.layer.index.hub.Kernels.Streaming(b.layer.busy.Load())
	for n < len(ids) {
		// Each stretch begins as a lone write does, so a bad box takes no chunk.
		if err := b.admit(write.OpMove, ids[n], &boxes[n], len(ids)-n); err != nil {
			if errs = append(errs, err); !errors.Is(err, geom.ErrInvalid) {
				break
			}
			n++
			continue
		}
		c := b.buf.Last
		pushed := c.PushMoves(kernels, ids[n:], boxes[n:])
		if pushed == 0 {
			c.Append(write.OpMove, ids[n], &boxes[n], 0)
		}
		n += max(pushed, 1)
	}
	return n, errors.Join(errs...)
}

// Teleport is Move for a jump: swept regions on the way do not see the entry pass.
func (b Batch) Teleport(id uint64, box geom.Box) error { return b.add(write.OpTeleport, id, &box, 0) }

// Remove deletes an entry; the ID must be present.
func (b Batch) Remove(id uint64) error { return b.add(write.OpRemove, id, &geom.Box{}, 0) }

// TryRemove deletes an entry if it is present.
func (b Batch) TryRemove(id uint64) error { return b.add(write.OpTryRemove, id, &geom.Box{}, 0) }

// Disable hides an entry, as [Layer.Disable] does.
func (b Batch) Disable(id uint64) error { return b.add(write.OpDisable, id, &geom.Box{}, 0) }

// Enable undoes Disable.
func (b Batch) Enable(id uint64) error { return b.add(write.OpEnable, id, &geom.Box{}, 0) }

// Commit ends the batch.
//
// In a [SingleVersion] layer it takes no lock. The writes show at the next
// fence, whose [Report] lists any whose ID proves wrong.
//
// In a [Versioned] layer they show by the time that it returns. If another
// commit has changed one of the batch's IDs since the batch began, it fails with
// [ErrConflict] and changes nothing: to read, modify and write, begin the batch
// before taking the snapshot. Otherwise writes whose ID proves wrong are left
// out and returned, joined, as [*WriteError]s, and the others are made. With a
// [Journal] it returns once they are on disk; after [ErrJournal] they may or may not be.
func (b Batch) Commit() error {
	if b.buf == nil || !b.buf.End(b.gen) {
		return ErrReleased
	}
	l := b.layer
	switch err := b.refusal(); {
	case err != nil && !errors.Is(err, ErrBacklog): // a backlog refuses writes as they are made
		b.drop()
		return err
	case l.opts.Mode == Versioned:
		defer l.index.pool.Drop(b.buf)
		return l.commit(&transaction{chunks: b.buf.Chunks(), began: b.buf.Began, ofTick: b.buf.Unlimited})
	}
	l.queue.Submit(b.buf)
	return nil
}

// Discard ends the batch and drops its writes. It does nothing if the batch
// has ended, so it can be deferred.
func (b Batch) Discard() {
	if b.buf != nil && b.buf.End(b.gen) {
		b.drop()
	}
}

func (b Batch) drop() {
	if b.layer.opts.Mode == Versioned {
		b.layer.open.Add(-1)
	}
	b.layer.index.pool.Drop(b.buf)
}
