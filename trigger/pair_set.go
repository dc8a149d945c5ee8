package trigger

import (
	"slices"
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/order"
	"github.com/vicinity/vicinity/zones"
)

// pairKey is a pair with its lower member first. An event has its kind as the Tag.
type pairKey = order.Record

func pairOf(a, b zones.Hit) pairKey {
	if a.Layer == b.Layer { // with no branch on the IDs, which follow no pattern
		a.ID, b.ID = min(a.ID, b.ID), max(a.ID, b.ID)
	} else if b.Layer < a.Layer {
		a, b = b, a
	}
	return pairKey{ID: a.ID, Other: b.ID, Layer: uint8(a.Layer), OtherLayer: uint8(b.Layer)}
}

func members(k pairKey) zones.Pair {
	return zones.Pair{A: zones.Hit{ID: k.ID, Layer: zones.LayerID(k.Layer)}, B: zones.Hit{ID: k.Other, Layer: zones.LayerID(k.OtherLayer)}}
}

// pairList is pairs in order. Nothing changes it while it is current or has readers;
// after that, a later evaluation fills it again.
type pairList struct {
	readers   atomic.Int32 // raised only while it is current, under Pairs.mu
	keys      []pairKey
	directory order.Directory
}

// from returns the pairs from k on, and whether k is one.
func (l *pairList) from(k pairKey) ([]pairKey, bool) {
	i, found := l.directory.Search(l.keys, k)
	return l.keys[i:], found
}

// pairSet is the pairs of one evaluation: those that are in just one of two lists.
// So a few changes need a copy of the short list only.
type pairSet struct {
	base, edits *pairList
	count       int
}

func newPairSet(keys []pairKey) pairSet {
	return pairSet{&pairList{keys: keys}, new(pairList), len(keys)}
}

func (s pairSet) addReaders(n int32) {
	s.base.readers.Add(n)
	s.edits.readers.Add(n)
}

func (s pairSet) has(k pairKey) bool {
	_, inBase := s.base.from(k)
	_, inEdits := s.edits.from(k)
	return inBase != inEdits
}

// all yields the pairs in order.
func (s pairSet) all(yield func(pairKey) bool) {
	a, b := s.base.keys, s.edits.keys
	for more := true; more && len(a)+len(b) > 0; {
		c := len(b) - len(a) // for when one has run out
		if len(a) > 0 && len(b) > 0 {
			c = a[0].Compare(b[0])
		}
		switch {
		case c < 0:
			more, a = yield(a[0]), a[1:]
		case c > 0:
			more, b = yield(b[0]), b[1:]
		default:
			a, b = a[1:], b[1:]
		}
	}
}

// appendExclusive appends, in order, the pairs that are in just one of two lists. It
// is for a second list that is short.
func appendExclusive(dst, a, b []pairKey) []pairKey {
	dst = slices.Grow(dst, len(a)+len(b))
	for _, k := range b {
		n := 0
		for n+8 < len(a) && a[n+8].Compare(k) < 0 {
			n += 8
		}
		for n < len(a) && a[n].Compare(k) < 0 {
			n++
		}
		if dst, a = append(dst, a[:n]...), a[n:]; len(a) > 0 && a[0].Compare(k) == 0 {
			a = a[1:]
		} else {
			dst = append(dst, k)
		}
	}
	return append(dst, a...)
}
