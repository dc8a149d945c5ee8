package scenefile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vicinity/vicinity/geom"
)

// Trace is recorded movement. The order of a file's rows matters only where an
// entity has several at one tick: the last of them stands.
type Trace struct {
	IDs  []string // as the file spells them: whole numbers by value, then the rest by bytes
	Rows []Row    // at least one; sorted by tick, then entity; no two alike in both
	Is3D bool     // the file gives Z, which is otherwise 0
}

// Row is where one entity was at one tick.
type Row struct {
	Tick   uint64 // below 1<<63
	Entity int    // an index into Trace.IDs
	Box    geom.Box
}

// ReadTrace reads a file whose rows or features each have an ID and a tick.
// Errors are as for [ReadScene].
func ReadTrace(path string, o Options) (*Trace, error) {
	return read(path, o, (*source).trace)
}

func (s *source) trace() (*Trace, error) {
	var t Trace
	entity := map[string]int{}
	err := s.each(forTrace, func(rec *record) error {
		e, seen := entity[rec.id]
		if !seen {
			if _, both := entity[toggleHash(rec.id)]; both && !s.json {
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
		err = s.keepLastRows(t.Rows, repeated)
	}
	return &t, err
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
func (s *source) keepLastRows(rows []Row, repeated map[place]int) error {
	again := source{text: s.text, json: s.json, choices: s.choices} // its warnings are known
	lines := map[int]int{}
	return again.each(forTrace, func(rec *record) error {
		if i, ok := repeated[place{rec.id, rec.tick}]; ok {
			if earlier, ok := lines[i]; ok {
				s.warnings.add(repeatedRow, rec.line, earlier, quote(rec.id), rec.tick)
			}
			rows[i].Box, lines[i] = rec.box, rec.line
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
