// Package tree is the tree behind quadtree and zones, from its one writer's side.
//
// A [Tree] publishes immutable views, which package query searches. It makes the
// next version by forking the last (package store), writing its slots (package
// apply) and updating its pages (package upkeep). Tree.apply has the order.
package tree

import (
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/parallel"
	"github.com/vicinity/vicinity/internal/tree/apply"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/tree/upkeep"
	"github.com/vicinity/vicinity/internal/write"
)

// Options configure a tree.
type Options struct {
	Kernels kernel.Set
	// Margin is a distance that entries may stray before the tree reacts.
	Margin float64
	// Pinned reports whether a published version may still be read. Once it
	// says no, nobody may start reading that version. Nil means always.
	Pinned func(*store.Version) bool
}

// Tree is the writer's side of an index. One goroutine uses it at a time.
type Tree struct {
	opts      Options
	head      *store.Version
	published bool       // head has been, and so must not change
	spares    []spare    // earlier versions, oldest first
	log       *store.Log // commits that are not in head yet

	forker store.Forker
	Slots  *apply.Applier
	Pages  upkeep.Keeper
}

// New returns an empty tree.
func New(opts Options) *Tree { return newTree(opts, new(apply.Applier)) }

// Successor returns an empty tree with the same options, in which every entry
// counts as having teleported from where it is in t.
func (t *Tree) Successor() *Tree { return newTree(t.opts, t.Slots.Successor()) }

func newTree(opts Options, slots *apply.Applier) *Tree {
	t := &Tree{opts: opts, Slots: slots}
	t.restart(nil, slots.Empty(opts.Kernels, 0))
	return t
}

// View returns the present state, good until the next write.
func (t *Tree) View() store.View {
	if t.log != nil {
		return store.View{Base: t.head, Log: t.log, Logged: t.log.N, Count: t.log.Count}
	}
	return store.View{Base: t.head, Count: t.head.Count}
}

// Publish returns the present state, which stays as it is while it is pinned.
func (t *Tree) Publish() store.View {
	t.published = true
	return t.View()
}

// Apply makes the chunks' writes, leaving out and returning those that prove
// wrong. It spoils the chunks' contents.
func (t *Tree) Apply(r parallel.Runner, chunks write.Chunks) []write.Refusal {
	return t.apply(r, chunks, false)
}

// Step is Apply for a fence, whose teleports and removals take no memory. Teleport
// stamps can be compared across it only if it is the one Step, and the last write,
// between the two views.
func (t *Tree) Step(r parallel.Runner, chunks write.Chunks) []write.Refusal {
	t.prefetch(chunks)
	return t.apply(r, chunks, true)
}

// apply is the order of a fence. The caller publishes the result.
func (t *Tree) apply(r parallel.Runner, chunks write.Chunks, toggle bool) []write.Refusal {
	t.flush()
	sum := chunks.Summarize()
	if sum.Writes == 0 || t.load(r, chunks, sum) {
		return nil
	}
	t.needZ(r, sum.HasZ)
	first := t.head.Top == 1
	plan := t.Slots.Resolve(r, t.head, chunks, sum)
	t.forkHead(r, plan.Overwritten())
	refusals := t.Slots.Write(t.head, plan, toggle)
	t.updatePages(r)
	if t.Slots.ReturnScratch(); first { // a load says nothing of what a tick needs
		t.Slots.DropLists()
		t.Pages.DropLists()
	}
	return refusals
}

// Edit applies one write at once.
func (t *Tree) Edit(w *write.Write) error {
	t.flush()
	var r write.Record
	slot := t.head.Find(w.ID)
	if slot != 0 {
		r = t.head.Record(slot)
	}
	present, err := t.Slots.Step(&r, slot != 0, w, t.head.Count)
	if err != nil || !present && slot == 0 {
		return err
	}
	if t.needZ(nil, present && !write.Flat(&r.Box)) {
		slot = t.head.Find(w.ID)
	}
	t.forkHead(nil, store.Overwritten{})
	t.Slots.Set(t.head, slot, &r, present)
	t.updatePages(nil)
	return nil
}

// updatePages ends a write. It gives memory back once three slots in four are dead.
func (t *Tree) updatePages(r parallel.Runner) {
	v := t.head
	t.Pages.Update(r, v, t.Slots.Changes(v))
	if v.Top > 1024 && v.Count < int(v.Top)/4 {
		t.restart(r, t.Slots.Copy(r, v, v.Shift))
	}
}

// load reports whether it could fill an empty tree by the quick way.
func (t *Tree) load(r parallel.Runner, chunks write.Chunks, sum write.Summary) bool {
	if t.head.Count > 0 || !apply.Loadable(sum) {
		return false
	}
	shift := t.head.Shift
	if sum.HasZ {
		shift = 1
	}
	v := t.Slots.Empty(t.opts.Kernels, shift)
	loaded := t.Slots.Load(r, v, chunks, sum)
	if !loaded {
		v = t.Slots.Empty(t.opts.Kernels, shift)
	}
	t.restart(r, v)
	return loaded
}

// needZ gives a 2D tree its third axis if asked to, and reports whether it did.
// The slots are then numbered anew.
func (t *Tree) needZ(r parallel.Runner, needed bool) bool {
	if needed = needed && t.head.Shift == 0; needed {
		t.restart(r, t.Slots.Copy(r, t.head, 1))
	}
	return needed
}

// restart builds the pages of the first version of a lineage, and makes it head.
func (t *Tree) restart(r parallel.Runner, v *store.Version) {
	t.head, t.published, t.spares = v, false, nil
	t.Pages.Build(r, v, t.opts.Margin)
}
