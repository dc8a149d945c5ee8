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
	// These are empty unless the observer is Detailed. An updated entry is also in
	// Moved or Teleported, if it did that.
	Teleported, Updated []Seen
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
	var n [Teleported + 1]int
	updated := 0
	for i := range r.Seen {
		if n[min(r.Seen[i].Change, Teleported)]++; r.Seen[i].Updated {
			updated++
		}
	}
	first, total := len(b.seen), len(r.Seen)-n[Unchanged]+updated
	if total == 0 {
		return c
	}
	b.seen = slices.Grow(b.seen, total)
	reserve := func(n int) []Seen {
		from := len(b.seen)
		b.seen = b.seen[:from+n]
		return b.seen[from:from:len(b.seen)]
	}
	if c.Appeared, c.Moved = reserve(n[Appeared]), reserve(n[Moved]); n[Teleported]+updated > 0 {
		c.Teleported, c.Updated = reserve(n[Teleported]), reserve(updated)
	}
	for i := range r.Seen {
		s := &r.Seen[i]
		switch s.Change {
		case Unchanged:
		case Appeared:
			c.Appeared = append(c.Appeared, *s)
		case Moved:
			c.Moved = append(c.Moved, *s)
		default:
			c.Teleported = append(c.Teleported, *s)
		}
		if s.Updated {
			c.Updated = append(c.Updated, *s)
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
