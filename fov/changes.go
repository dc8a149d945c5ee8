package fov

import (
	"slices"

	"github.com/vicinity/vicinity/zones"
)

// Changes turns an observer's last fresh result into its present one. It shares
// no memory with the views, so any goroutine may keep it. The lists are ordered
// by layer and then ID.
type Changes struct {
	Observer, Tick  uint64
	Appeared, Moved []Seen
	Disappeared     []zones.Hit
	Missing         []int // as in [Result]
}

// Changes returns a copy of what appeared, moved and disappeared. It allocates
// nothing if nothing did.
func (r Result) Changes() Changes {
	var b ChangeBuffer
	return b.Append(r)
}

// ChangeBuffer is memory for the [Changes] of any number of results, which can be
// used again. The zero value is ready, and one goroutine uses it at a time.
type ChangeBuffer struct {
	seen   []Seen
	gone   []zones.Hit
	cells  []int
	values tables
}

// Reset empties b and keeps its memory. The changes that it gave must no longer be in use.
func (b *ChangeBuffer) Reset() {
	b.seen, b.gone, b.cells = b.seen[:0], b.gone[:0], b.cells[:0]
	if len(b.values) > 16 { // or a buffer that outlives many views would keep a table for each
		b.values = nil
	}
}

// Append is [Result.Changes] in b's memory. What it returns is good until Reset, but
// its component values may not be read while another goroutine appends.
func (b *ChangeBuffer) Append(r Result) Changes {
	c := Changes{Observer: r.Observer, Tick: r.Tick, Disappeared: appendCopy(&b.gone, r.Disappeared), Missing: appendCopy(&b.cells, r.Missing)}
	var n [Moved + 1]int
	for i := range r.Seen {
		n[min(r.Seen[i].Change, Moved)]++
	}
	first, middle, end := len(b.seen), len(b.seen)+n[Appeared], len(b.seen)+n[Appeared]+n[Moved]
	if first == end {
		return c
	}
	b.seen = slices.Grow(b.seen, end-first)[:end]
	c.Appeared, c.Moved = b.seen[first:first:middle], b.seen[middle:middle:end]
	for i := range r.Seen {
		switch s := &r.Seen[i]; s.Change {
		case Unchanged:
		case Appeared:
			c.Appeared = append(c.Appeared, *s)
		default:
			c.Moved = append(c.Moved, *s)
		}
	}
	b.values.detach(b.seen, first)
	return c
}

// appendCopy appends items to a buffer and returns the copy, which is nil if it is empty.
func appendCopy[T any](buffer *[]T, items []T) []T {
	if len(items) == 0 {
		return nil
	}
	*buffer = append(*buffer, items...)
	return slices.Clip((*buffer)[len(*buffer)-len(items):])
}
