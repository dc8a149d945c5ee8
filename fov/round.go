package fov

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/remote"
)

// round is the refreshes that a cell asked for in one tick.
//
// The result before this one is not known when it asks, so every cell also
// returns what is in the exit margin, marked as such, and the merge decides.
type round struct {
	tick      uint64
	questions []remote.Question
	asks      []*ask // one for each question, and spares
}

// ask is the part of a question that stays at home.
type ask struct {
	observer *observer
	sight    sight // placed
	seeking  bool  // it only looks for the followed entry
	locating bool  // and gives no result: see addLocators
	err      error

	seq      uint64 // of the cut that it is answered from
	answered bool   // by this cell, with the following
	seen     []Seen
	values   table
	holds    bool // this cell has the followed entry, at anchor
	anchor   geom.Vec
}

func (b *bridge) Ask(tick uint64) ([]remote.Question, error) {
	var failure error
	if last := &b.rounds[(tick+2)%3]; last.tick+1 == tick {
		failure = b.parallel(b.fixed, len(last.questions), func(w *worker, i int) { w.answerOwn(last.asks[i]) })
	}
	r := &b.rounds[tick%3]
	defer b.results.expire()
	if err := b.findDue(eval.Call[*catalog]{Tick: tick, Arg: b.fixed}); err != nil {
		return nil, err
	}
	b.setTravellersAside(tick)
	due := len(b.results.due)
	b.addLocators(tick)
	n := len(b.results.due)
	if eval.Oversized(len(r.asks), n+1024) {
		*r = round{}
	}
	r.tick, r.questions = tick, slices.Grow(r.questions[:0], n)[:n]
	for len(r.asks) < n {
		r.asks = append(r.asks, new(ask))
	}
	err := b.parallel(b.fixed, n, func(w *worker, i int) {
		r.asks[i].locating = i >= due
		w.prepareQuestion(b.results.due[i], r.asks[i], &r.questions[i])
	})
	for _, a := range r.asks[:n] {
		err = cmp.Or(err, a.err)
	}
	return r.questions, errors.Join(failure, err)
}

// addLocators appends to b.results.due the followers whose turn is two ticks away. They
// ask where their entry is, or they would look from where it was at their last turn.
func (b *bridge) addLocators(tick uint64) {
	due := b.results.due
	for i, next := range b.schedule.next {
		if o := b.schedule.order[i]; next == tick+2 && o.spec.follows && !b.travels(o) {
			if _, asks := slices.BinarySearchFunc(due, o, byID); !asks {
				b.results.due = append(b.results.due, o)
			}
		}
	}
}

// prepareQuestion places an observer and encodes its question. A followed entry that
// another cell owns is taken to be where the last answer had it.
func (w *worker) prepareQuestion(o *observer, a *ask, q *remote.Question) {
	data, at, l := q.Data[:0], o.status, &a.sight
	*q = remote.Question{Asked: q.Asked[:0], Answers: q.Answers[:0], Missing: q.Missing[:0]}
	a.observer, a.sight, a.answered, a.err, w.candidate.Observer = o, o.spec.sight, false, nil, o.id
	if l.follows {
		if e, ok := eval.Get(w.candidate.world, l.followed); ok {
			at.anchor, at.followed, at.anchored = e.Box.Center(), l.followed, true
			if l.turns {
				at.facing = w.views.base.Hub.Volumes.Rotation(int(l.followed.Layer), l.followed.ID)
			}
			if o.setStatus(at); a.locating {
				a.seeking, q.Data = true, data
				return // a question with no shape concerns no other cell
			}
		}
	}
	l.heading = l.rotation(at.facing)
	a.seeking = a.locating || l.follows && (!at.anchored || at.followed != l.followed) || !l.place(at.anchor)
	q.Shape, q.Margin, q.Follows, q.Anchor, q.Anywhere = l.shape, l.margin, l.follows, at.anchor, a.seeking
	q.Bounds = l.shape.NearBounds(l.margin)
	if out := codec.NewWriter(data).Uint(o.id).Bool(a.seeking); a.seeking {
		q.Data = out.Hit(l.followed).Data
	} else if l.writeQuestion(out); out.Err != nil {
		a.err = fmt.Errorf("fov: observer %d cannot ask other cells: %w", o.id, out.Err)
	} else {
		q.Data = out.Data
	}
}

// writeQuestion encodes a placed sight. One with no occluders is written as it always was,
// so cells of an earlier release can answer it.
func (l *sight) writeQuestion(w *codec.Writer) {
	if l.write(w); l.occluded {
		w.Filter(l.occluders)
	}
}

func readQuestion(r *codec.Reader, shapes *geom.Registry) sight {
	l := readSight(r, shapes)
	if l.occluded = len(r.Data) > 0; l.occluded {
		l.occluders = r.Filter()
	}
	return l
}

// look finds this cell's share of a result, and whether it has the followed entry.
func (w *worker) look(l *sight, seeking bool, allowed Selection) (anchor geom.Vec, holds bool) {
	if w.found = w.found[:0]; !seeking {
		h := &w.turns[0].hits
		l.filter.None |= w.views.base.Hub.Copies.Load() // their owners answer for them
		w.search(h, l, 0)
		w.see(h, l, nil)
	}
	w.fetch(allowed)
	if !l.follows {
		return anchor, false
	}
	e, holds := eval.Get(w.candidate.world, l.followed)
	return e.Box.Center(), holds
}

func (w *worker) answerOwn(a *ask) {
	w.candidate.Observer = a.observer.id
	a.anchor, a.holds = w.look(&a.sight, a.seeking, Everything)
	w.copyFound(&a.seen, &a.values)
	a.answered, a.seq = true, w.seq
}

func (b *bridge) Answer(requests []remote.Request, shapes *geom.Registry) error {
	return b.parallel(b.fixed, len(requests), func(w *worker, i int) {
		q := &requests[i]
		q.Answer, q.Err = q.Answer[:0], nil // in case a rule panics
		q.Answer, q.Err = w.answer(q.Answer, q.Question, shapes)
	})
}

func (w *worker) answer(b, question []byte, shapes *geom.Registry) (_ []byte, err error) {
	r, l := codec.NewReader(question), &w.turns[0].sight
	w.candidate.Observer = r.Uint()
	seeking := r.Bool()
	if seeking {
		*l = sight{follows: true, followed: r.Hit()}
	} else {
		*l = readQuestion(&r, shapes)
	}
	if err = r.End(); err == nil && !seeking {
		err = l.ready(w.catalog)
	}
	if err != nil {
		return nil, err
	}
	if !l.follows {
		l.place(geom.Vec{}) // finds the default eye
	}
	anchor, holds := w.look(l, seeking, w.catalog.shareable)
	out := codec.NewWriter(b)
	if out.Bool(holds); holds {
		out.Box(geom.Point(anchor))
	}
	out.Int(len(w.found))
	for i := range w.found {
		s := &w.found[i]
		if err := w.catalog.writeValues(out.Hit(s.Hit).Box(s.Box).Uint(s.Categories).Bool(s.inMargin), s, &w.encoded); err != nil {
			return nil, err
		}
	}
	return out.Data, nil
}

// readAnswer adds another cell's entries to w.found, or none if any is bad.
func (w *worker) readAnswer(data []byte) (anchor geom.Vec, holds bool, err error) {
	r, first := codec.NewReader(data), len(w.found)
	if holds = r.Bool(); holds {
		anchor = r.Box().Min
	}
	for n := r.Len(codec.BoxSize); n > 0 && r.Err == nil && err == nil; n-- {
		s := Seen{Hit: r.Hit(), Box: r.Box(), Categories: r.Uint(), inMargin: r.Bool(), Ghost: true}
		_, err = w.values.readValues(&r, w.catalog, w.catalog.shareable, &s, len(w.found))
		r.Require(len(w.found) == first || precedes(&w.found[len(w.found)-1], &s), "entries are out of order")
		w.found = append(w.found, s)
	}
	if err == nil {
		err = r.End()
	}
	if err != nil {
		w.found, holds = w.found[:first], false
	}
	w.mergeFrom(first)
	return anchor, holds, err
}

func (b *bridge) Merge(tick uint64, bad func(cell int, err error)) (partial int, err error) {
	start, r := time.Now(), &b.rounds[(tick+1)%3]
	b.results.expire()
	if r.tick+2 != tick {
		r.questions = r.questions[:0]
	}
	b.results.tick = tick - 1
	asks := r.asks[:len(r.questions)]
	for _, a := range asks {
		b.results.due = append(b.results.due, a.observer)
	}
	err = b.parallel(b.fixed, len(asks), func(w *worker, i int) {
		if a := asks[i]; a.answered && !a.observer.dropped {
			b.merge(w, a, &r.questions[i])
		}
	})
	for i, a := range asks {
		for _, answer := range r.questions[i].Answers {
			if answer.Err != nil {
				bad(answer.Cell, answer.Err)
			}
		}
		if a.observer.serial == b.results.serial && len(a.observer.missing) > 0 {
			partial++
		}
		a.observer = nil
	}
	r.questions = r.questions[:0]
	more, failure := b.refreshTravellers(tick)
	b.count(time.Since(start))
	return partial + more, errors.Join(err, failure)
}

func (b *bridge) merge(w *worker, a *ask, q *remote.Question) {
	o, l, holder := a.observer, &a.sight, -1
	at := status{followed: l.followed, facing: o.status.facing}
	if w.candidate.Observer = o.id; a.holds {
		at.anchor, at.anchored, holder = a.anchor, true, b.self
	}
	w.found = append(w.found[:0], a.seen...)
	for i, answer := range q.Answers {
		anchor, holds, err := w.readAnswer(answer.Data)
		if err != nil {
			q.Answers[i].Err, q.Missing = err, append(q.Missing, answer.Cell)
		} else if holds && l.follows && !at.anchored {
			at.anchor, at.anchored, holder = anchor, true, answer.Cell
		}
	}
	switch {
	case a.locating:
		if at.seen = o.status.seen; at.anchored {
			o.setStatus(at)
		}
		return
	case !l.follows:
	case at.anchored && a.seeking: // found, but too late to look around it
		q.Missing = append(q.Missing, holder)
	case at.anchored:
	case len(q.Missing) > 0: // it may be in a cell that is silent, so stay put
		at = o.status
	default: // it is gone, or has jumped to a cell that was not asked
		w.found = w.found[:0]
		for cell := range b.cells {
			if cell != b.self && !slices.Contains(q.Asked, cell) {
				q.Missing = append(q.Missing, cell)
			}
		}
	}
	w.resolveMargin(l, o, 0)
	// Several cells may have an entry, such as scenery that each loads. This cell's own comes first.
	w.found = slices.CompactFunc(w.found, func(a, b Seen) bool { return a.Hit == b.Hit })
	w.largest = max(w.largest, len(w.found))
	w.choose(l, nil, 0, l.nearest)
	slices.Sort(q.Missing)
	o.missing = append(o.missing[:0], slices.Compact(q.Missing)...)
	w.seq = a.seq
	w.publish(o, at)
}
