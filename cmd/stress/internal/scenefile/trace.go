package scenefile

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vicinity/vicinity/geom"
)

// Trace is recorded movement. The order of a file's rows matters only where an
// entity has several at one tick: the last of them stands.
type Trace struct {
	IDs  []string // as the file spells them: whole numbers by value, then the rest by bytes
	Rows []Row    // at least one; sorted by tick, then entity; no two alike in both
	Is3D bool     // the file gives Z, which is otherwise 0
	// Tick is 0 unless the file has times. Ticks then count this from 1970: a second, or a
	// millisecond if any time needs that.
	Tick time.Duration
}

// Label returns a tick as its number, or as its time in UTC.
func (t *Trace) Label(tick uint64) string {
	switch t.Tick {
	case 0:
		return strconv.FormatUint(tick, 10)
	case time.Second:
		return time.Unix(int64(tick), 0).UTC().Format(time.RFC3339)
	}
	return time.UnixMilli(int64(tick)).UTC().Format("2006-01-02T15:04:05.000Z")
}

// Row is where one entity was at one tick.
type Row struct {
	Tick   uint64 // below 1<<63
	Entity int    // an index into Trace.IDs
	Box    geom.Box
}

// ReadTrace reads a file whose rows or features each have an ID, and a tick or a time.
// Errors are as for [ReadScene].
func ReadTrace(path string, o Options) (*Trace, error) {
	return read(path, o, (*source).trace)
}

func (s *source) trace() (*Trace, error) {
	s.clock = clock{order: s.choices.dates, count: s.choices.times}
	t, err := s.traceRows()
	if err != nil {
		return nil, err
	}
	if again, err := s.clock.settle(); err != nil {
		return nil, err
	} else if again {
		s.warnings = nil
		if t, err = s.traceRows(); err != nil {
			return nil, err
		}
	}
	if small := s.clock.small; small.line != 0 {
		s.warnings.add(smallTime, small.line, quote(small.text))
	}
	if len(t.Rows) == len(t.IDs) && len(t.IDs) >= 10 && t.Rows[0].Tick != t.Rows[len(t.Rows)-1].Tick {
		s.warnings.add(loneRows, 1, len(t.IDs))
	}
	if t.Tick != 0 && !slices.ContainsFunc(t.Rows, func(r Row) bool { return r.Tick%1000 != 0 }) {
		t.Tick = time.Second
		for i := range t.Rows {
			t.Rows[i].Tick /= 1000
		}
	}
	return t, nil
}

func (s *source) traceRows() (*Trace, error) {
	var t Trace
	entity := map[string]int{}
	err := s.each(forTrace, func(rec *record) error {
		if len(t.Rows) == 0 && rec.timed {
			t.Tick = time.Millisecond
		} else if rec.timed != (t.Tick != 0) {
			return invalid("some features have a tick, and others a time; choose with --columns tick=NAME or time=NAME")
		}
		rec.id = cmp.Or(rec.id, onlyEntity)
		e, seen := entity[rec.id]
		if !seen {
			if _, both := entity[toggleHash(rec.id)]; both && s.format == table {
				return ambiguous("the IDs %s and %s differ only by a #; to comment a row out, put a space after the #", quote(rec.id), quote(toggleHash(rec.id)))
			}
			e = len(t.IDs)
			t.IDs = append(t.IDs, strings.Clone(rec.id))
			entity[t.IDs[e]] = e
		}
		t.Rows = append(t.Rows, Row{Tick: rec.tick, Entity: e, Box: rec.box})
		t.Is3D = t.Is3D || rec.is3D
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(t.IDs, compareIDs)
	rank := make([]int, len(t.IDs))
	for i, id := range t.IDs {
		rank[entity[id]] = i
	}
	for i := range t.Rows {
		t.Rows[i].Entity = rank[t.Rows[i].Entity]
	}
	slices.SortFunc(t.Rows, compareRows)
	repeated := map[place]int{} // where in the compacted rows
	kept := t.Rows[:0]
	for _, r := range t.Rows {
		if last := len(kept) - 1; last >= 0 && compareRows(kept[last], r) == 0 {
			repeated[place{t.IDs[r.Entity], r.Tick}] = last
		} else {
			kept = append(kept, r)
		}
	}
	if t.Rows = kept; len(repeated) > 0 {
		err = s.keepLastRows(&t, repeated)
	}
	return &t, err
}

// onlyEntity is the ID in a trace that has none.
const onlyEntity = "1"

func (t *Trace) moment(tick uint64) string {
	if t.Tick == 0 {
		return "tick " + t.Label(tick)
	}
	return t.Label(tick)
}

// A place is what two rows of a trace should not share.
type place struct {
	id   string
	tick uint64
}

// toggleHash returns id with its leading # added or removed. A trace that has both
// most likely has a row commented out, which would pass for a new entity.
func toggleHash(id string) string {
	if bare, cut := strings.CutPrefix(id, "#"); cut {
		return bare
	}
	return "#" + id
}

// keepLastRows reads the file again for the order of the repeated rows, which
// spares a good file from keeping a line for every row.
func (s *source) keepLastRows(t *Trace, repeated map[place]int) error {
	again := source{text: s.text, format: s.format, choices: s.choices, clock: s.clock} // its warnings are known
	lines := map[int]int{}
	return again.each(forTrace, func(rec *record) error {
		if i, ok := repeated[place{cmp.Or(rec.id, onlyEntity), rec.tick}]; ok {
			if earlier, ok := lines[i]; ok {
				s.warnings.add(repeatedRow, rec.line, earlier, quote(cmp.Or(rec.id, onlyEntity)), t.moment(rec.tick))
			}
			t.Rows[i].Box, lines[i] = rec.box, rec.line
		}
		return nil
	})
}

func compareRows(a, b Row) int {
	if a.Tick != b.Tick {
		return cmp.Compare(a.Tick, b.Tick)
	}
	return cmp.Compare(a.Entity, b.Entity)
}

func compareIDs(a, b string) int {
	numberA, numberB := isDigits(a), isDigits(b)
	if !numberA || !numberB {
		return cmp.Or(count(numberB)-count(numberA), strings.Compare(a, b))
	}
	x, y := strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(len(x)-len(y), strings.Compare(x, y), strings.Compare(a, b))
}
