package zones

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/write"
)

// openCount is the number of a Versioned layer's transactions in progress.
//
// A transaction counts itself and then reads the root; a commit swaps the root
// and then reads the count. So either the transaction begins after the commit,
// or the commit sees it and leaves a history for it to check.
type openCount = atomic.Int64

// removalsKept bounds the history of IDs that are gone, which a transaction
// that never ends would otherwise grow without limit.
const removalsKept = 1 << 16

// commitsPerTrim commits count as a tick, for an index that is never fenced.
const commitsPerTrim = 64

// history is what open transactions need to find their conflicts.
type history struct {
	changed  map[uint64]uint64 // the last commit to change each ID
	forgot   uint64            // commits up to this one may have removed IDs that changed lacks
	replaced uint64            // the last commit to replace the whole layer
}

// transaction is writes that are published together, outside a fence.
type transaction struct {
	chunks write.Chunks
	began  uint64     // from begin, or the highest number to have no conflicts; used only in a Versioned layer
	clear  bool       // the writes start from an empty layer
	ofTick bool       // see layerJournal.withTick
	job    *jobCommit // if not nil, it takes over the wait for a journal's disk
}

// begin opens a transaction on a Versioned layer, which commit closes.
func (l *Layer) begin() uint64 {
	l.open.Add(1)
	return l.current().Commits
}

// current returns the layer's published state. Its view may be read under
// l.mu, until the second change after it.
func (l *Layer) current() cut.Layer { return l.index.root.Load().Layers[l.id] }

// commit applies and publishes a transaction.
func (l *Layer) commit(tx *transaction) error {
	group, err := l.mutateLogged(tx.ofTick, func() error { return l.apply(tx) })
	if tx.job != nil {
		tx.job.group = group
		return err
	}
	return awaitCommit(group, err)
}

func (l *Layer) apply(tx *transaction) error {
	before := l.current()
	if l.opts.Mode == Versioned {
		l.open.Add(-1) // under the lock, so no commit drops the history first
		if err := l.conflict(tx, &before); err != nil {
			return err
		}
	}
	if tx.clear {
		return l.refill(tx.chunks)
	}
	if len(tx.chunks) == 0 {
		return nil
	}
	seq := l.index.root.Load().Seq
	if l.lifetimes.note(tx.chunks); l.logsCommits() {
		l.logged.removals = slices.Collect(tx.chunks.Removals())
	}
	var refusals []write.Refusal
	if l.opts.Mode == Versioned {
		refusals = l.tree.Commit(l.runner, tx.chunks)
	} else {
		refusals = l.tree.Apply(l.runner, tx.chunks)
	}
	if after, watched := l.show(); watched {
		l.history.note(tx.chunks, refusals, &before, &after)
	}
	if l.fencedSince(seq) {
		l.lifetimes.noteRemovals(tx.chunks)
	}
	return l.joined(refusals)
}

// fencedSince reports whether a fence has run since the cut seq. A commit then notes its
// removals again, since the fences that Keys counts must be those after they show.
func (l *Layer) fencedSince(seq uint64) bool { return l.index.root.Load().Seq != seq }

func (l *Layer) commitOne(w *write.Write) error {
	return l.mutateDurably(false, func() error { return l.applyOne(w) })
}

func (l *Layer) applyOne(w *write.Write) error {
	before, seq := l.current().View, l.index.root.Load().Seq
	if l.lifetimes.noteOne(w.ID, w.Op); w.Op.Removes() && l.logsCommits() {
		l.logged.removals = []uint64{w.ID}
	}
	err := l.tree.CommitOne(w)
	// Even a refused write may have made a new version, which must be published
	// before the one it left behind can count as unreachable.
	after, watched := l.show()
	if err != nil {
		return l.refuse(w.Op, w.ID, err)
	}
	if keys := l.lifetimes.keys.Load(); keys != nil && w.Op.Removes() && l.fencedSince(seq) {
		(*keys).noteRemoved(w.ID)
	}
	if watched && (w.Op != write.OpTryRemove || after.View.Len() != before.Len()) {
		l.history.changed[w.ID] = after.Commits
		l.history.prune(&after)
	}
	return nil
}

// refill publishes a new tree of the writes in the place of the layer's own. The
// caller holds l.mu.
func (l *Layer) refill(writes write.Chunks) error {
	l.tree = l.tree.Successor()
	l.lifetimes.noteReplaced()
	l.logged.removals = l.logged.unrecorded
	refusals := l.tree.Apply(l.runner, writes)
	after, _ := l.show()
	l.history = history{replaced: after.Commits}
	return l.joined(refusals)
}

// show publishes the tree, and reports whether an open transaction needs to
// know what changed. The caller holds l.mu.
func (l *Layer) show() (after cut.Layer, watched bool) {
	after = l.publishView(l.tree.Publish())
	if after.Commits%commitsPerTrim == 0 {
		l.index.pins.Trim()
	}
	h := &l.history
	switch watched = l.open.Load() > 0; {
	case watched && h.changed == nil:
		h.changed = make(map[uint64]uint64)
	case !watched && len(h.changed) > 64:
		h.changed = nil
	case !watched && len(h.changed) > 0:
		clear(h.changed)
	}
	return after, watched
}

func (l *Layer) conflict(tx *transaction, now *cut.Layer) error {
	h := &l.history
	if now.Commits == tx.began || tx.began == math.MaxUint64 {
		return nil
	}
	if tx.clear {
		return fmt.Errorf("zones: clear layer %d: %w", l.id, ErrConflict)
	}
	for _, c := range tx.chunks {
		for _, id := range c.IDs() {
			last, known := h.changed[id]
			if !known && h.forgot > tx.began && !holds(now, id) {
				last = h.forgot
			}
			if max(last, h.replaced) > tx.began {
				return &WriteError{Hit{id, l.id}, "commit", ErrConflict}
			}
		}
	}
	return nil
}

// note records the IDs that a commit wrote, but not those that it left as they
// were by refusing, or that were never there.
func (h *history) note(chunks []*write.Chunk, refusals []write.Refusal, before, after *cut.Layer) {
	refused := make(map[uint64]int)
	for _, r := range refusals {
		refused[r.ID]++
	}
	for _, c := range chunks {
		for _, id := range c.IDs() {
			if refused[id] > 0 {
				refused[id]--
			} else if holds(after, id) || holds(before, id) {
				h.changed[id] = after.Commits
			}
		}
	}
	h.prune(after)
}

func holds(l *cut.Layer, id uint64) bool {
	_, ok := l.View.Get(id)
	return ok
}

func (h *history) prune(now *cut.Layer) {
	if len(h.changed) > 2*now.View.Len()+removalsKept {
		maps.DeleteFunc(h.changed, func(id, _ uint64) bool { return !holds(now, id) })
		h.forgot = now.Commits
	}
}
