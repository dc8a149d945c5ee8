package upkeep

import (
	"math/bits"
	"slices"

	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

const (
	// subtreeMost is the most entries that one worker divides exactly, in its cache.
	subtreeMost = 6000
	// A larger subtree is spread over buckets of up to bucketFill entries, which
	// nearly always fit one node. Sampling bucketSample for each gets their
	// sizes right to about a sixth.
	bucketFill   = 2600
	bucketSample = 40
	bucketLevels = 12
)

// bucketing is a large subtree being split into smaller ones in one parallel pass.
type bucketing struct {
	slots   []uint32
	splits  []splitPlane // a power of two of buckets
	uppers  []uint32     // by plane: the share of the entries on it that go above, out of 2^32
	groups  int
	offsets []int32  // by group of slots, then bucket
	buckets []uint16 // by position in slots
	sorted  []uint32
	seed    uint64
}

func (s *bucketing) group(g int) (lo, hi int, offsets []int32) {
	n := int64(len(s.slots))
	return int(n * int64(g) / int64(s.groups)), int(n * int64(g+1) / int64(s.groups)), s.offsets[g*len(s.splits):][:len(s.splits)]
}

// splitSubtree replaces a planned subtree with smaller ones, split where a sample says.
func (t *Keeper) splitSubtree(index int) {
	p, s := &t.plan, &t.plan.bucketing
	whole := p.subtrees[index]
	s.slots, s.seed = p.slots[whole.first:whole.end], s.seed+0x9e3779b97f4a7c15
	n := len(s.slots)
	buckets := 1 << min(bits.Len(uint((n-1)/bucketFill)), bucketLevels)

	sample := make([]uint32, buckets*bucketSample)
	for i := range sample {
		sample[i] = s.slots[write.Hash(uint64(i), s.seed)>>32*uint64(n)>>32]
	}
	d := division{items: itemsOf(t.v, nil, sample), starts: make([]int32, buckets), splits: make([]splitPlane, buckets)}
	d.halve(pageRange{0, int32(buckets)}, int32(len(sample)))

	s.uppers = d.upperShares()
	s.splits, s.groups = d.splits, min(8*t.loop.Workers(), n/2048)
	s.offsets, s.buckets, s.sorted = make([]int32, s.groups*buckets), memory.Sized(s.buckets, n), memory.Sized(s.sorted, n)
	t.loop.Each(t, s.groups, 1, (*Keeper).classify)
	var sum int32
	t.attach(whole.link, pageRange{0, int32(buckets)}, s.splits, func(at link, bucket int32) {
		part := subtree{link: at, first: whole.first + sum}
		for g := range s.groups {
			count := &s.offsets[g*buckets+int(bucket)]
			sum, *count = sum+*count, sum
		}
		if part.end = whole.first + sum; bucket == 0 {
			p.subtrees[index] = part
		} else {
			p.subtrees = append(p.subtrees, part)
		}
	})
	t.loop.Each(t, s.groups, 1, func(t *Keeper, first, end int, _ *worker) {
		s := &t.plan.bucketing
		for g := first; g < end; g++ {
			lo, hi, next := s.group(g)
			for i, bucket := range s.buckets[lo:hi] {
				s.sorted[next[bucket]] = s.slots[lo+i]
				next[bucket]++
			}
		}
	})
	copy(s.slots, s.sorted)
}

// upperShares returns how each plane divided the items that lie on it. If the rest
// were divided otherwise, one bucket could take most of a pile, level after level.
func (d *division) upperShares() []uint32 {
	starts, shares := append(slices.Clip(d.starts), int32(len(d.items))), make([]uint32, len(d.splits))
	for part := 1; part < len(d.splits); part++ {
		c, step := d.splits[part], part&-part
		on := func(lo, hi int) (n uint64) {
			for i := starts[lo]; i < starts[hi]; i++ {
				if d.items[i].centre[c.axis] == c.at {
					n++
				}
			}
			return n
		}
		lower, upper := on(part-step, part), on(part, part+step)
		shares[part] = uint32(upper << 32 / (lower + upper + 1))
	}
	return shares
}

// classify finds each entry's bucket, a level at a time so that the steps of
// many entries overlap.
func (t *Keeper) classify(first, end int, w *worker) {
	s := &t.plan.bucketing
	for g := first; g < end; g++ {
		lo, hi, counts := s.group(g)
		for slots := range slices.Chunk(s.slots[lo:hi], store.PageLanes) {
			items := itemsOf(t.v, w.items[:0], slots)
			buckets := s.buckets[lo:][:len(items)]
			clear(buckets)
			for step := len(s.splits) / 2; step > 0; step /= 2 {
				s.descend(items, buckets, step)
			}
			for _, bucket := range buckets {
				counts[bucket]++
			}
			lo += len(items)
		}
	}
}

func (s *bucketing) descend(items []item, buckets []uint16, step int) {
	splits := s.splits[step:]
	for i, bucket := range buckets[:len(items)] {
		c := &splits[bucket]
		x := items[i].centre[c.axis]
		side := store.Bit(c.at < x)
		// On the plane either domain holds it, and coincident points must not all pick one.
		if x == c.at && uint32(write.Hash(uint64(items[i].slot), s.seed+uint64(step)<<32)>>32) < s.uppers[int(bucket)+step] {
			side = 1
		}
		buckets[i] = bucket + uint16(step&-side)
	}
}
