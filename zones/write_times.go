package zones

import (
	"iter"
	"math"
)

const (
	rowsPerBlock = 64

	// These two stand in the place of a tick. Later ticks count as lastTick.
	freeRow  = math.MaxUint64
	nextTick = math.MaxUint64 - 1 // whichever the next fence has
	lastTick = math.MaxUint64 - 2
)

// writeTimes is the tick at which each ID was last written. Rows are in the order of first
// writing, so a program that writes in one order every tick needs no hashing.
type writeTimes struct {
	rows   []writeTime
	blocks []timeBlock
	rowOf  map[uint64]int32
	free   []int32
	guess  int32 // the row after the last one written
}

type writeTime struct{ id, tick uint64 }

// timeBlock sums up rowsPerBlock rows, so that a fence need not read them.
type timeBlock struct {
	oldest  uint64 // no row's tick is lower
	waiting bool   // some row may be at nextTick
}

// set gives an ID its tick, and reports whether it is new.
func (t *writeTimes) set(id, tick uint64) (added bool) {
	row := t.guess
	if int(row) >= len(t.rows) || t.rows[row].id != id || t.rows[row].tick == freeRow {
		var known bool
		if row, known = t.rowOf[id]; !known {
			row, added = t.add(id), true
		}
	}
	b := &t.blocks[row/rowsPerBlock]
	t.rows[row].tick, t.guess = tick, row+1
	b.oldest, b.waiting = min(b.oldest, tick), b.waiting || tick == nextTick
	return added
}

func (t *writeTimes) add(id uint64) (row int32) {
	if n := len(t.free); n > 0 {
		row, t.free = t.free[n-1], t.free[:n-1]
	} else {
		if row = int32(len(t.rows)); row%rowsPerBlock == 0 {
			t.blocks = append(t.blocks, timeBlock{oldest: freeRow})
		}
		t.rows = append(t.rows, writeTime{})
	}
	if t.rowOf == nil {
		t.rowOf = make(map[uint64]int32)
	}
	t.rows[row].id, t.rowOf[id] = id, row
	return row
}

func (t *writeTimes) has(id uint64) bool {
	_, ok := t.rowOf[id]
	return ok
}

func (t *writeTimes) remove(id uint64) {
	if row, ok := t.rowOf[id]; ok {
		delete(t.rowOf, id)
		t.rows[row].tick, t.free = freeRow, append(t.free, row)
	}
}

// advance makes tick the time of the rows at nextTick. It removes the IDs that are
// age ticks old or more, and appends them to dst.
func (t *writeTimes) advance(dst []uint64, tick, age uint64) []uint64 {
	tick = min(tick, lastTick)
	old := func(written uint64) bool { return written <= tick && tick-written >= age }
	for i := range t.blocks {
		b := &t.blocks[i]
		if !b.waiting && !old(b.oldest) {
			continue
		}
		*b = timeBlock{oldest: freeRow}
		rows := t.rows[i*rowsPerBlock : min((i+1)*rowsPerBlock, len(t.rows))]
		for j := range rows {
			r := &rows[j]
			if r.tick == nextTick {
				r.tick = tick
			} else if old(r.tick) {
				dst = append(dst, r.id)
				t.remove(r.id)
			}
			b.oldest = min(b.oldest, r.tick)
		}
	}
	if len(t.rows) > 1024 && len(t.rowOf) < len(t.rows)/4 {
		var packed writeTimes
		for id, tick := range t.all() {
			packed.set(id, tick)
		}
		*t = packed
	}
	return dst
}

// all yields each ID and its tick, in the order of the rows.
func (t *writeTimes) all() iter.Seq2[uint64, uint64] {
	return func(yield func(id, tick uint64) bool) {
		for _, r := range t.rows {
			if r.tick != freeRow && !yield(r.id, r.tick) {
				return
			}
		}
	}
}
