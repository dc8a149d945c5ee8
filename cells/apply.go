package cells

import (
	"errors"
	"fmt"
	"slices"

	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/remote"
	"github.com/vicinity/vicinity/zones"
)

// reportsRead is how many ticks' reports an index keeps.
const reportsRead = 64

// applier applies the ledger's handovers to the index and the stores. Receive
// and Send own it.
type applier struct {
	*shared
	ledger *ledger
	halo   *halo
	moves  moves // for the halo's carriers

	// Of the last Receive.
	applied []*handover
	changes []Handover
	before  zones.Snapshot     // the index as it found it, while it runs
	staged  bool               // writes were waiting for a fence
	removed map[zones.Hit]bool // by other cells' removals

	// probed is the entries that the fence may find gone: see leave. The report
	// of the tick fenced had this many rejections before that.
	probed     map[zones.Hit]bool
	fenced     uint64
	rejections int
}

// applyDue applies the handovers of ticks before this one. They stay in the
// ledger until all are applied: after a failure, doing them again is harmless.
func (a *applier) applyDue(tick uint64) error {
	a.locked(func() { a.applied = append(a.applied[:0], a.ledger.unapplied...) })
	a.applied = slices.DeleteFunc(a.applied, func(h *handover) bool { return h.tick >= tick })
	if a.changes, a.moves = a.changes[:0], (moves{}); len(a.applied) == 0 {
		return nil
	}
	a.before, a.staged, a.removed = a.index.Snapshot(), a.index.Stats().Staged > 0, map[zones.Hit]bool{}
	defer a.before.Release()
	for _, h := range a.applied {
		if err := a.apply(h); err != nil {
			a.applied, a.changes = a.applied[:0], a.changes[:0]
			return err
		}
	}
	return nil
}

// transfer gives the carriers the handovers that have been applied.
func (a *applier) transfer(tick uint64) {
	if a.halo != nil && len(a.changes) > 0 {
		a.halo.carriers.transfer(tick, a.config.Shapes, &a.moves, func(err error) { a.report(fmt.Errorf("%w: %w", ErrMessage, err)) })
	}
}

// retire drops the applied handovers from the ledger, and counts them. The caller holds mu.
func (a *applier) retire() {
	rest := a.applied
	a.ledger.unapplied = slices.DeleteFunc(a.ledger.unapplied, func(h *handover) bool {
		done := len(rest) > 0 && h == rest[0]
		if done {
			rest = rest[1:]
		}
		return done
	})
	for _, h := range a.changes {
		if h.To == a.config.Cell {
			a.stats.Arrived++
		} else {
			a.stats.Left++
		}
	}
}

func (a *applier) apply(h *handover) (err error) {
	if h.removes() && h.from == a.config.Cell {
		a.locked(func() { a.ledger.departures.sent(h) })
		return nil
	}
	layers := a.index.Layers()
	for _, e := range h.entries {
		switch {
		case int(e.Layer) >= len(layers):
			return fmt.Errorf("%w: the log hands over entry %d in layer %d, which the index lacks", ErrConfig, e.ID, e.Layer)
		case e.removal:
			err = a.remove(layers[e.Layer], e.Hit, h)
		case h.from == a.config.Cell:
			err = a.leave(layers[e.Layer], e.Entry, h)
		default:
			err = a.arrive(layers[e.Layer], e, h)
		}
		if err != nil {
			return fmt.Errorf("cells: hand over entry %d: %w", e.ID, err)
		}
	}
	return nil
}

func (a *applier) arrive(l *zones.Layer, e handedEntry, h *handover) error {
	var admitted bool
	if a.locked(func() { admitted = a.ledger.departures.admit(e.Hit, h) }); !admitted {
		return nil
	}
	setState := l.Enable
	if e.Disabled {
		setState = l.Disable
	}
	if err := l.Put(e.ID, e.Box, e.Categories); err != nil {
		return err
	}
	if err := setState(e.ID); err != nil {
		return err
	}
	if err := a.views.Unpack(e.Hit, e.components); err != nil {
		a.report(badMessage(h.from, err))
	}
	if a.halo != nil {
		a.halo.forget(e.Hit)
		if err := a.halo.carriers.arrive(e, &a.moves); err != nil {
			a.report(badMessage(h.from, err))
		}
	}
	delete(a.removed, e.Hit)
	a.changes = append(a.changes, Handover{e.Entry, h.from, h.to})
	return nil
}

// leave takes an entry out, and finds whether its owner has removed it already.
//
// A staged removal cannot be seen before its fence. So an Enable and a Remove
// are staged behind it, which the fence rejects if the entry has gone. It takes
// both, because the user's own Remove of an entry that has left is rejected too.
// With a halo the entry stays, as a copy, and an Update takes the place of the Remove.
func (a *applier) leave(l *zones.Layer, e zones.Entry, h *handover) (err error) {
	var d departure
	a.locked(func() { d = a.ledger.departures.of(e.Hit, h) })
	// A volume's removal is not even staged before the fence, so its set is asked.
	volumes := remote.VolumesOf(cut.Of(a.index), e.Layer)
	killed := d.leaving && volumes != nil && volumes.Removing(e.ID)
	_, absent := a.before.Get(e.Hit)
	probes, stays := d.leaving && a.staged && l.Options().Mode == zones.SingleVersion, a.halo != nil && d.leaving && absent == nil && !killed
	if a.halo != nil {
		a.moves.leave(e.Hit)
		if stays {
			err = a.halo.keepAsCopy(e, h.to)
		} else {
			err = a.halo.setVolume(e.Hit, 0, nil)
		}
		if err != nil {
			return err
		}
	}
	switch {
	case probes:
		err = a.probe(l, e, stays)
	case stays:
		err = l.Update(e.ID, e.Box, e.Categories|Copy)
	default:
		killed, err = killed || d.leaving && errors.Is(absent, zones.ErrNotFound), l.TryRemove(e.ID)
	}
	if err != nil {
		return err
	}
	d.leaving = false
	a.locked(func() {
		// In a replay, another cell's removal may come before the handover that it follows.
		if a.ledger.departures.set(e.Hit, d); killed || a.removed[e.Hit] {
			a.ledger.departures.follow(e.Hit, killed)
		}
	})
	a.views.Forget(e.Hit)
	a.changes = append(a.changes, Handover{e, h.from, h.to})
	return nil
}

func (a *applier) probe(l *zones.Layer, e zones.Entry, stays bool) error {
	if a.probed == nil {
		report, _ := a.index.Report(a.before.Tick())
		a.probed, a.fenced, a.rejections = map[zones.Hit]bool{}, a.before.Tick(), len(report.Rejected)
	}
	if err := l.Enable(e.ID); err != nil {
		return err
	}
	if a.probed[e.Hit] = true; stays {
		return l.Update(e.ID, e.Box, e.Categories|Copy) // the halo disables it again, if need be
	}
	return l.Remove(e.ID)
}

// readProbes sends removals after the probed entries that the fences, up to that
// of a tick, found gone.
func (a *applier) readProbes(through uint64) {
	if a.probed == nil {
		return
	}
	report, _ := a.index.Report(a.fenced)
	rejected := report.Rejected[min(a.rejections, len(report.Rejected)):]
	for tick := max(a.fenced+1, through-min(through, reportsRead)); tick <= through; tick++ {
		report, _ = a.index.Report(tick)
		rejected = append(rejected, report.Rejected...)
	}
	lastOp := map[zones.Hit]string{}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, r := range rejected {
		if a.probed[r.Hit] && lastOp[r.Hit] == "enable" && (r.Op == "remove" || r.Op == "update" && a.halo != nil) {
			a.ledger.departures.follow(r.Hit, true)
		}
		lastOp[r.Hit] = r.Op
	}
	a.probed = nil
}

// remove applies another cell's removal, or passes it on if the entry has left.
func (a *applier) remove(l *zones.Layer, hit zones.Hit, h *handover) error {
	var left bool
	if a.locked(func() { left = a.ledger.departures.follow(hit, false) }); left {
		return nil
	}
	if err := l.TryRemove(hit.ID); err != nil {
		return err
	}
	if a.halo != nil {
		a.moves.remove(hit)
		if err := a.halo.setVolume(hit, 0, nil); err != nil {
			return err
		}
	}
	a.views.Forget(hit)
	a.removed[hit] = true
	e, err := a.before.Get(hit)
	if err != nil { // it has only just arrived, or this cell has removed it too
		i := slices.IndexFunc(a.changes, func(c Handover) bool { return c.Hit == hit })
		if i < 0 {
			return nil
		}
		e = a.changes[i].Entry
	}
	a.changes = append(a.changes, Handover{e, h.to, h.from})
	return nil
}
