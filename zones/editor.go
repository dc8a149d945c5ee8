package zones

import (
	"iter"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

// Editor is an unpublished version of a layer. Its writes fail at once if an ID
// is wrong, and Get sees them. One goroutine uses it at a time, and only during
// the call that it was passed to.
type Editor struct {
	layer *Layer // nil once the call has returned
	base  store.View
	edits map[uint64]edit
	count int
	tx    transaction
}

type edit struct {
	write.Record
	present bool
}

// Edit calls fn with an editor of the layer. It publishes the edits together,
// with no fence, if fn returns nil, and discards them if it fails or panics.
// Staged writes stay staged, and triggers see the edits after the next fence.
//
// Call it from a job that writes [Index.Resource], as [Layer.Write] does. In a
// [Versioned] layer the edits are a transaction, which may fail with [ErrConflict]. With a
// [Journal] it then returns once they are on disk, and so holds up the next fence. Write does not.
func (w *writer) Edit(fn func(*Editor) error) error { return w.edit(fn, nil) }

func (w *writer) edit(fn func(*Editor) error, job *jobCommit) error {
	if fn == nil {
		return failed("edit", errNoFunction)
	}
	l := w.layer
	if err := l.index.hub.Journal.Refusal(); err != nil {
		return err
	}
	e := &Editor{layer: l, edits: make(map[uint64]edit), tx: transaction{job: job}}
	open := l.opts.Mode == Versioned
	if open {
		l.begin()
	}
	snap := l.index.Snapshot()
	defer func() {
		e.layer = nil
		snap.Release()
		if open {
			l.open.Add(-1)
		}
	}()
	if snap.world == nil {
		return ErrClosed
	}
	state := &snap.world.Layers[l.id]
	e.base, e.count, e.tx.began = state.View, state.View.Len(), state.Commits
	if err := fn(e); err != nil {
		return err
	}
	open = false // commit closes it
	return l.commit(&e.tx)
}

func (e *Editor) get(id uint64) edit {
	r, edited := e.edits[id]
	if !edited && !e.tx.clear {
		r.Record, r.present = e.base.Get(id)
	}
	return r
}

func (e *Editor) write(op write.Op, id uint64, box geom.Box, categories uint64) error {
	if e.layer == nil {
		return ErrReleased
	}
	if !write.Valid(&box) {
		return e.layer.refuse(op, id, box.Check())
	}
	r := e.get(id)
	present, err := r.Apply(r.present, &write.Write{ID: id, Box: box, Categories: categories, Op: op}, 0)
	switch {
	case err != nil:
		return e.layer.refuse(op, id, err)
	case present && !r.present && e.count == write.MaxEntries:
		return e.layer.refuse(op, id, ErrFull)
	case present && !r.present:
		e.count++
	case r.present && !present:
		e.count--
	}
	e.edits[id] = edit{r.Record, present}
	e.tx.chunks.Append(op, id, &box, categories)
	return nil
}

// Add stores a new entry in the given categories, or fails with [ErrExists].
func (e *Editor) Add(id uint64, box geom.Box, categories ...uint64) error {
	return e.write(write.OpAdd, id, box, write.Merge(categories))
}

// Update replaces an entry's box and categories, or fails with [ErrNotFound].
func (e *Editor) Update(id uint64, box geom.Box, categories ...uint64) error {
	return e.write(write.OpUpdate, id, box, write.Merge(categories))
}

// Put is Add for an absent ID and Update for a present one. With no categories it
// clears the entry's, which Move keeps.
func (e *Editor) Put(id uint64, box geom.Box, categories ...uint64) error {
	return e.write(write.OpPut, id, box, write.Merge(categories))
}

// Place is Add for an absent ID and Move for a present one, so only a new entry
// gets the categories.
func (e *Editor) Place(id uint64, box geom.Box, categories ...uint64) error {
	return e.write(write.OpPlace, id, box, write.Merge(categories))
}

// Move replaces an entry's box and keeps its categories, or fails with [ErrNotFound].
func (e *Editor) Move(id uint64, box geom.Box) error { return e.write(write.OpMove, id, box, 0) }

// Teleport is Move for a jump: swept regions on the way do not see the entry pass.
func (e *Editor) Teleport(id uint64, box geom.Box) error {
	return e.write(write.OpTeleport, id, box, 0)
}

// Remove deletes an entry, or fails with [ErrNotFound].
func (e *Editor) Remove(id uint64) error { return e.write(write.OpRemove, id, geom.Box{}, 0) }

// TryRemove deletes an entry if it is present.
func (e *Editor) TryRemove(id uint64) error { return e.write(write.OpTryRemove, id, geom.Box{}, 0) }

// Disable hides an entry, as [Layer.Disable] does, or fails with [ErrNotFound].
func (e *Editor) Disable(id uint64) error { return e.write(write.OpDisable, id, geom.Box{}, 0) }

// Enable undoes Disable.
func (e *Editor) Enable(id uint64) error { return e.write(write.OpEnable, id, geom.Box{}, 0) }

// Clear deletes every entry.
func (e *Editor) Clear() error {
	if e.layer == nil {
		return ErrReleased
	}
	e.edits, e.count, e.tx.chunks, e.tx.clear = make(map[uint64]edit), 0, nil, true
	return nil
}

// Rebuild replaces the layer's content with entries, whose Layer field it
// ignores. A bad box or a repeated ID fails it and changes nothing.
func (e *Editor) Rebuild(entries iter.Seq[Entry]) error {
	next := *e
	if err := next.Clear(); err != nil {
		return err
	}
	for entry := range entries {
		err := next.Add(entry.ID, entry.Box, entry.Categories)
		if err == nil && entry.Disabled {
			err = next.Disable(entry.ID)
		}
		if err != nil {
			return err
		}
	}
	*e = next
	return nil
}

// Get returns an entry as edited so far, or fails with [ErrNotFound].
func (e *Editor) Get(id uint64) (Entry, error) {
	if e.layer == nil {
		return Entry{}, ErrReleased
	}
	r := e.get(id)
	if !r.present {
		return Entry{}, ErrNotFound
	}
	return entryOf(int(e.layer.id), r.Record), nil
}

// Len returns the number of entries as edited so far.
func (e *Editor) Len() int { return e.count }
