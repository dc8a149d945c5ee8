package zones

import (
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/jobs"
)

// writer is the write methods that a Layer and, for its default layer, an
// Index have.
type writer struct{ layer *Layer }

func (w *writer) one(op write.Op, id uint64, box *geom.Box, categories uint64) error {
	l := w.layer
	if err := l.index.admits(); err != nil {
		return err
	}
	if !write.Valid(box) {
		return l.refuse(op, id, box.Check())
	}
	single := write.Write{ID: id, Box: *box, Categories: categories, Op: op}
	if l.opts.Mode == Versioned {
		return l.commitOne(&single)
	}
	if !l.queue.Write(&single) {
		return l.refuse(op, id, ErrBacklog)
	}
	return nil
}

// Add stores a new entry; the ID must be absent. Categories are bit masks, such
// as 1<<3, and the entry gets the bits of all that are given.
//
// Like the other single writes, it is a commit of its own. In a
// [SingleVersion] layer it takes no lock, does not allocate once warm, and
// shows at the next fence, whose [Report] lists it if the ID proves wrong. In a
// [Versioned] layer it shows at once, or returns the error, and never conflicts.
func (w *writer) Add(id uint64, box geom.Box, categories ...uint64) error {
	return w.one(write.OpAdd, id, &box, write.Merge(categories))
}

// Update replaces an entry's box and categories; the ID must be present.
func (w *writer) Update(id uint64, box geom.Box, categories ...uint64) error {
	return w.one(write.OpUpdate, id, &box, write.Merge(categories))
}

// Put is Add for an absent ID and Update for a present one. With no categories it
// clears the entry's, which Move keeps.
func (w *writer) Put(id uint64, box geom.Box, categories ...uint64) error {
	return w.one(write.OpPut, id, &box, write.Merge(categories))
}

// Place is Add for an absent ID and Move for a present one, so only a new entry
// gets the categories.
func (w *writer) Place(id uint64, box geom.Box, categories ...uint64) error {
	return w.one(write.OpPlace, id, &box, write.Merge(categories))
}

// Move replaces an entry's box and keeps its categories; the ID must be present.
func (w *writer) Move(id uint64, box geom.Box) error { return w.one(write.OpMove, id, &box, 0) }

// Teleport is Move for a jump: swept regions on the way do not see the entry pass.
func (w *writer) Teleport(id uint64, box geom.Box) error {
	return w.one(write.OpTeleport, id, &box, 0)
}

// Remove deletes an entry; the ID must be present.
func (w *writer) Remove(id uint64) error { return w.one(write.OpRemove, id, &geom.Box{}, 0) }

// TryRemove deletes an entry if it is present.
func (w *writer) TryRemove(id uint64) error { return w.one(write.OpTryRemove, id, &geom.Box{}, 0) }

// Disable hides an entry from triggers, views and filters with SkipDisabled,
// until it is enabled or removed. It can still be moved and updated.
func (w *writer) Disable(id uint64) error { return w.one(write.OpDisable, id, &geom.Box{}, 0) }

// Enable undoes Disable.
func (w *writer) Enable(id uint64) error { return w.one(write.OpEnable, id, &geom.Box{}, 0) }

// Batch begins a group of writes that become visible together. End it with
// [Batch.Commit] or [Batch.Discard].
func (w *writer) Batch() Batch {
	l := w.layer
	b := l.index.pool.Begin()
	if l.opts.Mode == Versioned {
		b.Began = l.begin()
	}
	return Batch{l, b, b.Gen.Load()}
}

// Write schedules [Layer.Edit] as a writer job. In a [Versioned] layer with a [Journal], the
// handle is done once the edits are on disk. The index's later jobs do not wait for that.
func (w *writer) Write(fn func(*Editor) error, after ...jobs.Handle) jobs.Handle {
	if fn == nil {
		return refusedJob("write", errNoFunction)
	}
	commit := w.layer.newJobCommit()
	return commit.handle(w.layer.index.write("zones.Write", func() error { return w.edit(fn, commit) }, after...))
}
