// Package remote is what views, regions, pairs and volumes show to the cell that they
// are in. They encode questions, answers and state; the cell decides where those go.
package remote

import (
	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/zones"
)

// Question is one refresh of one observer.
type Question struct {
	// Set by [Views.Ask].
	Data     []byte // nil if it cannot be sent
	Shape    geom.Shape
	Margin   float64
	Bounds   geom.Box // of both
	Follows  bool     // Anchor is where the followed entry last was,
	Anchor   geom.Vec
	Anywhere bool // unless nobody knows, and so there is no shape

	// Set by the cell, for [Views.Merge].
	Asked   []int // other cells, ascending
	Answers []Answer
	Missing []int // in any order, with repeats
}

// Concerns reports whether an entry within one of the boxes could matter to q.
func (q *Question) Concerns(boxes []geom.Box) bool {
	for _, b := range boxes {
		if q.Anywhere || b.Overlaps(q.Bounds) && q.Shape.Near(b, q.Margin) || q.Follows && b.Overlaps(geom.Point(q.Anchor)) {
			return true
		}
	}
	return false
}

// Answer is what another cell found.
type Answer struct {
	Cell int
	Data []byte
	Err  error // why [Views.Merge] could not read it
}

// Request is another cell's question, and the answer to it.
type Request struct {
	Question []byte
	Answer   []byte // empty if there is none; its memory is reused
	Err      error  // why the question was refused
}

// Views is a *fov.Views, and Seen is fov.Seen. After Begin, its methods must be
// called from a job that writes Resource and reads the index and the stores.
type Views[Seen any] interface {
	// Join claims the views for one of n cells, and reports whether they were
	// free and are over that index. Leave frees them.
	Join(hub *cut.Hub, self, n int) bool
	Leave()
	// Begin fixes the components for the next job, and returns their stores.
	Begin() []*deps.Resource

	// Ask returns the questions of the observers due at tick, valid for two more
	// ticks. It also answers the last tick's from this index, and ends the
	// freshness of all results. An error concerns only some observers.
	Ask(tick uint64) ([]Question, error)
	// Answer fills in the requests. The error is a panic in the user's code.
	Answer(requests []Request, shapes *geom.Registry) error
	// Merge turns the questions of tick - 2 into results, and returns how many
	// are partial. It reports answers that it cannot read to bad.
	Merge(tick uint64, bad func(cell int, err error)) (partial int, err error)

	// Pack appends an entry's components, and Unpack puts them in the stores,
	// as far as it can. Forget removes them.
	Pack(b []byte, h zones.Hit) ([]byte, error)
	Unpack(h zones.Hit, data []byte) error
	Forget(h zones.Hit)

	// UseHalo lets observers travel. missing appends the cells whose entries within
	// some bounds the last cut may lack, and is safe for concurrent use.
	UseHalo(missing func(dst []int, bounds geom.Box) []int) Carrier
	// Share appends an entry's shareable components. SetCopy, which needs no job, makes
	// those the components of a copy, or with no data forgets them.
	Share(b []byte, h zones.Hit) ([]byte, error)
	SetCopy(h zones.Hit, data []byte)

	// Ghost finds an entry in the fresh results. It needs no job, and is safe for
	// concurrent use while they are valid.
	Ghost(h zones.Hit) (Seen, bool)
}

// Link is embedded in a set of views, to give this module's packages its [Views].
type Link[Seen any] struct{ v Views[Seen] }

// NewLink returns the link to v.
func NewLink[Seen any](v Views[Seen]) Link[Seen] { return Link[Seen]{v} }

func (l Link[Seen]) remote() Views[Seen] { return l.v }

// Of returns the cell's side of a *fov.Views.
func Of[Seen any](views interface{ remote() Views[Seen] }) Views[Seen] { return views.remote() }
