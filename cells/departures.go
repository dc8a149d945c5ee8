package cells

import (
	"cmp"
	"maps"
	"slices"

	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/zones"
)

// departuresKept is for how many ticks, at least, a cell knows where an entry went.
const departuresKept = 256

// reuseAfter is how many ticks after an entry left, and was removed, another with
// its ID may leave. By then the removal has passed the first two cells on its way.
const reuseAfter = 3

// departures lets a removal follow an entry that was handed over before its
// owner's removal showed. The entry may have gone on since, so each cell on its
// way passes the removal to the next. The ledger's lock guards it.
type departures struct {
	byEntry map[zones.Hit]departure // the latest of each, until it arrives again
	due     []removal               // to go with the next Send
	swept   uint64                  // the tick at which old ones were last dropped
}

type departure struct {
	to      int
	tick    uint64
	leaving bool // the index has yet to give it up
	removed bool // a removal follows it,
	killed  bool // which began in this cell
}

type removal struct {
	zones.Hit
	to int
}

func (d *departures) set(h zones.Hit, to departure) {
	if d.byEntry == nil {
		d.byEntry = map[zones.Hit]departure{}
	}
	d.byEntry[h] = to
}

// addLeaving notes the entries of a handover that this run has just made.
func (d *departures) addLeaving(h *handover) {
	for _, e := range h.entries {
		d.set(e.Hit, departure{to: h.to, tick: h.tick, leaving: true})
	}
}

// of returns the departure of an entry in one of this cell's handovers, which
// is new if that comes from a replay.
func (d *departures) of(e zones.Hit, h *handover) departure {
	if known, ok := d.byEntry[e]; ok && known.to == h.to && known.tick == h.tick {
		return known
	}
	return departure{to: h.to, tick: h.tick}
}

// follow sends a removal after an entry, once, and reports whether it has left.
func (d *departures) follow(e zones.Hit, killed bool) bool {
	last, left := d.byEntry[e]
	if left && !last.removed {
		last.removed, last.killed = true, killed
		d.byEntry[e], d.due = last, append(d.due, removal{e, last.to})
	}
	return left
}

// sent notes removals that a replay shows an earlier run to have sent.
func (d *departures) sent(h *handover) {
	for _, e := range h.entries {
		if last, left := d.byEntry[e.Hit]; left && last.to == h.to && last.tick < h.tick {
			last.removed = true
			d.byEntry[e.Hit] = last
		}
		d.due = slices.DeleteFunc(d.due, func(r removal) bool { return r == removal{e.Hit, h.to} })
	}
}

// resend makes removals due again that never reached the log.
func (d *departures) resend(h *handover) {
	for _, e := range h.entries {
		d.due = append(d.due, removal{e.Hit, h.to})
	}
}

// admit reports whether an arrival counts. That of a removed entry does not if
// its handover has been taken back, or if it has turned round before the removal
// could reach it: one that crossed in every tick would stay ahead for ever.
func (d *departures) admit(e zones.Hit, h *handover) bool {
	last := d.byEntry[e]
	if last.removed && last.to == h.from && (h.tick == last.tick || last.killed && h.tick == last.tick+1) {
		return false
	}
	delete(d.byEntry, e)
	return true
}

// holdsBack reports whether an entry must stay for now, lest it meet the removal
// of an earlier one with its ID.
func (d *departures) holdsBack(e zones.Hit, tick uint64) bool {
	last := d.byEntry[e]
	return last.killed && tick < last.tick+reuseAfter
}

// take returns the removals that are due, by cell, and forgets old departures.
func (d *departures) take(tick uint64) (due []removal) {
	if tick >= d.swept+departuresKept/4 {
		d.swept = tick
		maps.DeleteFunc(d.byEntry, func(_ zones.Hit, old departure) bool { return old.tick+departuresKept < tick })
	}
	due, d.due = d.due, nil
	slices.SortFunc(due, func(a, b removal) int { return cmp.Or(cmp.Compare(a.to, b.to), a.Compare(b.Hit)) })
	return slices.Compact(due)
}

// write writes nothing if it ends a save and has nothing to say, as the first release did.
func (d *departures) write(w *codec.Writer, last bool) {
	if last && len(d.byEntry)+len(d.due) == 0 {
		return
	}
	w.Int(len(d.byEntry))
	for _, e := range slices.SortedFunc(maps.Keys(d.byEntry), zones.Hit.Compare) {
		last := d.byEntry[e]
		w.Hit(e).Int(last.to).Uint(last.tick).Bool(last.leaving).Bool(last.removed).Bool(last.killed)
	}
	w.Int(len(d.due))
	for _, r := range d.due {
		w.Hit(r.Hit).Int(r.to)
	}
}

func readDepartures(r *codec.Reader, self, cells int) (d departures) {
	if len(r.Data) == 0 {
		return d
	}
	other := func() int {
		cell := r.Int(cells - 1)
		r.Require(cell != self, "an entry left for its own cell")
		return cell
	}
	for range r.Len(7) {
		d.set(r.Hit(), departure{other(), r.Upto(maxTick), r.Bool(), r.Bool(), r.Bool()})
	}
	for range r.Len(3) {
		d.due = append(d.due, removal{r.Hit(), other()})
	}
	return d
}
