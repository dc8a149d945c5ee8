package cells

import (
	"hash/crc32"

	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/zones"
)

// The kinds of record.
const (
	kindClaim = iota
	kindMarker
	kindNote
	kindHandover
	kindLayout
)

// handover is some entries that go from one cell to another. It never changes.
// Either all of them are removals or none is.
type handover struct {
	from, to     int
	serial, tick uint64
	entries      []handedEntry
	data         []byte // the entries, encoded
}

func (h *handover) removes() bool { return len(h.entries) > 0 && h.entries[0].removal }

// handedEntry is an entry with its components, or else the removal of one that
// went before it, which has only a Hit.
type handedEntry struct {
	zones.Entry
	components []byte
	carried    []byte // with a halo: see carriers
	removal    bool
}

// The states of a handed entry, as they are written.
const (
	stateEnabled = iota
	stateDisabled
	stateRemoved
	stateCarrying // is added to one of the first two
)

func (e *handedEntry) append(b []byte) []byte {
	state := stateEnabled
	if e.removal {
		state = stateRemoved
	} else if e.Disabled {
		state = stateDisabled
	}
	w := codec.NewWriter(b).Hit(e.Hit).Box(e.Box).Uint(e.Categories)
	if len(e.carried) > 0 {
		w.Int(stateCarrying + state).Bytes(e.carried)
	} else {
		w.Int(state)
	}
	return w.Bytes(e.components).Data
}

func (h *handover) write(w *codec.Writer) { w.Uint(h.serial).Uint(h.tick).Bytes(h.data) }

func readHandover(r *codec.Reader, from, to int) *handover {
	h := &handover{from: from, to: to, serial: r.Uint(), tick: r.Upto(maxTick), data: r.Bytes()}
	r.Require(from != to, "a cell hands over to itself")
	list := codec.NewReader(h.data)
	for len(list.Data) > 0 {
		e := zones.Entry{Hit: list.Hit(), Box: list.Box(), Categories: list.Uint()}
		var carried []byte
		state := list.Int(stateCarrying + stateDisabled)
		if state >= stateCarrying {
			state, carried = state-stateCarrying, list.Bytes()
		}
		e.Disabled = state == stateDisabled
		h.entries = append(h.entries, handedEntry{e, list.Bytes(), carried, state == stateRemoved})
		list.Require(h.removes() == (state == stateRemoved), "removals are mixed with entries")
	}
	if list.Err != nil {
		r.Fail(list.Err)
	}
	return h
}

// recordBody is a decoded record.
type recordBody struct {
	kind     int
	epoch    uint64
	saved    uint64    // of a note
	handover *handover // of that kind
	layout   relayout  // likewise
}

func (e recordBody) encode(world uint32) []byte {
	w := codec.NewWriter(envelope(world, 0)).Int(e.kind).Uint(e.epoch)
	switch e.kind {
	case kindNote:
		w.Uint(e.saved)
	case kindHandover:
		e.handover.write(w)
	case kindLayout:
		e.layout.write(w)
	}
	return seal(w.Data)
}

func decodeRecord(world uint32, self, cells int, rec Record) (recordBody, error) {
	r := unseal(world, rec.Data)
	r.Require(min(rec.From, rec.To) >= 0 && max(rec.From, rec.To) < cells && (rec.From == self || rec.To == self), "it is misaddressed")
	e := recordBody{kind: r.Int(kindLayout), epoch: r.Upto(rec.Seq)}
	switch e.kind {
	case kindNote:
		e.saved = r.Upto(rec.Seq)
		r.Require(rec.From == rec.To, "a note is to another cell")
	case kindHandover:
		e.handover = readHandover(&r, rec.From, rec.To)
	case kindLayout:
		e.layout = readRelayout(&r, cells)
		r.Require(e.layout.rank < rec.Seq && (e.layout.rank == 0) == (rec.From == rec.To), "a layout has the wrong rank")
	}
	return e, r.End()
}

func checksum(rec Record) uint32 {
	return crc32.Update(uint32(rec.From*maxCells+rec.To), crc32.IEEETable, rec.Data)
}
