package packed

import (
	"math/bits"
	"slices"
)

const (
	// siteMost is the most entries that one worker divides exactly, in its cache.
	siteMost = 6000
	// A larger site is spread over buckets of up to bucketFill entries, which
	// nearly always fit one node. Sampling bucketSample for each gets their
	// sizes right to about a sixth.
	bucketFill   = 2600
	bucketSample = 40
	bucketLevels = 12
)

// spread is a large site being cut into smaller ones in one parallel pass.
type spread struct {
	slots   []uint32
	cuts    []cut    // a power of two of buckets
	uppers  []uint32 // by cut: the share of the entries on it that go above, out of 2^32
	groups  int
	offsets []int32  // by group of slots, then bucket
	buckets []uint16 // by position in slots
	sorted  []uint32
	seed    uint64
}

func (s *spread) group(g int) (lo, hi int, offsets []int32) {
	n := int64(len(s.slots))
	return int(n * int64(g) / int64(s.groups)), int(n * int64(g+1) / int64(s.groups)), s.offsets[g*len(s.cuts):][:len(s.cuts)]
}

// spreadSite replaces a planned site with smaller ones, cut where a sample says.
func (t *Tree) spreadSite(index int) {
	p, s := &t.plan, &t.plan.spread
	whole := p.sites[index]
	s.slots, s.seed = p.slots[whole.first:whole.end], s.seed+0x9e3779b97f4a7c15
	n := len(s.slots)
	buckets := 1 << min(bits.Len(uint((n-1)/bucketFill)), bucketLevels)

	sample := make([]uint32, buckets*bucketSample)
	for i := range sample {
		sample[i] = s.slots[Hash(uint64(i), s.seed)>>32*uint64(n)>>32]
	}
	d := division{items: t.head.itemsOf(nil, sample), starts: make([]int32, buckets), cuts: make([]cut, buckets)}
	d.halve(stretch{0, int32(buckets)}, int32(len(sample)))

	s.uppers = d.upperShares()
	s.cuts, s.groups = d.cuts, min(8*t.width(), n/2048)
	s.offsets, s.buckets, s.sorted = make([]int32, s.groups*buckets), sized(s.buckets, n), sized(s.sorted, n)
	t.each(s.groups, 1, (*Tree).classify)
	var sum int32
	t.graft(whole.link, stretch{0, int32(buckets)}, s.cuts, func(at link, bucket int32) {
		part := site{link: at, first: whole.first + sum}
		for g := range s.groups {
			count := &s.offsets[g*buckets+int(bucket)]
			sum, *count = sum+*count, sum
		}
		if part.end = whole.first + sum; bucket == 0 {
			p.sites[index] = part
		} else {
			p.sites = append(p.sites, part)
		}
	})
	t.each(s.groups, 1, func(t *Tree, first, end int, _ *worker) {
		s := &t.plan.spread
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

// upperShares returns how each cut dealt the items that lie on it. If the rest
// were dealt otherwise, one bucket could take most of a pile, level after level.
func (d *division) upperShares() []uint32 {
	starts, shares := append(slices.Clip(d.starts), int32(len(d.items))), make([]uint32, len(d.cuts))
	for part := 1; part < len(d.cuts); part++ {
		c, step := d.cuts[part], part&-part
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
func (t *Tree) classify(first, end int, w *worker) {
	s := &t.plan.spread
	for g := first; g < end; g++ {
		lo, hi, counts := s.group(g)
		for slots := range slices.Chunk(s.slots[lo:hi], pageLanes) {
			items := t.head.itemsOf(w.items[:0], slots)
			buckets := s.buckets[lo:][:len(items)]
			clear(buckets)
			for step := len(s.cuts) / 2; step > 0; step /= 2 {
				s.descend(items, buckets, step)
			}
			for _, bucket := range buckets {
				counts[bucket]++
			}
			lo += len(items)
		}
	}
}

func (s *spread) descend(items []item, buckets []uint16, step int) {
	cuts := s.cuts[step:]
	for i, bucket := range buckets[:len(items)] {
		c := &cuts[bucket]
		x := items[i].centre[c.axis]
		side := less(c.at, x)
		// On the cut either cell holds it, and coincident points must not all pick one.
		if x == c.at && uint32(Hash(uint64(items[i].slot), s.seed+uint64(step)<<32)>>32) < s.uppers[int(bucket)+step] {
			side = 1
		}
		buckets[i] = bucket + uint16(step&-side)
	}
}
