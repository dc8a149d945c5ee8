package cells

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/zones"
)

// capturesKept is how many saves may be under way, or be given up.
const capturesKept = 256

// capture is how far into the log a tick's save goes.
type capture struct{ tick, cursor uint64 }

// Section returns the cell's place in the log and its unfinished handovers, to
// save and load with the index and the components' stores. Start a save between
// Send and Receive, and call [Cell.Saved] when it is stored. Load before the
// first Receive. At other times both fail with [ErrOrder].
func (c *Cell) Section(name string) zones.Section {
	return zones.Section{Name: name, Resource: &c.resource, Save: c.save, Load: c.load}
}

// Saved declares that the save made after a tick is stored safely, and that the
// cell will never be started from an earlier one. The log then forgets the
// handovers that both partners have saved past; until then it grows. Saved
// fails with [ErrOrder] unless that is one of the last 256 ticks to be saved.
func (c *Cell) Saved(tick uint64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fatal != nil {
		return c.fatal
	}
	i := slices.IndexFunc(c.captures, func(s capture) bool { return s.tick == tick })
	if i < 0 {
		return fmt.Errorf("%w: the cell's section was not saved after tick %d", ErrOrder, tick)
	}
	c.declared = max(c.declared, c.captures[i].cursor)
	signal(c.peers[c.config.Cell].work)
	return nil
}

func (c *Cell) save() ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fatal != nil && !errors.Is(c.fatal, ErrClosed) {
		return nil, c.fatal // lest it replace the good save
	}
	if c.inTick || c.started && !c.replayed { // the log may yet refuse what was loaded
		return nil, fmt.Errorf("%w: save between Send and Receive", ErrOrder)
	}
	// Of two saves of one tick, either may be the one that is kept.
	if n := len(c.captures); n == 0 || c.captures[n-1].tick != c.tick {
		c.captures = append(c.captures[max(0, n+1-capturesKept):], capture{c.tick, c.cursor})
	}
	b := codec.NewWriter(envelope(c.world, 0)).Int(c.config.Cell).Uint(c.tick).Uint(c.cursor).Data
	b = appendHandovers(codec.NewWriter(b).Uint(uint64(c.sum)).Data, c.held)
	for i := range c.peers {
		a := &c.peers[i].account
		for _, n := range []uint64{a.in.epoch, a.in.serial, a.out.epoch, a.out.serial, a.sent} {
			b = codec.NewWriter(b).Uint(n).Data
		}
		b = appendHandovers(b, a.outbox)
	}
	return seal(b), nil
}

func appendHandovers(b []byte, list []*handover) []byte {
	b = codec.NewWriter(b).Int(len(list)).Data
	for _, h := range list {
		b = h.append(codec.NewWriter(b).Int(h.from).Int(h.to).Data)
	}
	return b
}

func (c *Cell) readHandovers(r *codec.Reader) (list []*handover) {
	for n := r.Len(5); n > 0 && r.Err == nil; n-- {
		list = append(list, readHandover(r, r.Int(len(c.peers)-1), r.Int(len(c.peers)-1)))
	}
	return list
}

func (c *Cell) load(data []byte) (install func(), err error) {
	r := unseal(c.world, slices.Clone(data))
	if errors.Is(r.Err, errOtherWorld) {
		return nil, fmt.Errorf("%w: load: %w", ErrConfig, r.Err)
	}
	if cell := r.Int(maxCells); r.Err == nil && cell != c.config.Cell {
		return nil, fmt.Errorf("%w: cell %d cannot load the save of cell %d", ErrConfig, c.config.Cell, cell)
	}
	l := ledger{tick: r.Upto(maxTick), cursor: r.Uint(), sum: uint32(r.Upto(math.MaxUint32)), held: c.readHandovers(&r)}
	for _, h := range l.held {
		if l.floor = max(l.floor, h.tick); h.from == c.config.Cell {
			l.floor = max(l.floor, h.tick+1)
		}
	}
	accounts := make([]account, len(c.peers))
	for i := range accounts {
		accounts[i] = account{route{r.Uint(), r.Uint()}, route{r.Uint(), r.Uint()}, r.Uint(), c.readHandovers(&r)}
	}
	if err := r.End(); err != nil {
		return nil, fmt.Errorf("cells: load: %w: %w", unreadable(data), err)
	}
	late := fmt.Errorf("%w: load before the first Receive", ErrOrder)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.started {
		return nil, late
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.started {
			c.fail(late)
			return
		}
		c.ledger = l
		for i, a := range accounts {
			c.peers[i].account = a
		}
	}, nil
}

// unreadable returns the index's own error for a section that did not decode.
func unreadable(data []byte) error {
	if len(data) > 0 && data[0] > version {
		return zones.ErrVersion
	}
	return zones.ErrCorrupt
}
