package packed

import (
	"bytes"
	"iter"
	"slices"
	"unsafe" // see sameWords
)

// gapMost is how many slots in a row an orderly writer may leave out.
const gapMost = 6

// row is consecutive writes to consecutive slots.
type row struct {
	first uint32
	at, n uint16 // in the chunk
}

// findRows sets a chunk's rows, if it writes long stretches of slots in their
// order, as most programs do every tick. Otherwise it leaves none.
func (v *Version) findRows(c *Chunk) bool {
	ids, known := c.ids[:c.n], v.ids[:v.top]
	if c.rows == nil {
		c.rows = c.oneRow[:]
	}
	c.rows = c.rows[:0]
	if c.n == 0 {
		return false
	}
	for at, first := 0, v.find(ids[0]); first != 0 && len(c.rows) <= rowsFor(at); {
		n := len(ids) - at
		if at != 0 || n > len(known[first:]) || !sameWords(ids, known[first:][:n]) {
			n = SharedPrefix(ids[at:], known[first:])
		}
		if !v.allLive(first, n) { // ID 0 also matches a dead slot
			break
		}
		if len(c.rows) == cap(c.rows) {
			c.rows = slices.Grow(c.rows, rowsFor(c.Cap()))
		}
		c.rows = append(c.rows, row{first, uint16(at), uint16(n)})
		if at += n; at == len(ids) {
			return true
		}
		first = pastGap(known, first+uint32(n), ids[at])
	}
	c.rows = c.rows[:0]
	return false
}

// rowsFor returns how many rows are few for n writes.
func rowsFor(n int) int { return 8 + n/16 }

// SharedPrefix returns how many IDs two lists have in common at their start.
func SharedPrefix(a, b []uint64) (n int) {
	a = a[:min(len(a), len(b))]
	for ; n+4 <= len(a); n += 4 {
		x, y := (*[4]uint64)(a[n:]), (*[4]uint64)(b[n:])
		if (x[0]^y[0])|(x[1]^y[1])|(x[2]^y[2])|(x[3]^y[3]) != 0 {
			break
		}
	}
	for n < len(a) && a[n] == b[n] {
		n++
	}
	return n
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

func (v *Version) allLive(first uint32, n int) bool {
	for run, mask := range runsOf(first, n) {
		if v.runs[run].live&mask != mask {
			return false
		}
	}
	return true
}

// spellOut turns a chunk's rows into slots.
func (c *Chunk) spellOut() {
	for _, r := range c.rows {
		for i := range r.n {
			c.slots[r.at+i] = r.first + uint32(i)
		}
	}
}

// findSlots is for a chunk that is less orderly. It still tries the slot after
// the previous one first. Misses are looked up together.
func (v *Version) findSlots(c *Chunk) {
	ids, slots, known := c.ids[:c.n], c.slots[:c.n], v.ids[:v.top]
	var missed [lookAhead]uint16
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
		if streak++; streak == 2 || streak == 16 || streak%512 == 0 {
			if slots[i] = v.find(id); slots[i] != 0 {
				guess = slots[i]
			}
		} else if missed[n], n = uint16(i), n+1; n == lookAhead {
			v.findAll(ids, slots, missed[:])
			n = 0
		}
		guess++
	}
	v.findAll(ids, slots, missed[:n])
}

// sameWords is slices.Equal through the runtime's vector comparison, which
// only bytes get.
func sameWords(a, b []uint64) bool {
	bytesOf := func(s []uint64) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), 8*len(s)) }
	return bytes.Equal(bytesOf(a), bytesOf(b))
}

// runsOf yields the runs, and the bits in each, of n consecutive slots.
func runsOf(first uint32, n int) iter.Seq2[uint32, uint64] {
	return func(yield func(uint32, uint64) bool) {
		for end := first + uint32(n); first < end; {
			width := min(end-first, runSlots-first%runSlots)
			if !yield(first/runSlots, ^uint64(0)>>(runSlots-width)<<(first%runSlots)) {
				return
			}
			first += width
		}
	}
}
