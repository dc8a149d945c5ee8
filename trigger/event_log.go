package trigger

import (
	"iter"
	"math"
	"slices"

	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/journal"
	"github.com/vicinity/vicinity/zones"
)

// eventsPerBatch bounds what the feed decodes to reach an event.
const eventsPerBatch = 1024

// Each event starts with its kind, these flags, and its Reason times perReason.
const (
	ofNextRegion = 4 << iota // a handle and a key follow; otherwise they are the last event's
	ofPair                   // a second hit follows the first
	perReason
)

// eventLog keeps an evaluator's events until its section's next Changes. They are both
// most of those changes and the feed. The evaluator's resource guards it.
type eventLog struct {
	on      bool // Changes has been called
	batches []journal.Batch

	// The batch being filled.
	w      codec.Writer
	count  uint64
	region Handle
}

func (l *eventLog) addRegions(v *visitor) {
	hub, tick := v.hub, v.tick
	for e := range v.events {
		if head := uint64(e.Kind) | uint64(v.reason(e))*perReason; l.count > 0 && e.Region == l.region {
			l.w.Uint(head)
		} else {
			l.w.Uint(head | ofNextRegion).Uint(uint64(e.Region.slot())).Uint(uint64(e.Region.gen())).Uint(e.Key)
		}
		l.w.Hit(e.Hit)
		if l.region, l.count = e.Region, l.count+1; l.count == eventsPerBatch {
			l.endBatch(hub, tick)
		}
	}
	l.endBatch(hub, tick)
}

func (l *eventLog) addPairs(hub *cut.Hub, tick uint64, events iter.Seq[PairEvent]) {
	for e := range events {
		l.w.Uint(uint64(e.Kind | ofPair)).Hit(e.A).Hit(e.B)
		if l.count++; l.count == eventsPerBatch {
			l.endBatch(hub, tick)
		}
	}
	l.endBatch(hub, tick)
}

func (l *eventLog) endBatch(hub *cut.Hub, tick uint64) {
	if l.count == 0 {
		return
	}
	l.batches = append(l.batches, journal.Batch{Tick: tick, Count: l.count, Data: slices.Clone(l.w.Data)})
	if r := hub.Journal.Recorder; r != nil {
		r.Gathered(len(l.w.Data))
	}
	l.w.Reset()
	l.count = 0
}

// take writes the events so far, and hands them to the feed if there is one.
func (l *eventLog) take(hub *cut.Hub, section string, w *codec.Writer) {
	w.Int(len(l.batches))
	for i := range l.batches {
		b := &l.batches[i]
		b.Section = section
		w.Uint(b.Tick).Uint(b.Count).Bytes(b.Data)
	}
	if r := hub.Journal.Recorder; r != nil && r.Feed {
		r.Events = append(r.Events, l.batches...)
	}
	l.on, l.batches = true, nil
}

// readEvents reads what take wrote. It stops once r has failed.
func readEvents(r *codec.Reader, use func(*FeedEvent)) {
	for range r.Len(3) {
		b := journal.Batch{Tick: r.Uint(), Count: r.Uint(), Data: r.Bytes()}
		err := decodeBatch(&b, func(e *FeedEvent) {
			if r.Err == nil {
				use(e)
			}
		})
		if err != nil {
			r.Fail(err)
		}
	}
}

// decodeBatch calls use with each event, overwriting the one before.
func decodeBatch(b *journal.Batch, use func(*FeedEvent)) error {
	r, e := codec.NewReader(b.Data), FeedEvent{Section: b.Section, Tick: b.Tick}
	for i := uint64(0); i < b.Count; i++ {
		head := r.Upto(uint64(Expired+1)*perReason - 1)
		flags := Kind(head % perReason)
		kind := flags &^ (ofNextRegion | ofPair)
		r.Require(flags <= Leave|ofPair, "a pair's event is of no known kind")
		switch e.Number, e.Reason = b.First+i, Reason(head/perReason); {
		case flags&ofPair != 0:
			e.Region, e.Pair = Event{}, PairEvent{zones.Pair{A: r.Hit(), B: r.Hit()}, kind}
		case flags&ofNextRegion != 0:
			e.Region.Region, e.Region.Key = handleOf(uint32(r.Upto(maxRegions)), uint32(r.Upto(math.MaxUint32))), r.Uint()
			fallthrough
		default:
			e.Region.Hit, e.Region.Kind, e.Pair = r.Hit(), kind, PairEvent{}
		}
		if r.Require(kind != 0, "an event has no kind"); r.Err != nil {
			break
		}
		use(&e)
	}
	return r.End()
}
