package tree

import (
	"slices"

	"github.com/vicinity/vicinity/internal/parallel"
	"github.com/vicinity/vicinity/internal/tree/store"
)

const (
	maxSpares = 4
	// A spare is dropped after being passed over this many times while free,
	// so a held snapshot or a quiet layer leaves no lasting copy.
	spareIdle = 16
)

type spare struct {
	v    *store.Version
	idle int
}

// forkHead makes head writable. If it has been published, the newest spare that
// nobody pins catches up and takes its place.
func (t *Tree) forkHead(r parallel.Runner, skip store.Overwritten) {
	if !t.published {
		return
	}
	var reused *store.Version
	for i, s := range slices.Backward(t.spares) {
		if t.free(s.v) {
			reused, t.spares = s.v, slices.Delete(t.spares, i, i+1)
			break
		}
	}
	if t.ageSpares(); len(t.spares) == maxSpares {
		t.spares = slices.Delete(t.spares, 0, 1)
	}
	t.spares = append(t.spares, spare{v: t.head})
	t.head, t.published = t.forker.Fork(r, t.head, reused, skip), false
}

func (t *Tree) free(v *store.Version) bool { return t.opts.Pinned != nil && !t.opts.Pinned(v) }

// Idle ages what is kept for the next write. Call it when a tick passes without one.
func (t *Tree) Idle() {
	t.ageSpares()
	t.Slots.Idle()
	t.Pages.Idle()
}

func (t *Tree) ageSpares() {
	for i := range t.spares {
		if s := &t.spares[i]; t.free(s.v) {
			s.idle++
		}
	}
	t.spares = slices.DeleteFunc(t.spares, func(s spare) bool { return s.idle > spareIdle })
}
