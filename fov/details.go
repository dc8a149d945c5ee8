package fov

import (
	"math"
	"reflect"
	"slices"

	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/zones"
)

// watchJumps brings the jumps up to the cut while there is a detailed observer, and
// forgets those that all have been told of.
func (v *Views) watchJumps() {
	s, hub := &v.schedule, v.base.Hub
	if !s.detailed {
		return
	}
	if v.jumps.Watch(hub); v.jumps.Empty() && !s.edited {
		return
	}
	oldest := hub.Cut.Seq - 1 // a cell has yet to merge what it saw then
	if s.detailed, s.edited = false, false; v.inCell.Load() {
		oldest = hub.Cut.Seq - min(hub.Cut.Seq, 3)
	}
	for _, o := range s.order {
		if s.detailed = s.detailed || o.spec.detailed; o.spec.detailed && len(o.seen) > 0 {
			oldest = min(oldest, o.seq)
		}
	}
	if v.jumps.Forget(oldest); !s.detailed {
		v.jumps.Stop(hub)
	}
}

// jumped reports whether an entry of o's last result has teleported since, up to the cut seq.
func (v *Views) jumped(o *observer, h zones.Hit, seq uint64) bool {
	if _, saved := slices.BinarySearchFunc(o.jumped, h, zones.Hit.Compare); saved {
		return true
	}
	at := v.jumps.Last(int(h.Layer), h.ID)
	return at > o.seq && at <= seq
}

// addDetails refines the changes of what was found in the cut seq.
func (w *worker) addDetails(o *observer, seq uint64) {
	before, jumps := o.seen, !w.views.jumps.Empty() || len(o.jumped) > 0
	for i := range w.found {
		s := &w.found[i]
		if s.Change == Appeared {
			continue
		}
		for before[0].Hit != s.Hit {
			before = before[1:]
		}
		// A handover between cells adds an entry, and is no jump.
		if jumps && (o.spec.travels || !s.Ghost && !before[0].Ghost) && w.views.jumped(o, s.Hit, seq) {
			s.Change = Teleported
		}
		s.Updated = !sameValues(&before[0], s)
	}
}

func sameValues(a, b *Seen) bool {
	if a.Categories != b.Categories || a.selected != b.selected {
		return false
	}
	for i := range a.selected.each(maxComponents) {
		if !a.table.columns[i].equal(int(a.row), b.table.columns[i], int(b.row)) {
			return false
		}
	}
	return true
}

// plain reports whether == suits values of a type: it neither panics nor compares addresses.
func plain(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return plain(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if !plain(field.Type) {
				return false
			}
		}
		return true
	case reflect.Interface, reflect.Pointer:
		return false
	default:
		return t.Comparable()
	}
}

// writeDetails writes what a detailed observer compares besides the boxes.
func (v *Views) writeDetails(w *codec.Writer, o *observer, k *catalog) {
	var scratch codec.Writer
	for _, s := range o.seen {
		if s.Ghost {
			continue
		}
		s.selected &= k.encodable
		if err := k.writeValues(w.Bool(v.jumped(o, s.Hit, math.MaxUint64)).Uint(s.Categories), &s, &scratch); err != nil {
			w.Err = err
			return
		}
	}
}

func (o *observer) readDetails(r *codec.Reader, k *catalog) {
	for i := range o.seen {
		s := &o.seen[i]
		if r.Bool() {
			o.jumped = append(o.jumped, s.Hit)
		}
		s.Categories = r.Uint()
		// A value that cannot be read is left out, so the entry next counts as updated.
		_, _ = o.values.readValues(r, k, k.encodable, s, i)
	}
}
