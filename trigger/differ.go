package trigger

import (
	"encoding/binary"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

// differ compares two lists of distinct IDs, in any order.
type differ struct {
	came, went []uint64 // the result, in no order
	table      []int32
	seed       uint64
	// By hash: where in the old list an ID may be. Each use checks that, so it
	// is never cleared.
	hints *[1 << hintBits]uint8
}

const (
	hintBits = 13
	nowhere  = math.MaxUint8 // past the end of any list that sieve takes
)

// compare is fastest when the lists are in much the same order, as a region's
// are from one tick to the next unless one of its pages was packed again.
func (d *differ) compare(old, now []uint64) {
	if d.seed == 0 {
		d.seed = rand.Uint64() | 1
	}
	same := store.SharedPrefix(old, now)
	old, now = old[same:], now[same:]
	same = sharedSuffix(old, now)
	old, now = old[:len(old)-same], now[:len(now)-same]
	switch {
	case len(old) == 0 || len(now) == 0:
		d.came, d.went = append(d.came[:0], now...), append(d.went[:0], old...)
	case len(old) <= nowhere:
		d.sieve(old, now)
	default:
		d.walk(old, now)
	}
}

// bit compiles to a flag read.
func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// sieve compares a short old list with no branch for each ID, since who came
// and who went follows no pattern.
func (d *differ) sieve(old, now []uint64) {
	hints, seed := d.hints, d.seed
	hint := func(id uint64) *uint8 { return &hints[id*seed>>(64-hintBits)] }
	for i, id := range old {
		*hint(id) = uint8(i)
	}
	var stays [nowhere + 1]uint8
	came, n := slices.Grow(d.came[:0], len(now))[:len(now)], 0
	for _, id := range now {
		i := min(int(*hint(id)), len(old)-1)
		missing := bit(old[i] != id)
		stays[uint8(i|-missing)], came[n] = 1, id
		n += missing
	}
	came, went := came[:n], d.went[:0]
	for first := 0; first < len(old); first += 64 {
		var gone uint64
		for i := 0; i < 64; i += 8 { // the product lines up the low bits of eight bytes
			gone |= binary.LittleEndian.Uint64(stays[first+i:]) * 0x0102_0408_1020_4080 >> 56 << i
		}
		for gone = ^gone &^ (^uint64(0) << (len(old) - first)); gone != 0; gone &= gone - 1 {
			i := first + bits.TrailingZeros64(gone)
			// If another ID took its hint, it was bound to be missed.
			if int(*hint(old[i])) != i {
				if at := slices.Index(came, old[i]); at >= 0 {
					came[at], came = came[len(came)-1], came[:len(came)-1]
					continue
				}
			}
			went = append(went, old[i])
		}
	}
	d.came, d.went = came, went
}

// walk goes down both lists in step, and then sorts out what did not match.
func (d *differ) walk(old, now []uint64) {
	came, went := d.came[:0], d.went[:0]
	i, j := 0, 0
	for i < len(old) && j < len(now) {
		same := store.SharedPrefix(old[i:], now[j:])
		if i, j = i+same, j+same; i == len(old) || j == len(now) {
			break
		}
		switch a, b := old[i], now[j]; {
		case j+1 < len(now) && a == now[j+1] || j+2 < len(now) && a == now[j+2]:
			came, j = append(came, b), j+1
		case i+1 < len(old) && b == old[i+1] || i+2 < len(old) && b == old[i+2]:
			went, i = append(went, a), i+1
		default:
			came, went, i, j = append(came, b), append(went, a), i+1, j+1
		}
	}
	d.came, d.went = append(came, now[j:]...), append(went, old[i:]...)
	if len(d.came) > 0 && len(d.went) > 0 {
		d.cancel()
	}
}

func sharedSuffix(a, b []uint64) (n int) {
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return n
}

// cancel drops the IDs that are in both came and went: they only changed places.
func (d *differ) cancel() {
	came, went := d.came[:0], d.went
	width := bits.Len(uint(4 * len(went)))
	mask := 1<<width - 1
	// After the table comes a flag for each of went.
	d.table = slices.Grow(d.table[:0], 1<<width+len(went))[:1<<width+len(went)]
	clear(d.table)
	table, met := d.table[:1<<width], d.table[1<<width:]
	for i, id := range went {
		at := int(write.Hash(id, d.seed) >> (64 - width))
		for table[at] != 0 {
			at = (at + 1) & mask
		}
		table[at] = int32(i + 1)
	}
	for _, id := range d.came {
		at := int(write.Hash(id, d.seed) >> (64 - width))
		for table[at] != 0 && went[table[at]-1] != id {
			at = (at + 1) & mask
		}
		if table[at] == 0 {
			came = append(came, id)
		} else {
			met[table[at]-1] = 1
		}
	}
	n := 0
	for i, id := range went {
		went[n] = id
		n += int(1 - met[i])
	}
	d.came, d.went = came, went[:n]
}
