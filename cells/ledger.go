package cells

import (
	"fmt"
	"slices"
)

// The log decides who owns an entry. A handover counts if, and from where, it
// is first in the log, and both partners decide that by the same rules from the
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
//     it. A run that finds a note beyond its save refuses to start. A full log
//     takes no note until it has been trimmed, so a cell whose note fails tells
//     the others at once, but of all except the last record that its save has read.
//     That one stays, for rule 6.
//  6. Reading resumes at the last record read, which must be unchanged, or else
//     trimmed with a note to show for it. If not, the log has lost its end and
//     given the same places to other records, and the cell stops.
//  7. A removal travels as a handover, behind that of its entry on the same
//     route. One that rule 3 finds missing is sent again: see departures.go.
//  8. What goes with an entry (its volume, regions, pairs and observers) is in the
//     entry's record, and is dropped and taken in with it, so rules 1 to 4 cover it.
//  9. A layout counts from when its proposer's record to itself is in the log, and that
//     place is its rank. The proposer then writes it to each cell, again in a run that
//     reads it again, and a cell that has adopted it writes it to any that has not. In a
//     tick, the layout is the one of highest rank whose tick has come. No rule above
//     mentions a layout, so cells that disagree for a while still agree on every owner.
//     They hand each other nothing meanwhile, or entries would go back and forth.
type ledger struct {
	*shared
	tick       uint64      // the last that began
	cursor     uint64      // the last record read
	sum        uint32      // its checksum
	unapplied  []*handover // yet to be applied to the index, in order
	departures departures
	layouts    layouts
	accounts   []account // by cell; its own is for the records that it writes to itself

	// These are not saved.
	epoch      uint64        // of this run; 0 until it is known
	minTick    uint64        // a tick that the log shows some cell to have reached
	loaded     uint64        // the cursor that this run started from
	declared   uint64        // the cursor of the last save that the user declared with Saved
	trimmable  uint64        // how far this cell lets the log be trimmed: see rule 5
	trimWork   chan struct{} // wakes the goroutine that trims
	savePoints []savePoint
	started    bool
	replayed   bool // the log has been read up to this run's markers
	inTick     bool
	resuming   bool // the record at the cursor is to come again
	unproven   bool // it did not, at the start of the run, and nor has its note
}

// account is the two routes between this cell and another.
type account struct {
	in, out    route
	lastSerial uint64      // given out
	outbox     []*handover // not yet read back from the log

	// These are not saved.
	work     chan struct{} // wakes the goroutine that writes to the other cell
	open     bool          // this run's marker has been read back
	logLate  bool          // its handovers missed a deadline, and none has come since
	lastSeq  uint64        // of the last record to it that has been read back
	appended uint64        // the last serial that this run has written
	layouts  []relayout    // to write to it
	told     uint64        // the rank of the last of those
	savedSeq uint64        // how far it lets the log be trimmed
}

// route is the last record that counted, in one direction.
type route struct{ epoch, serial uint64 }

// read takes in the next record of the log.
func (l *ledger) read(rec Record) {
	e, err := decodeRecord(l.world, l.config.Cell, len(l.accounts), rec)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.resuming && rec.Seq >= l.cursor {
		l.resume(rec)
	}
	if rec.Seq <= l.cursor || l.fatal != nil {
		return
	}
	l.cursor, l.sum = rec.Seq, checksum(rec)
	switch {
	case err != nil:
		l.fault(badMessage(rec.From, fmt.Errorf("record %d: %w", rec.Seq, err)))
	case rec.From == l.config.Cell:
		l.readOwn(&l.accounts[rec.To], rec.Seq, e)
	default:
		a := &l.accounts[rec.From]
		if e.kind == kindLayout {
			l.layouts.learn(e.layout)
		}
		if l.counts(&a.in, e) && e.kind == kindHandover {
			l.unapplied, l.minTick, a.logLate = append(l.unapplied, e.handover), max(l.minTick, e.handover.tick), false
		}
	}
	signal(l.wake)
}

// resume applies rule 6 to the first record of a reading. Once a run has read a
// record, its cursor is past all that it has let the log forget.
func (l *ledger) resume(rec Record) {
	l.resuming = false
	switch {
	case rec.Seq > l.cursor && l.cursor == l.loaded:
		l.unproven = true
	case rec.Seq > l.cursor || checksum(rec) != l.sum:
		l.fail(lostRecord(l.cursor))
	}
}

func lostRecord(seq uint64) error {
	return fmt.Errorf("%w: the log has lost record %d", ErrStale, seq)
}

// counts applies rules 2 and 4 to the next record on a route.
func (l *ledger) counts(r *route, e recordBody) bool {
	if e.epoch < r.epoch {
		return false
	}
	r.epoch = e.epoch
	if h := e.handover; h != nil {
		if h.serial <= r.serial {
			return false
		}
		if h.serial > r.serial+1 {
			l.fault(badMessage(h.from, fmt.Errorf("the log lacks its handovers %d to %d for cell %d", r.serial+1, h.serial-1, h.to)))
		}
		r.serial = h.serial
	}
	return true
}

func (l *ledger) readOwn(a *account, seq uint64, e recordBody) {
	a.lastSeq = seq
	if e.epoch > l.epoch {
		l.fail(ErrReplaced)
		return
	}
	if e.epoch > a.out.epoch {
		l.takeBack(a)
	}
	if !l.counts(&a.out, e) {
		return
	}
	switch h := e.handover; {
	case e.kind == kindMarker && e.epoch == l.epoch && !a.open:
		if a.open = true; slices.ContainsFunc(l.accounts, func(a account) bool { return !a.open }) {
			break
		}
		if l.replayed = !l.unproven; l.unproven {
			l.fail(lostRecord(l.loaded))
		}
		signal(l.trimWork)
		for i := range l.accounts {
			signal(l.accounts[i].work)
		}
	case e.kind == kindLayout && e.layout.rank == 0:
		l.readProposal(seq, e)
	case e.kind == kindNote && e.epoch < l.epoch && e.saved > l.loaded:
		l.fail(fmt.Errorf("%w: it goes up to record %d, and a later one up to %d", ErrStale, l.loaded, e.saved))
	case e.kind == kindNote:
		l.unproven = l.unproven && e.saved != l.loaded
		l.allowTrim(e.saved)
	case h != nil && h.serial > a.lastSerial:
		a.lastSerial, l.unapplied, l.minTick = h.serial, append(l.unapplied, h), max(l.minTick, h.tick+1)
		fallthrough
	case h != nil:
		a.outbox = slices.DeleteFunc(a.outbox, func(o *handover) bool { return o.serial <= h.serial })
	}
}

// takeBack undoes the loaded handovers that the log lacks, as rule 3 says.
func (l *ledger) takeBack(a *account) {
	for _, h := range a.outbox {
		if h.removes() {
			l.departures.resend(h)
			continue
		}
		back := *h
		back.from, back.to = h.to, h.from
		l.unapplied = append(l.unapplied, &back)
	}
	a.outbox, a.lastSerial = nil, a.out.serial
}

// enqueue numbers the handovers of a Send, and gives them to their routes.
func (l *ledger) enqueue(list []*handover) {
	var leaving []*handover
	for _, h := range list {
		a := &l.accounts[h.to]
		a.lastSerial++
		h.serial, a.outbox = a.lastSerial, append(a.outbox, h)
		signal(a.work)
		if !h.removes() {
			leaving = append(leaving, h)
			l.departures.addLeaving(h)
		}
	}
	// They go first, as they left before anything that has been read meanwhile,
	// which may bring a new entry with the same ID.
	l.unapplied = slices.Insert(l.unapplied, 0, leaving...)
}

// nextRecord returns the next record to write to a cell, if there is one.
func (l *ledger) nextRecord(to int) (_ recordBody, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := &l.accounts[to]
	if !l.replayed || l.fatal != nil {
		return recordBody{}, false
	}
	if to == l.config.Cell && l.declared > a.appended {
		a.appended = l.declared
		return recordBody{kind: kindNote, epoch: l.epoch, saved: l.declared}, true
	}
	if len(a.layouts) > 0 {
		next := a.layouts[0]
		a.layouts = a.layouts[1:]
		return recordBody{kind: kindLayout, epoch: l.epoch, layout: next}, true
	}
	for _, h := range a.outbox {
		if h.serial > a.appended {
			a.appended = h.serial
			return recordBody{kind: kindHandover, epoch: l.epoch, handover: h}, true
		}
	}
	return recordBody{}, false
}

// allowTrim gives up this cell's need for the records up to seq. The caller holds mu.
func (l *ledger) allowTrim(seq uint64) {
	l.trimmable = max(l.trimmable, seq)
	l.accounts[l.config.Cell].savedSeq = l.trimmable
	signal(l.trimWork)
}

// trimPoint returns how far to trim the route to a cell, given how far it has been.
func (l *ledger) trimPoint(to int, trimmed uint64) uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if a := &l.accounts[to]; l.replayed && l.fatal == nil && trimmed < a.lastSeq {
		return min(l.trimmable, a.savedSeq)
	}
	return trimmed
}

// pending counts the entries of the handovers that are unapplied or not yet in the log.
func (l *ledger) pending() (n int) {
	for _, h := range l.unapplied {
		n += len(h.entries)
	}
	for i := range l.accounts {
		for _, h := range l.accounts[i].outbox {
			if !slices.Contains(l.unapplied, h) {
				n += len(h.entries)
			}
		}
	}
	return n
}
