package cells

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/codec"
)

// layoutLead is the ticks from a proposal to its adoption: one for the proposer to read it
// back, one for the others to hear of it, one to ask by it, and one for a call during Receive.
const layoutLead = 4

// relayout is a layout as the log has it. Rule 9 in ledger.go says which counts.
type relayout struct {
	rank  uint64 // 0 for Config.Layout, and in a proposal
	tick  uint64
	rate  int
	areas Layout
}

// Relayout proposes to move the borders. Once that is in the log, all cells adopt the layout
// at the start of one tick, four after this one; a cell that is cut off then adopts it when
// it is back. Each then hands over at most rate of the displaced entries in a tick.
//
// Any cell may propose, and of two proposals the later in the log wins. The layout must have
// as many cells as the world, or Relayout fails with [ErrConfig]. Before the first Receive
// it fails with [ErrOrder]. A proposal is lost if its cell ends before it is in the log.
func (c *Cell) Relayout(layout Layout, rate int) error {
	if err := layout.check(); err != nil {
		return fmt.Errorf("%w: %w", ErrConfig, err)
	}
	if len(layout) != len(c.config.Layout) || rate < 1 {
		return fmt.Errorf("%w: the layout has %d cells and the rate is %d; they must be %d, and 1 or more", ErrConfig, len(layout), rate, len(c.config.Layout))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	l, w := relayout{tick: c.ledger.tick + layoutLead, rate: min(rate, math.MaxInt32), areas: slices.Clone(layout)}, codec.NewWriter(nil)
	switch l.write(w); {
	case c.fatal != nil:
		return c.fatal
	case !c.lockstep.ticked:
		return fmt.Errorf("%w: Relayout before the first Receive", ErrOrder)
	case len(w.Data) > c.limit:
		return fmt.Errorf("%w: the layout takes %d bytes, and a record holds %d", ErrConfig, len(w.Data), c.limit)
	}
	own := &c.ledger.accounts[c.config.Cell]
	own.layouts, c.ledger.layouts.unread = []relayout{l}, true
	signal(own.work)
	return nil
}

// Layout returns the layout of the last tick that began.
func (c *Cell) Layout() Layout {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.layout.areas)
}

// layouts is what the log has said of borders. The ledger's lock guards it.
type layouts struct {
	known []relayout // by rank: the one in force, unless that is the first, and those to come

	// These are not saved.
	proposed uint64 // the rank of this cell's last proposal
	unread   bool   // the next tick waits for one to come back from the log
}

func (l *layouts) find(rank uint64) (int, bool) {
	return slices.BinarySearchFunc(l.known, rank, func(r relayout, rank uint64) int { return cmp.Compare(r.rank, rank) })
}

func (l *layouts) learn(r relayout) {
	if i, found := l.find(r.rank); !found {
		l.known = slices.Insert(l.known, i, r)
	}
}

// has reports whether a rank is known, or is below all that are.
func (l *layouts) has(rank uint64) bool {
	i, found := l.find(rank)
	return rank == 0 || found || i == 0 && len(l.known) > 0
}

// readProposal gives one of this cell's proposals its rank, and passes it on.
func (l *ledger) readProposal(seq uint64, e recordBody) {
	e.layout.rank = seq
	l.layouts.learn(e.layout)
	l.layouts.proposed, l.layouts.unread = seq, false
	for i := range l.accounts {
		if i != l.config.Cell {
			l.accounts[i].tell(e.layout)
		}
	}
}

// tell writes a layout to the other cell, once in a run.
func (a *account) tell(l relayout) {
	if l.rank > a.told {
		a.told, a.layouts = l.rank, append(a.layouts, l)
		signal(a.work)
	}
}

// adoptLayout fixes the layout of a tick. The caller holds mu.
func (s *lockstep) adoptLayout(tick uint64) {
	l := &s.ledger.layouts
	for i, r := range slices.Backward(l.known) {
		if r.tick <= tick {
			if s.layout, l.known = r, l.known[i:]; !s.ticked {
				s.zone = space() // its entries may be in any earlier area
			}
			break
		}
	}
	s.coming = append(s.coming[:0], l.known...)
}

func (l *relayout) write(w *codec.Writer) {
	w.Uint(l.rank).Uint(l.tick).Int(l.rate)
	for _, area := range l.areas {
		w.Vec(area.Min).Vec(area.Max)
	}
}

func readRelayout(r *codec.Reader, cells int) relayout {
	l := relayout{rank: r.Uint(), tick: r.Upto(maxTick), rate: r.Int(math.MaxInt32), areas: make(Layout, cells)}
	for i := range l.areas {
		l.areas[i] = geom.Box{Min: r.Vec(), Max: r.Vec()}
	}
	if r.Require(l.rate > 0, "a layout's rate is 0"); r.Err == nil {
		if err := l.areas.check(); err != nil {
			r.Fail(err)
		}
	}
	return l
}

// write ends a save. It writes nothing if the borders have never moved.
func (l *layouts) write(w *codec.Writer) {
	for i := range l.known {
		l.known[i].write(w)
	}
}

func readLayouts(r *codec.Reader, cells int) (l layouts) {
	for len(r.Data) > 0 {
		l.learn(readRelayout(r, cells))
	}
	return l
}
