package apply

import (
	"bytes"
	"unsafe"

	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

// gapMost is how many slots in a row an orderly writer may leave out.
const gapMost = 6

// row is consecutive writes to consecutive slots.
type row struct {
	first uint32
	at, n uint16 // in the chunk
}

// findRows appends a chunk's rows to an empty list, if it writes long stretches of
// slots in their order, as most programs do every tick. Otherwise it appends none.
func findRows(v *store.Version, rows []row, c *write.Chunk) []row {
	ids, known := c.ID[:c.N], v.IDs[:v.Top]
	if c.N == 0 {
		return rows
	}
	for at, first := 0, v.Find(ids[0]); first != 0 && len(rows) <= 8+at/16; {
		n := len(ids) - at
		if at != 0 || n > len(known[first:]) || !sameWords(ids, known[first:][:n]) {
			n = store.SharedPrefix(ids[at:], known[first:])
		}
		if !allLive(v, first, n) { // ID 0 also matches a dead slot
			break
		}
		rows = append(rows, row{first, uint16(at), uint16(n)})
		if at += n; at == len(ids) {
			return rows
		}
		first = pastGap(known, first+uint32(n), ids[at])
	}
	return rows[:0]
}

// pastGap returns the slot a little after gap that holds id, or 0.
func pastGap(known []uint64, gap uint32, id uint64) uint32 {
	for slot := gap + 1; slot <= gap+gapMost && slot < uint32(len(known)); slot++ {
		if known[slot] == id {
			return slot
		}
	}
	return 0
}

func allLive(v *store.Version, first uint32, n int) bool {
	for run, mask := range store.RunsOf(first, n) {
		if v.Runs[run].Live&mask != mask {
			return false
		}
	}
	return true
}

// spellOut turns a chunk's rows into slots.
func (c *located) spellOut() {
	for _, r := range c.rows {
		for i := range r.n {
			c.slots[r.at+i] = r.first + uint32(i)
		}
	}
}

// findSlots is for a chunk that is less orderly. A sample tells how to guess its slots.
func (t *Applier) findSlots(c *located) {
	ids, slots, n := c.ID[:c.N], c.slots[:c.N], min(c.N, store.LookAhead/2)
	if c.scattered = findInTurn(t.v, ids[:n], slots[:n]) > store.LookAhead/4; c.scattered {
		t.lastOrder.find(t.v, ids, slots, n)
	} else {
		findInTurn(t.v, ids[n:], slots[n:])
	}
}

// findInTurn tries the slot after the previous one first, and returns how often that
// failed. Misses are looked up together.
func findInTurn(v *store.Version, ids []uint64, slots []uint32) (misses int) {
	known := v.IDs[:v.Top]
	var missed [store.LookAhead]uint16
	var guess uint32
	n, streak := 0, 1
	for i, id := range ids {
		if uint(guess) < uint(len(known)) && known[guess] == id && id != 0 {
			slots[i], streak = guess, 0
			guess++
			continue
		}
		if streak == 0 && id != 0 {
			if slots[i] = pastGap(known, guess, id); slots[i] != 0 {
				guess = slots[i] + 1
				continue
			}
		}
		// One miss may be a stranger in an orderly run; more mean that the run
		// has moved. Look for it ever more rarely, as there may be none.
		if streak, misses = streak+1, misses+1; streak == 2 || streak == 16 || streak%512 == 0 {
			if slots[i] = v.Find(id); slots[i] != 0 {
				guess = slots[i]
			}
		} else if missed[n], n = uint16(i), n+1; n == store.LookAhead {
			v.FindAll(ids, slots, missed[:])
			n = 0
		}
		guess++
	}
	v.FindAll(ids, slots, missed[:n])
	return misses
}

// sameWords is slices.Equal through the runtime's vector comparison, which
// only bytes get.
func sameWords(a, b []uint64) bool {
	bytesOf := func(s []uint64) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), 8*len(s)) }
	return bytes.Equal(bytesOf(a), bytesOf(b))
}
