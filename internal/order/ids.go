// Package order sorts by ID in time that is about linear, whatever the IDs look like.
package order

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
)

// IDs orders lists that fit the cache. The zero value is ready.
type IDs struct {
	places, spare []uint64
	counts        []int32
	order         []int32
	keys          []uint32 // and as many again, for them in order
}

// Sort returns the indices of ids, lowest ID first and equal ones in their own order.
// The result is good until the next call.
func (s *IDs) Sort(kernels kernel.Set, ids []uint64) []int32 {
	s.order = memory.Sized(s.order, len(ids))
	order, lo, hi := s.order, uint64(math.MaxUint64), uint64(0)
	for _, id := range ids {
		lo, hi = min(lo, id), max(hi, id)
	}
	if len(ids) > kernels.SortMost() {
		s.byRadix(ids, lo, hi)
	} else if s.byKernel(kernels, ids, lo, hi) {
		return order
	}
	// Few share their top bits, unless the IDs come in tight clusters.
	budget, highest := 4*len(ids), uint64(0)
	for i, at := range order {
		id := ids[at]
		if id >= highest {
			highest = id
			continue
		}
		for ; i > 0 && ids[order[i-1]] > id; i, budget = i-1, budget-1 {
			order[i] = order[i-1]
		}
		if order[i] = at; budget < 0 {
			slices.SortFunc(order, func(a, b int32) int { return cmp.Or(cmp.Compare(ids[a], ids[b]), cmp.Compare(a, b)) })
			break
		}
	}
	return order
}

// byKernel orders by as many of the top bits in which the IDs differ as fit a key
// beside an index, and reports whether that is all of them.
func (s *IDs) byKernel(kernels kernel.Set, ids []uint64, lo, hi uint64) bool {
	room, low := (len(ids)+kernel.Lanes-1)&^(kernel.Lanes-1), uint(bits.Len(uint(len(ids))))&31
	s.keys = memory.Sized(s.keys, 2*room)
	shift, keys, sorted := uint(max(bits.Len64(hi-lo)+int(low)-31, 0))&63, s.keys[:len(ids)], s.keys[room:][:len(ids)]
	for i, id := range ids {
		keys[i] = uint32((id-lo)>>shift)<<low | uint32(i)
	}
	kernels.Sort(sorted, keys)
	order, mask := s.order[:len(sorted)], uint32(1)<<low-1
	for i, key := range sorted {
		order[i] = int32(key & mask)
	}
	return shift == 0
}

// byRadix orders by two digits, which have about sixteen values for each ID.
func (s *IDs) byRadix(ids []uint64, lo, hi uint64) {
	width := uint(min(bits.Len(uint(len(ids)))+5, 24)/2) & 31
	shift, mask := uint(max(bits.Len64(hi-lo)-2*int(width), 0))&63, uint64(1)<<width-1
	s.places, s.spare, s.counts = memory.Sized(s.places, len(ids)), memory.Sized(s.spare, len(ids)), memory.Sized(s.counts, 2<<width)
	clear(s.counts)
	places, spare, low, high := s.places[:len(ids)], s.spare, s.counts[:mask+1], s.counts[mask+1:][:mask+1]
	for i, id := range ids {
		key := (id - lo) >> shift
		places[i] = uint64(i)<<32 | key
		low[key&mask]++
		high[key>>width&mask]++
	}
	var a, b int32
	for digit := range low {
		low[digit], a = a, a+low[digit]
		high[digit], b = b, b+high[digit]
	}
	for _, p := range places {
		at := &low[p&mask]
		spare[*at] = p
		*at++
	}
	order := s.order
	for _, p := range spare {
		at := &high[p>>width&mask]
		order[*at] = int32(p >> 32)
		*at++
	}
}
