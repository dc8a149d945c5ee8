package cells

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/remote"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// The errors of this package, for use with [errors.Is].
var (
	// ErrConfig refuses the arguments of [New], or a save from another cell or world.
	ErrConfig = errors.New("cells: bad configuration")
	// ErrOrder refuses a call at the wrong point of a tick.
	ErrOrder = errors.New("cells: out of order")
	// ErrClosed refuses the use of a closed cell.
	ErrClosed = errors.New("cells: cell is closed")
	// ErrTransport wraps a failure of the transport. The cell keeps trying.
	ErrTransport = errors.New("cells: transport failed")
	// ErrMessage reports a message, question or record that was ignored: it is
	// malformed, or of another version or world, or names an unknown rule.
	ErrMessage = errors.New("cells: bad message")
	// ErrStale ends a cell whose save does not fit the log: it has declared a later
	// save, or the log has been lost. Going on could lose or duplicate entries.
	ErrStale = errors.New("cells: the save does not fit the log")
	// ErrReplaced ends a cell that has been started again elsewhere.
	ErrReplaced = errors.New("cells: cell has been started elsewhere")
)

// Config describes a cell. Layout must be the same in all of a world's, and stays
// the one that the world began with when [Cell.Relayout] has moved the borders.
type Config struct {
	// Cell is this cell's number in Layout.
	Cell   int
	Layout Layout
	// Reach is how far past this cell's area its entries are expected to extend: half
	// their size, plus a tick's move. It must be above 0; with +Inf the cell is
	// asked every question. An entry that goes farther is still found, but a result
	// that would have had it in the first two ticks may be marked partial instead.
	Reach     float64
	Transport Transport

	// Halo, if above 0, gives the index copies of the other cells' entries that are within
	// this distance of its own: see [Copy] and [Cell.Fence]. Every cell of the world needs one.
	Halo float64
	// ExitMargin is how far past a border an entry's centre must be before it is handed
	// over, so that one on the border does not go back and forth.
	ExitMargin float64
	// Regions and Pairs, which need a halo, list those whose state goes with an entry that
	// is handed over. Every cell lists its own in the same order.
	Regions []*trigger.Regions
	Pairs   []*trigger.Pairs

	// Deadline is how long a tick waits for the other cells; 0 means a second.
	// One that misses it is not waited for until it is heard from again.
	Deadline time.Duration
	// Startup is how long the first tick waits for the log, and then for the
	// other cells to start; 0 means ten seconds.
	Startup time.Duration

	// Shapes decodes the custom shapes of other cells' observers and regions. It may be nil.
	Shapes *geom.Registry
	// OnError, if not nil, is told of faults that do not stop the cell, up to 16
	// at a time, on the goroutine that calls Receive and Send. They match
	// [ErrMessage] or [ErrTransport], or come from a rule, accessor or encoding.
	OnError func(error)
}

func (c *Config) check() error {
	switch err := c.Layout.check(); {
	case err != nil:
		return err
	case c.Cell < 0 || c.Cell >= len(c.Layout):
		return fmt.Errorf("the layout has no cell %d", c.Cell)
	case !(c.Reach > 0):
		return fmt.Errorf("the value of Reach is %v, and must be above 0", c.Reach)
	case !(c.Halo >= 0) || !(c.ExitMargin >= 0) || math.IsInf(c.ExitMargin, 1):
		return fmt.Errorf("a distance is out of range: Halo %v, ExitMargin %v", c.Halo, c.ExitMargin)
	case c.Halo == 0 && len(c.Regions)+len(c.Pairs) > 0:
		return errors.New("there is no Halo, which Regions and Pairs need")
	case c.Transport == nil:
		return errors.New("there is no Transport")
	case c.Deadline < 0 || c.Startup < 0:
		return fmt.Errorf("a time is negative: Deadline %v, Startup %v", c.Deadline, c.Startup)
	}
	return nil
}

// Cell is one index's part in a world. One goroutine at a time calls Receive and
// Send, in turn. The other methods are safe for concurrent use.
//
// Make one with [New]. An entry's layer and ID must be unique in the world, and
// every cell must add its layers in the same order.
type Cell struct {
	*shared
	ledger    *ledger
	messenger *messenger
	log       logClient
	lockstep  lockstep
	router    router
	border    border
	applier   applier
	halo      *halo // nil without one

	// resource orders saves among the jobs of Receive and Send.
	resource      deps.Resource
	viewsResource *deps.Resource
	closing       sync.Once

	// ghostMu lets Ghost, on any number of workers, read the results until Send begins.
	ghostMu     *xsync.RBMutex
	ghostsValid bool
}

// New makes index a cell of a world, and views, which must be over that index,
// see all of it. From then on their results come from Receive. Nothing is sent
// before the first Receive, so a save can be loaded in between.
func New(index *zones.Index, views *fov.Views, config Config) (*Cell, error) {
	config.Layout = slices.Clone(config.Layout)
	if err := config.check(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	carriers, err := newCarriers(index, &config)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	if index == nil || views == nil || !remote.Of(views).Join(cut.Of(index), config.Cell, len(config.Layout)) {
		return nil, fmt.Errorf("%w: the views must be over the index, and in no other cell", ErrConfig)
	}
	config.Deadline, config.Startup = cmp.Or(config.Deadline, time.Second), cmp.Or(config.Startup, 10*time.Second)
	config.Reach += config.ExitMargin
	n := len(config.Layout)
	s := &shared{config: config, world: fingerprint(config.Layout), index: index, views: remote.Of(views), wake: make(chan struct{}, 1)}
	s.layout, s.zone, s.loads = relayout{areas: config.Layout}, config.Layout[config.Cell], make([]Workload, n)
	s.ctx, s.cancel = context.WithCancel(context.Background())
	l := &ledger{shared: s, accounts: make([]account, n), trimWork: make(chan struct{}, 1)}
	m := &messenger{shared: s, ledger: l, peers: make([]peer, n), queue: make(chan outgoing, 4*n+16)}
	contacts := make([]contact, n)
	for i, area := range config.Layout {
		contacts[i].reach, l.accounts[i].work = grown(area, config.Reach), make(chan struct{}, 1)
	}
	c := &Cell{
		shared: s, ledger: l, messenger: m, log: logClient{s, l, m},
		lockstep: lockstep{shared: s, ledger: l, messenger: m, contacts: contacts},
		router:   router{shared: s, contacts: contacts},
		border:   border{shared: s, ledger: l, contacts: contacts, sides: outside(config.Layout[config.Cell])},
		applier:  applier{shared: s, ledger: l},
		resource: deps.Resource{Name: "cells.Cell"}, viewsResource: views.Resource(), ghostMu: xsync.NewRBMutex(),
	}
	if config.Halo > 0 {
		c.halo = newHalo(s, &c.lockstep)
		carriers.list = append(carriers.list, c.views.UseHalo(c.halo.missing))
		c.halo.carriers, c.lockstep.halo, c.border.halo, c.applier.halo = carriers, c.halo, c.halo, c.halo
	}
	if memory, ok := config.Transport.(*Memory); ok {
		c.lockstep.siblings = memory.add(s)
	}
	return c, nil
}

// Close ends the cell and its goroutines, and frees its views. To the other
// cells it is a crash, so save first. It leaves the index and the transport open.
func (c *Cell) Close() {
	c.closing.Do(func() {
		c.locked(func() { c.fatal = ErrClosed })
		c.cancel()
		c.running.Wait()
		c.setGhostsValid(false)
		if c.halo != nil {
			c.halo.close()
		}
		c.views.Leave()
	})
}

// Ghost returns another cell's entry that one of this cell's observers sees in
// this tick, with every component that any of them received. Ghosts exist from
// Receive to Send, and are never in the index or in a save.
func (c *Cell) Ghost(h zones.Hit) (fov.Seen, bool) {
	defer c.ghostMu.RUnlock(c.ghostMu.RLock())
	if !c.ghostsValid {
		return fov.Seen{}, false
	}
	return c.views.Ghost(h)
}

func (c *Cell) setGhostsValid(on bool) {
	c.ghostMu.Lock()
	defer c.ghostMu.Unlock()
	c.ghostsValid = on
}

// Stats is a cell's counters at one moment.
type Stats struct {
	Tick    uint64
	Silent  []int // the cells that are not being waited for
	Pending int   // entries that are leaving or arriving, or whose handover is not yet in the log

	Copies int // in the halo
	// LayoutTick is when the present layout took effect, or 0 for the first.
	LayoutTick uint64

	// Since New.
	Messages, Bytes   uint64 // sent, without the log
	HaloBytes         uint64 // the part of Bytes that is copies, as encoded
	Records, LogBytes uint64 // appended to the log
	Questions         uint64 // put to other cells, one for each observer and cell
	Partial           uint64 // results
	Left, Arrived     uint64 // entries, those of a replay included
	SkippedTicks      uint64 // to catch up
	BadMessages       uint64 // see [ErrMessage]
	TransportErrors   uint64
}

// Stats returns the counters. It does not wait for a tick.
func (c *Cell) Stats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.stats
	s.Tick, s.Pending, s.LayoutTick = c.ledger.tick, c.ledger.pending(), c.layout.tick
	for i, p := range c.messenger.peers {
		if p.silent {
			s.Silent = append(s.Silent, i)
		}
	}
	return s
}

// Handover is an entry's change of owner.
type Handover struct {
	zones.Entry // as it was at the last fence of the cell that it left
	From, To    int
}

// Handovers yields the entries that left or arrived at the last Receive, in
// order. After a restart one entry may do both, or come back from a cell that it
// never reached. One that its last owner removed as it crossed leaves for the
// cell that it came from, and arrives nowhere. Finish before the next Receive.
func (c *Cell) Handovers() iter.Seq[Handover] {
	return func(yield func(Handover) bool) { slices.Values(c.applier.changes)(yield) }
}

// maxFaults is how many faults wait for OnError.
const maxFaults = 16

// shared is what all the parts of a [Cell] use.
type shared struct {
	config Config
	world  uint32 // a checksum of what all cells must agree on
	index  *zones.Index
	views  remote.Views[fov.Seen]

	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	running sync.WaitGroup
	wake    chan struct{} // tells Receive to look again

	// Receive and Send own these. Receive changes layout under mu.
	layout relayout
	coming []relayout // agreed, for later ticks
	zone   geom.Box   // this cell's area, and what it has yet to give up of earlier ones

	// mu guards these, the ledger and the messenger's peers. It is never held
	// during the user's or the transport's code.
	mu      sync.Mutex
	fatal   error
	lastErr error // of the transport
	faults  []error
	limit   int // of a message's size
	stats   Stats
	loads   []Workload // by cell
}

func (s *shared) locked(fn func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fn()
}

// fault queues an error for OnError. The caller holds mu.
func (s *shared) fault(err error) {
	switch {
	case errors.Is(err, ErrMessage):
		s.stats.BadMessages++
	case errors.Is(err, ErrTransport):
		s.stats.TransportErrors++
		s.lastErr = err
	}
	if err != nil && len(s.faults) < maxFaults {
		s.faults = append(s.faults, err)
	}
}

// report is fault for a caller that does not hold mu.
func (s *shared) report(err error) {
	if err != nil {
		s.locked(func() { s.fault(err) })
	}
}

func (s *shared) flushFaults() {
	var faults []error
	s.locked(func() { faults, s.faults = s.faults, nil })
	if s.config.OnError != nil {
		for _, err := range faults {
			s.config.OnError(err)
		}
	}
}

// fail ends the cell. The caller holds mu.
func (s *shared) fail(err error) {
	s.fatal = cmp.Or(s.fatal, err)
	s.cancel()
}

func (s *shared) fencedTick() uint64 {
	snap := s.index.Snapshot()
	defer snap.Release()
	return snap.Tick()
}

func badMessage(from int, err error) error {
	return fmt.Errorf("%w from cell %d: %w", ErrMessage, from, err)
}

func signal(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
