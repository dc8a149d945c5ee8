package quadtree

import (
	"fmt"
	"iter"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/simd"
)

// The errors of a write that does not fit the tree. A bad box or shape matches
// [geom.ErrInvalid]. A write that fails changes nothing.
var (
	ErrExists   = write.ErrExists
	ErrNotFound = write.ErrNotFound
	ErrFull     = write.ErrFull // a tree holds up to 2^28 entries
)

// Entry is a box stored under the user's ID, with 64 category bits.
type Entry struct {
	ID         uint64
	Box        geom.Box
	Categories uint64
}

func entryOf(r write.Record) Entry { return Entry{r.ID, r.Box, r.Categories} }

// Tree is a set of entries. The zero Tree is empty and ready to use. It stores
// two axes until it is given a box with a Z other than zero.
//
// Any number of goroutines may query a Tree at once, as long as none writes.
// A Tree must not be copied after first use, and writing to it from inside one
// of its own iterators or visitors panics.
type Tree struct {
	// NoSIMD selects the plain Go kernels. Set it before the first write.
	NoSIMD bool

	tree   *tree.Tree
	state  store.View // the tree's; a copy on the stack would escape in All
	writes uint64     // lets an iterator notice a write under its feet
}

// nothing stands for a tree that was never written. Nobody changes it.
var nothing = tree.New(tree.Options{}).Publish()

func (t *Tree) view() *store.View {
	if t.tree == nil {
		return &nothing
	}
	return &t.state
}

// use makes tree, as it is now, the one that queries read.
func (t *Tree) use(tree *tree.Tree) {
	t.tree, t.state = tree, tree.View()
	t.writes++
}

func (t *Tree) fresh() *tree.Tree {
	if t.NoSIMD {
		return tree.New(tree.Options{})
	}
	return tree.New(tree.Options{Kernels: kernel.Set(simd.Best())})
}

// undisturbed passes on an iterator's decision, unless its body wrote to t.
func (t *Tree) undisturbed(writes uint64, more bool) bool {
	if more && t.writes != writes {
		panic("quadtree: tree written during iteration")
	}
	return more
}

func refused(op write.Op, id uint64, err error) error {
	return fmt.Errorf("quadtree: %w", write.Describe(op, id, err))
}

func (t *Tree) write(op write.Op, id uint64, box geom.Box, categories []uint64) error {
	if !write.Valid(&box) {
		return refused(op, id, box.Check())
	}
	tree := t.tree
	if tree == nil {
		tree = t.fresh()
	}
	if err := tree.Edit(&write.Write{ID: id, Box: box, Categories: write.Merge(categories), Op: op}); err != nil {
		return refused(op, id, err)
	}
	t.use(tree)
	return nil
}

// Add stores a new entry, or fails with [ErrExists]. Categories are bit masks, such
// as 1<<3, and the entry gets the bits of all that are given.
func (t *Tree) Add(id uint64, box geom.Box, categories ...uint64) error {
	return t.write(write.OpAdd, id, box, categories)
}

// Update replaces an entry's box and categories. It fails with [ErrNotFound]
// if the ID is absent.
func (t *Tree) Update(id uint64, box geom.Box, categories ...uint64) error {
	return t.write(write.OpUpdate, id, box, categories)
}

// Put is Add for an absent ID and Update for a present one. With no categories it
// clears the entry's, which Move keeps.
func (t *Tree) Put(id uint64, box geom.Box, categories ...uint64) error {
	return t.write(write.OpPut, id, box, categories)
}

// Place is Add for an absent ID and Move for a present one, so only a new entry
// gets the categories.
func (t *Tree) Place(id uint64, box geom.Box, categories ...uint64) error {
	return t.write(write.OpPlace, id, box, categories)
}

// Move replaces an entry's box and keeps its categories. It fails with
// [ErrNotFound] if the ID is absent.
func (t *Tree) Move(id uint64, box geom.Box) error { return t.write(write.OpMove, id, box, nil) }

// Remove deletes an entry. It fails with [ErrNotFound] if the ID is absent.
func (t *Tree) Remove(id uint64) error { return t.write(write.OpRemove, id, geom.Box{}, nil) }

// TryRemove deletes an entry, and reports whether it was present.
func (t *Tree) TryRemove(id uint64) bool {
	_, ok := t.Get(id)
	return ok && t.Remove(id) == nil
}

// Clear deletes every entry and gives their memory back.
func (t *Tree) Clear() {
	t.tree, t.state = nil, store.View{}
	t.writes++
}

// Rebuild replaces the tree's content, much faster than adding entries one by
// one. A bad box or a repeated ID fails it and leaves the tree as it was.
func (t *Tree) Rebuild(entries iter.Seq[Entry]) error {
	var chunks write.Chunks
	for e := range entries {
		if !write.Valid(&e.Box) {
			return refused(write.OpAdd, e.ID, e.Box.Check())
		}
		chunks.Append(write.OpAdd, e.ID, &e.Box, e.Categories)
	}
	tree := t.fresh()
	if bad := tree.Apply(nil, chunks); len(bad) > 0 {
		return refused(bad[0].Op, bad[0].ID, bad[0].Err)
	}
	t.use(tree)
	return nil
}

// Len returns the number of entries.
func (t *Tree) Len() int {
	return t.view().Len()
}

// Get returns the entry with the given ID, if there is one.
func (t *Tree) Get(id uint64) (Entry, bool) {
	r, ok := t.view().Get(id)
	return entryOf(r), ok
}

// All yields every entry, in no particular order.
func (t *Tree) All() iter.Seq[Entry] {
	return func(yield func(Entry) bool) { t.all(yield) }
}

func (t *Tree) all(yield func(Entry) bool) {
	v, writes := t.view(), t.writes
	for r := range v.All() {
		if !t.undisturbed(writes, yield(entryOf(r))) {
			return
		}
	}
}

// Bounds returns a box that holds every entry, or false if there is none. It
// may be slightly larger than it need be.
func (t *Tree) Bounds() (geom.Box, bool) {
	return t.view().Bounds()
}
