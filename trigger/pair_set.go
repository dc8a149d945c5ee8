package trigger

import (
	"cmp"
	"math/bits"
	"math/rand/v2"
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/zones"
)

// pairBuckets is the number of parts that pairs are compared in, by hash. A
// part of a million pairs then fits a core's cache.
const (
	pairBucketBits = 6
	pairBuckets    = 1 << pairBucketBits
)

// pairKey is a zones.Pair with less padding. Only events have a kind.
type pairKey struct {
	a, b           uint64
	layerA, layerB zones.LayerID
	kind           Kind
}

func pairOf(a, b zones.Hit) pairKey {
	if b.Layer < a.Layer || b.Layer == a.Layer && b.ID < a.ID {
		a, b = b, a
	}
	return pairKey{a: a.ID, b: b.ID, layerA: a.Layer, layerB: b.Layer}
}

func (k pairKey) pair() zones.Pair {
	return zones.Pair{A: zones.Hit{ID: k.a, Layer: k.layerA}, B: zones.Hit{ID: k.b, Layer: k.layerB}}
}

func (k pairKey) compare(o pairKey) int {
	switch {
	case k.layerA != o.layerA:
		return int(k.layerA) - int(o.layerA)
	case k.a != o.a:
		return cmp.Compare(k.a, o.a)
	case k.layerB != o.layerB:
		return int(k.layerB) - int(o.layerB)
	}
	return cmp.Compare(k.b, o.b)
}

// hash gives the bucket in its top bits, and the place in it in the next ones.
func (k pairKey) hash(seed uint64) uint64 {
	return write.Hash(write.Hash(k.a, seed)+k.b+(uint64(k.layerA)<<56|uint64(k.layerB)<<48), seed)
}

// pairSet is the pairs of one evaluation. Nothing changes it while it is
// current or has readers; after that, a later evaluation fills it again.
type pairSet struct {
	readers atomic.Int32 // raised only while it is current, under Pairs.mu
	seed    uint64
	count   int
	buckets [pairBuckets]pairBucket
}

func newPairSet() *pairSet { return &pairSet{seed: rand.Uint64()} }

func (s *pairSet) bucketOf(k pairKey) uint64 { return k.hash(s.seed) >> (64 - pairBucketBits) }

type pairBucket struct {
	keys  []pairKey
	table []int32 // 1 + an index into keys, or 0; a power of two long, and under half full
}

func (b *pairBucket) home(k pairKey, seed uint64) int {
	return int(k.hash(seed) << pairBucketBits >> (64 - bits.TrailingZeros(uint(len(b.table)))))
}

// index builds the table for the keys, which must be distinct.
func (b *pairBucket) index(seed uint64) {
	size := 2 << bits.Len(uint(len(b.keys)))
	b.table = withLen(eval.Reuse(b.table, size), size)
	for i, k := range b.keys {
		at := b.home(k, seed)
		for b.table[at] != 0 {
			at = (at + 1) & (size - 1)
		}
		b.table[at] = int32(i + 1)
	}
}

// find returns the index of k in the keys, or -1.
func (b *pairBucket) find(k pairKey, seed uint64) int {
	if len(b.keys) == 0 {
		return -1
	}
	for at := b.home(k, seed); ; at = (at + 1) & (len(b.table) - 1) {
		if i := int(b.table[at]) - 1; i < 0 || b.keys[i] == k {
			return i
		}
	}
}
