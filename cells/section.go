package cells

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/zones"
)

// savePointsKept is how many saves may be under way, or be given up.
const savePointsKept = 256

// savePoint is how far into the log a tick's save goes.
type savePoint struct{ tick, cursor uint64 }

// Section returns the cell's place in the log and its unfinished handovers, to
// save and load with the index and the components' stores. Start a save between
// Send and Receive, and call [Cell.Saved] when it is stored. Load before the
// first Receive. At other times both fail with [ErrOrder].
func (c *Cell) Section(name string) zones.Section {
	return zones.Section{Name: name, Resource: &c.resource, Save: c.ledger.save, Load: c.ledger.load}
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
	i := slices.IndexFunc(c.ledger.savePoints, func(s savePoint) bool { return s.tick == tick })
	if i < 0 {
		return fmt.Errorf("%w: the cell's section was not saved after tick %d", ErrOrder, tick)
	}
	c.ledger.declared = max(c.ledger.declared, c.ledger.savePoints[i].cursor)
	signal(c.ledger.accounts[c.config.Cell].work)
	return nil
}

func (l *ledger) save() ([]byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fatal != nil && !errors.Is(l.fatal, ErrClosed) {
		return nil, l.fatal // lest it replace the good save
	}
	if l.inTick || l.started && !l.replayed { // the log may yet refuse what was loaded
		return nil, fmt.Errorf("%w: save between Send and Receive", ErrOrder)
	}
	// Of two saves of one tick, either may be the one that is kept.
	if n := len(l.savePoints); n == 0 || l.savePoints[n-1].tick != l.tick {
		l.savePoints = append(l.savePoints[max(0, n+1-savePointsKept):], savePoint{l.tick, l.cursor})
	}
	w := codec.NewWriter(envelope(l.world, 0)).Int(l.config.Cell).Uint(l.tick).Uint(l.cursor)
	writeHandovers(w.Uint(uint64(l.sum)), l.unapplied)
	for _, a := range l.accounts {
		writeHandovers(w.Uint(a.in.epoch).Uint(a.in.serial).Uint(a.out.epoch).Uint(a.out.serial).Uint(a.lastSerial), a.outbox)
	}
	l.departures.write(w, len(l.layouts.known) == 0)
	l.layouts.write(w)
	return seal(w.Data), nil
}

func writeHandovers(w *codec.Writer, list []*handover) {
	w.Int(len(list))
	for _, h := range list {
		h.write(w.Int(h.from).Int(h.to))
	}
}

func (l *ledger) readHandovers(r *codec.Reader) (list []*handover) {
	for n := r.Len(5); n > 0 && r.Err == nil; n-- {
		list = append(list, readHandover(r, r.Int(len(l.accounts)-1), r.Int(len(l.accounts)-1)))
	}
	return list
}

func (l *ledger) load(data []byte) (install func(), err error) {
	r := unseal(l.world, slices.Clone(data))
	if errors.Is(r.Err, errOtherWorld) {
		return nil, fmt.Errorf("%w: load: %w", ErrConfig, r.Err)
	}
	if cell := r.Int(maxCells); r.Err == nil && cell != l.config.Cell {
		return nil, fmt.Errorf("%w: cell %d cannot load the save of cell %d", ErrConfig, l.config.Cell, cell)
	}
	saved := ledger{tick: r.Upto(maxTick), cursor: r.Uint(), sum: uint32(r.Upto(math.MaxUint32)), unapplied: l.readHandovers(&r)}
	for range l.accounts {
		saved.accounts = append(saved.accounts, account{in: route{r.Uint(), r.Uint()}, out: route{r.Uint(), r.Uint()}, lastSerial: r.Uint(), outbox: l.readHandovers(&r)})
	}
	saved.departures = readDepartures(&r, l.config.Cell, len(l.accounts))
	saved.layouts = readLayouts(&r, len(l.accounts))
	if err := r.End(); err != nil {
		return nil, fmt.Errorf("cells: load: %w: %w", unreadable(data), err)
	}
	late := fmt.Errorf("%w: load before the first Receive", ErrOrder)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.started {
		return nil, late
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.started {
			l.fail(late)
			return
		}
		l.tick, l.cursor, l.sum, l.unapplied = saved.tick, saved.cursor, saved.sum, saved.unapplied
		l.layouts = saved.layouts
		l.departures, l.minTick, l.savePoints, l.declared = saved.departures, 0, nil, 0
		for _, h := range l.unapplied {
			if l.minTick = max(l.minTick, h.tick); h.from == l.config.Cell {
				l.minTick = max(l.minTick, h.tick+1)
			}
		}
		for i, a := range saved.accounts {
			a.work = l.accounts[i].work
			l.accounts[i] = a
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
