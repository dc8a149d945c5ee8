package zones

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

// lifetimes tells a layer's [Expiry] and [Keys], if it has them, of its writes. Its
// methods run under the layer's lock, before the writes are applied, so staging
// knows nothing of either.
type lifetimes struct {
	expiry atomic.Pointer[Expiry]
	keys   atomic.Pointer[keyKeeper]
}

// keyKeeper is a [Keys] of any type of key.
type keyKeeper interface {
	noteRemoved(id uint64)
	noteReplaced()
	skipIDs(view *store.View)
	forgetGone(cut *store.View)
	forCommit() (section string, changes []byte)
}

func (t *lifetimes) note(chunks write.Chunks) {
	if e := t.expiry.Load(); e != nil {
		e.note(chunks)
	}
	t.noteRemovals(chunks)
}

func (t *lifetimes) noteRemovals(chunks write.Chunks) {
	keys := t.keys.Load()
	if keys == nil {
		return
	}
	for id := range chunks.Removals() {
		(*keys).noteRemoved(id)
	}
}

func (t *lifetimes) noteOne(id uint64, op write.Op) {
	if e := t.expiry.Load(); e != nil {
		e.noteOne(id, op)
	}
	if keys := t.keys.Load(); keys != nil && op.Removes() {
		(*keys).noteRemoved(id)
	}
}

// noteReplaced is for when a new tree takes the place of the layer's own.
func (t *lifetimes) noteReplaced() {
	if e := t.expiry.Load(); e != nil {
		e.reset()
	}
	if keys := t.keys.Load(); keys != nil {
		(*keys).noteReplaced()
	}
}

// noteLoaded is noteReplaced for a load, whose entries may come without their keys.
func (t *lifetimes) noteLoaded(l *loadedLayer) {
	t.noteReplaced()
	if keys := t.keys.Load(); keys != nil {
		(*keys).skipIDs(&l.latest)
		if l.opts.Mode == Versioned { // regions still list what has been removed since the cut
			(*keys).skipIDs(&l.cut)
		}
	}
}

// withExpired notes the writes that a fence has taken, and then adds so many removals
// of what has expired. So no ID is among both.
func (t *lifetimes) withExpired(chunks write.Chunks, tick uint64) (_ write.Chunks, expired int) {
	e := t.expiry.Load()
	if e == nil {
		t.noteRemovals(chunks)
		return chunks, 0
	}
	e.checkDoubtful() // now, as the tree lacks the entries that these writes add
	t.note(chunks)
	if removals := e.advance(tick); len(removals) > 0 {
		t.noteRemovals(removals)
		chunks = slices.Concat(chunks, removals)
	}
	return chunks, len(e.expired)
}

// expireVersioned removes what has expired, as a commit. The lock makes any other
// commit either come in time, or find the entry gone.
func (l *Layer) expireVersioned(tick uint64) error {
	e := l.lifetimes.expiry.Load()
	if e == nil {
		return nil
	}
	return l.mutateDurably(true, func() error {
		e.checkDoubtful()
		removals := e.advance(tick)
		if len(removals) == 0 {
			return nil
		}
		l.begin()
		return l.apply(&transaction{chunks: removals, began: math.MaxUint64})
	})
}

// settleLifetimes ends a fence, once the cut is published.
func (x *Index) settleLifetimes() {
	c := &x.hub.Cut
	x.hub.Expired.Trim(c.Seq)
	layers := *x.layers.Load()
	for i, l := range layers[:min(len(layers), len(c.Now.Layers))] {
		if keys := l.lifetimes.keys.Load(); keys != nil {
			(*keys).forgetGone(&c.Now.Layers[i].View)
		}
	}
}

// layerFor returns the layer that an Expiry or Keys is asked for.
func layerFor(index *Index, id LayerID) (*Layer, error) {
	switch {
	case index == nil:
		return nil, fmt.Errorf("%w: the index is nil", ErrLayer)
	case index.closed():
		return nil, ErrClosed
	case int(id) >= len(*index.layers.Load()):
		return nil, fmt.Errorf("%w: the index has no layer %d", ErrLayer, id)
	}
	return (*index.layers.Load())[id], nil
}
