package zones

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

// Keys gives a layer's entries their IDs, for a program that knows them by strings or
// UUIDs. Make one with [NewKeys]. It is safe for concurrent use. Only giving a new key
// its ID takes a lock.
//
// IDs count up from 1, and none is given twice. The count skips past the entries that the
// layer has when the table is made, and past those of a load without [Keys.Section].
//
// A key is forgotten once its entry has been absent, and the key neither placed nor
// assigned, for 1,024 to 2,048 fences. Until then the events of its leaving can still be
// looked up. With a [Journal]'s feed, it is also kept until those events are acknowledged.
type Keys[K ~string | ~[16]byte] struct {
	layer *Layer
	table atomic.Pointer[keyTable[K]]

	mu      sync.Mutex // serializes changes to the table, and guards the rest
	last    uint64     // ID
	fences  uint64
	checks  []keyCheck[K] // by when they are due
	journal keysJournal
}

type keyTable[K comparable] struct {
	byKey *xsync.MapOf[K, *keyRecord[K]]
	byID  *xsync.MapOf[uint64, *keyRecord[K]]
}

// keyRecord is a key and its ID. Forgetting it must not race with a write under that ID:
//
//  1. A user adds to uses before it takes the ID, and takes none if the record is
//     forgotten. Place counts as under way until it has written.
//  2. A fence reads uses, and GoneKept fences later finds the entry absent. If no use was
//     under way at the first reading, every earlier Place has been applied by then.
//  3. It sets forgotten by a compare-and-swap from that reading, which fails if there
//     has been a use since.
type keyRecord[K comparable] struct {
	key  K
	id   uint64
	uses atomic.Uint64

	checking, removed bool // it has a check, and its entry was removed after that began; under Keys.mu
}

// The parts of keyRecord.uses.
const (
	forgotten    = 1
	useUnderWay  = 2 // 23 bits count these
	useBegun     = 1 << 24
	usesUnderWay = useBegun - useUnderWay
)

// keyCheck is a key whose entry may be absent.
type keyCheck[K comparable] struct {
	record    *keyRecord[K]
	uses, due uint64
}

// NewKeys returns an empty table for a layer, all of whose IDs should come from it. The
// table lasts as long as the index. It fails with [ErrLayer] if there is no such layer,
// or the layer has a table.
func NewKeys[K ~string | ~[16]byte](index *Index, layer LayerID) (*Keys[K], error) {
	l, err := layerFor(index, layer)
	if err != nil {
		return nil, err
	}
	k := &Keys[K]{layer: l}
	k.table.Store(newKeyTable[K]())
	snap := index.Snapshot()
	defer snap.Release()
	for e, err := range snap.All(Filter{Layers: Only(layer)}) {
		if err != nil {
			return nil, err
		}
		k.skipID(e.ID)
	}
	if !l.lifetimes.keys.CompareAndSwap(nil, new(keyKeeper(k))) {
		return nil, fmt.Errorf("%w %q: it has Keys already", ErrLayer, l.opts.Name)
	}
	return k, nil
}

func newKeyTable[K comparable]() *keyTable[K] {
	return &keyTable[K]{xsync.NewMapOf[K, *keyRecord[K]](), xsync.NewMapOfWithHasher[uint64, *keyRecord[K]](write.Hash)}
}

// add stores the ID's side first, so whoever is given the ID can look it up.
func (t *keyTable[K]) add(r *keyRecord[K]) {
	t.byID.Store(r.id, r)
	t.byKey.Store(r.key, r)
}

func (t *keyTable[K]) sorted() []*keyRecord[K] {
	records := make([]*keyRecord[K], 0, t.byID.Size())
	t.byID.Range(func(_ uint64, r *keyRecord[K]) bool {
		records = append(records, r)
		return true
	})
	slices.SortFunc(records, func(a, b *keyRecord[K]) int { return cmp.Compare(a.id, b.id) })
	return records
}

// Place is [Layer.Place] for a key, which gets an ID if it has none.
func (k *Keys[K]) Place(key K, box geom.Box, categories ...uint64) error {
	if !write.Valid(&box) {
		return fmt.Errorf("zones: place key %v: %w", key, box.Check())
	}
	r := k.use(key, useBegun+useUnderWay)
	defer r.uses.Add(^uint64(useUnderWay - 1))
	return k.layer.Place(r.id, box, categories...)
}

// Assign returns a key's ID, and gives it one if it has none. It is for writes other than
// [Keys.Place], such as those of a batch. Make them within 1,024 fences.
func (k *Keys[K]) Assign(key K) uint64 { return k.use(key, useBegun).id }

func (k *Keys[K]) use(key K, uses uint64) *keyRecord[K] {
	if r, ok := k.table.Load().byKey.Load(key); ok && r.uses.Add(uses)&forgotten == 0 {
		return r
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	table := k.table.Load()
	if r, ok := table.byKey.Load(key); ok {
		r.uses.Add(uses)
		return r
	}
	k.last++
	r := &keyRecord[K]{key: key, id: k.last}
	r.uses.Store(uses)
	table.add(r)
	k.check(r)
	return r
}

// ID returns a key's ID, if it has one. Its entry may be absent.
func (k *Keys[K]) ID(key K) (uint64, bool) {
	if r, ok := k.table.Load().byKey.Load(key); ok {
		return r.id, true
	}
	return 0, false
}

// Key returns the key that has an ID, if one has.
func (k *Keys[K]) Key(id uint64) (key K, ok bool) {
	if r, ok := k.table.Load().byID.Load(id); ok {
		return r.key, true
	}
	return key, false
}

// Len returns the number of keys, with those whose entries have recently gone.
func (k *Keys[K]) Len() int { return k.table.Load().byID.Size() }

// check has a later fence look for a record's entry. The caller holds k.mu.
func (k *Keys[K]) check(r *keyRecord[K]) {
	if r.removed = r.checking; !r.checking {
		r.checking = true
		k.checks = append(k.checks, keyCheck[K]{r, r.uses.Load(), k.fences + cut.GoneKept})
	}
}

func (k *Keys[K]) noteRemoved(id uint64) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if r, ok := k.table.Load().byID.Load(id); ok {
		k.check(r)
	}
}

func (k *Keys[K]) noteReplaced() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, r := range k.table.Load().sorted() {
		k.check(r)
	}
}

// skipIDs keeps new keys from taking over the entries of a view.
func (k *Keys[K]) skipIDs(view *store.View) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for r := range view.All() {
		k.skipID(r.ID)
	}
}

// skipID counts on from an ID, unless it is so high that the count could run out. The
// count never gets that far by itself. The caller holds k.mu, or has not shared k.
func (k *Keys[K]) skipID(id uint64) {
	if id < 1<<62 {
		k.last = max(k.last, id)
	}
}

// forgetGone makes the checks that are due. Each fence calls it once.
func (k *Keys[K]) forgetGone(view *store.View) {
	k.mu.Lock()
	defer k.mu.Unlock()
	table, lag := k.table.Load(), k.layer.index.feedLag()
	for len(k.checks) > 0 && k.checks[0].due+lag <= k.fences {
		c, r := k.checks[0], k.checks[0].record
		k.checks[0], k.checks, r.checking = keyCheck[K]{}, k.checks[1:], false
		switch _, present := view.Get(r.id); {
		case present && !r.removed:
		case !r.removed && c.uses&usesUnderWay == 0 && r.uses.CompareAndSwap(c.uses, c.uses|forgotten):
			table.byKey.Delete(r.key)
			if table.byID.Delete(r.id); k.journal.section != "" {
				k.journal.forgotten = append(k.journal.forgotten, r.id)
			}
		default:
			k.check(r)
		}
	}
	if k.fences++; len(k.checks) == 0 {
		k.checks = nil
	}
}
