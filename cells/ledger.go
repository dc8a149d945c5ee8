package cells

import (
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/zones"
)

// The log decides who owns an entry. A handover counts if, and from where, it
// is first in the log, and both partners judge that by the same rules from the
// same records, so they cannot disagree.
//
//  1. A run of a cell appends a claim, whose place in the log is its epoch, and
//     so above that of every earlier run.
//  2. It appends a marker with that epoch to each cell. A record with an epoch
//     below that of one before it, on the same route, is void. That fences off
//     what a dead run still has in flight.
//  3. It reads the log from its save up to its markers. Its own handovers that
//     the save does not know of take those entries away again; others' bring
//     theirs. Those that the save holds and the log lacks at the next marker can
//     no longer count, so it takes their entries back. That may be the marker of
//     a run in between, which need not have started from this save.
//  4. Handovers on a route have serial numbers that go on from run to run, and
//     are appended in order. One that is not above the last is a repeat.
//  5. A cell notes to itself how far its save goes, and tells the others once it
//     has read the note back. A record is trimmed when both ends have saved past
//     it. A run that finds a note beyond its save refuses to start.
//  6. Reading resumes at the last record read, which must be unchanged, or else
//     trimmed with a note to show for it. If not, the log has lost its end and
//     given the same places to other records, and the cell stops.
type ledger struct {
	tick   uint64      // the last that began
	cursor uint64      // the last record read
	sum    uint32      // its checksum
	held   []*handover // yet to be applied to the index, in order

	// These are not saved.
	floor    uint64 // a tick that the log shows some cell to have reached
	loaded   uint64 // the cursor that this run started from
	declared uint64 // the cursor of the last save that the user vouched for
	noted    uint64 // the same, as read back from the log
	captures []capture
	resuming bool // the record at the cursor is to come again
	unproven bool // it did not, at the start of the run, and nor has its note
}

// account is the two routes between this cell and another.
type account struct {
	in, out route
	sent    uint64      // the last serial given out
	outbox  []*handover // not yet read back from the log
}

// route is the last record that counted, in one direction.
type route struct{ epoch, serial uint64 }

// The kinds of record.
const (
	kindClaim = iota
	kindMarker
	kindNote
	kindHandover
)

// handover is some entries that go from one cell to another. It never changes.
type handover struct {
	from, to     int
	serial, tick uint64
	entries      []traveller
	data         []byte // the entries, encoded
}

type traveller struct {
	zones.Entry
	components []byte
}

func (t *traveller) append(b []byte) []byte {
	return codec.NewWriter(b).Hit(t.Hit).Box(t.Box).Uint(t.Categories).Bool(t.Disabled).Bytes(t.components).Data
}

func (h *handover) append(b []byte) []byte {
	return codec.NewWriter(b).Uint(h.serial).Uint(h.tick).Bytes(h.data).Data
}

func readHandover(r *codec.Reader, from, to int) *handover {
	h := &handover{from: from, to: to, serial: r.Uint(), tick: r.Upto(maxTick), data: r.Bytes()}
	r.Require(from != to, "a cell hands over to itself")
	list := codec.NewReader(h.data)
	for len(list.Data) > 0 {
		e := zones.Entry{Hit: list.Hit(), Box: list.Box(), Categories: list.Uint(), Disabled: list.Bool()}
		h.entries = append(h.entries, traveller{e, list.Bytes()})
	}
	if list.Err != nil {
		r.Fail(list.Err)
	}
	return h
}

// logged is a decoded record.
type logged struct {
	kind     int
	epoch    uint64
	saved    uint64    // of a note
	handover *handover // of that kind
}

func (e logged) encode(world uint32) []byte {
	b := codec.NewWriter(envelope(world, 0)).Int(e.kind).Uint(e.epoch).Data
	switch e.kind {
	case kindNote:
		b = codec.NewWriter(b).Uint(e.saved).Data
	case kindHandover:
		b = e.handover.append(b)
	}
	return seal(b)
}

func (c *Cell) decodeRecord(rec Record) (logged, error) {
	r, n := unseal(c.world, rec.Data), len(c.peers)
	r.Require(min(rec.From, rec.To) >= 0 && max(rec.From, rec.To) < n && (rec.From == c.config.Cell || rec.To == c.config.Cell), "it is misaddressed")
	e := logged{kind: r.Int(kindHandover), epoch: r.Upto(rec.Seq)}
	switch e.kind {
	case kindNote:
		e.saved = r.Upto(rec.Seq)
		r.Require(rec.From == rec.To, "a note is to another cell")
	case kindHandover:
		e.handover = readHandover(&r, rec.From, rec.To)
	}
	return e, r.End()
}

// ingest takes in the next record of the log.
func (c *Cell) ingest(rec Record) {
	e, err := c.decodeRecord(rec)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.resuming && rec.Seq >= c.cursor {
		c.resume(rec)
	}
	if rec.Seq <= c.cursor || c.fatal != nil {
		return
	}
	c.cursor, c.sum = rec.Seq, checksum(rec)
	switch {
	case err != nil:
		c.fault(badMessage(rec.From, fmt.Errorf("record %d: %w", rec.Seq, err)))
	case rec.From == c.config.Cell:
		c.ingestOwn(&c.peers[rec.To], rec.Seq, e)
	default:
		p := &c.peers[rec.From]
		if c.counts(&p.in, e) && e.kind == kindHandover {
			c.held, c.floor, p.logLate = append(c.held, e.handover), max(c.floor, e.handover.tick), false
		}
	}
	signal(c.wake)
}

func checksum(rec Record) uint32 {
	return crc32.Update(uint32(rec.From*maxCells+rec.To), crc32.IEEETable, rec.Data)
}

// resume applies rule 6 to the first record of a reading. Once a run has read a
// record, its cursor is past all that it has let the log forget.
func (c *Cell) resume(rec Record) {
	c.resuming = false
	switch {
	case rec.Seq > c.cursor && c.cursor == c.loaded:
		c.unproven = true
	case rec.Seq > c.cursor || checksum(rec) != c.sum:
		c.fail(lostRecord(c.cursor))
	}
}

func lostRecord(seq uint64) error {
	return fmt.Errorf("%w: the log has lost record %d", ErrStale, seq)
}

// counts applies rules 2 and 4 to the next record on a route.
func (c *Cell) counts(r *route, e logged) bool {
	if e.epoch < r.epoch {
		return false
	}
	r.epoch = e.epoch
	if h := e.handover; h != nil {
		if h.serial <= r.serial {
			return false
		}
		if h.serial > r.serial+1 {
			c.fault(badMessage(h.from, fmt.Errorf("the log lacks its handovers %d to %d for cell %d", r.serial+1, h.serial-1, h.to)))
		}
		r.serial = h.serial
	}
	return true
}

func (c *Cell) ingestOwn(p *peer, seq uint64, e logged) {
	p.lastSeq = seq
	if e.epoch > c.epoch {
		c.fail(ErrReplaced)
	}
	if c.fatal != nil {
		return
	}
	if e.epoch > p.out.epoch {
		c.takeBack(p)
	}
	if !c.counts(&p.out, e) {
		return
	}
	switch h := e.handover; {
	case e.kind == kindMarker && e.epoch == c.epoch && !p.open:
		if p.open = true; slices.ContainsFunc(c.peers, func(p peer) bool { return !p.open }) {
			break
		}
		if c.replayed = !c.unproven; c.unproven {
			c.fail(lostRecord(c.loaded))
		}
		c.stirAll()
	case e.kind == kindNote && e.epoch < c.epoch && e.saved > c.loaded:
		c.fail(fmt.Errorf("%w: it goes up to record %d, and a later one up to %d", ErrStale, c.loaded, e.saved))
	case e.kind == kindNote:
		c.noted, c.unproven = max(c.noted, e.saved), c.unproven && e.saved != c.loaded
		c.stirAll()
	case h != nil && h.serial > p.sent:
		p.sent, c.held, c.floor = h.serial, append(c.held, h), max(c.floor, h.tick+1)
		fallthrough
	case h != nil:
		p.outbox = slices.DeleteFunc(p.outbox, func(o *handover) bool { return o.serial <= h.serial })
	}
}

// takeBack undoes the loaded handovers that the log lacks, as rule 3 says.
func (c *Cell) takeBack(p *peer) {
	for _, h := range p.outbox {
		back := *h
		back.from, back.to = h.to, h.from
		c.held = append(c.held, &back)
	}
	p.outbox, p.sent = nil, p.out.serial
}

func (c *Cell) stirAll() {
	for i := range c.peers {
		signal(c.peers[i].work)
	}
}
