package trigger

import (
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/vicinity/vicinity/internal/packed"
)

// differ compares two lists of distinct IDs, in any order.
type differ struct {
	came, went []uint64 // the result, sorted
	table      []int32
	seed       uint64
}

// compare is fastest when the lists are in much the same order, as a region's
// are from one tick to the next unless one of its pages was packed again.
func (d *differ) compare(old, now []uint64) {
	came, went := d.came[:0], d.went[:0]
	i, j := 0, 0
	for i < len(old) && j < len(now) {
		same := sharedPrefix(old[i:], now[j:])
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
	if len(d.came) > 1 {
		slices.Sort(d.came)
	}
	if len(d.went) > 1 {
		slices.Sort(d.went)
	}
}

func sharedPrefix(a, b []uint64) (n int) {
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

// cancel drops the IDs that are in both came and went: they only changed places.
func (d *differ) cancel() {
	came, went := d.came[:0], d.went
	if len(d.came) <= 4 && len(went) <= 4 {
		for _, id := range d.came {
			if at := slices.Index(went, id); at >= 0 {
				went[at], went = went[len(went)-1], went[:len(went)-1]
			} else {
				came = append(came, id)
			}
		}
		d.came, d.went = came, went
		return
	}

	if d.seed == 0 {
		d.seed = rand.Uint64()
	}
	width := bits.Len(uint(4 * len(went)))
	mask := 1<<width - 1
	// After the table comes a flag for each of went.
	d.table = slices.Grow(d.table[:0], 1<<width+len(went))[:1<<width+len(went)]
	clear(d.table)
	table, met := d.table[:1<<width], d.table[1<<width:]
	for i, id := range went {
		at := int(packed.Hash(id, d.seed) >> (64 - width))
		for table[at] != 0 {
			at = (at + 1) & mask
		}
		table[at] = int32(i + 1)
	}
	for _, id := range d.came {
		at := int(packed.Hash(id, d.seed) >> (64 - width))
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
