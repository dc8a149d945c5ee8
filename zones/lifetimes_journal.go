package zones

import (
	"cmp"
	"maps"
	"slices"

	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/write"
)

// expiryJournal is what an Expiry has for its section's next Changes. The layer's lock guards it.
type expiryJournal struct {
	on      bool     // Changes has been called
	seq     uint64   // of the cut at the last call
	written []uint64 // IDs, some perhaps several times
	expired []expiredEntry
}

// expiredEntry is an ID, and the last cut at which it is remembered as expired.
type expiredEntry struct{ id, until uint64 }

func (j *expiryJournal) note(id uint64) {
	if !j.on {
		return
	}
	if n := len(j.written); n == cap(j.written) && n > 1024 { // repeats must not pile up between records
		slices.Sort(j.written)
		j.written = slices.Grow(slices.Compact(j.written), n/2)
	}
	j.written = append(j.written, id)
}

// changes has the form of a save, with only the entries that were written and those that
// have expired since. The number of fences since comes last.
func (e *Expiry) changes() ([]byte, error) {
	l, hub, j := e.layer, e.layer.index.hub, &e.journal
	l.mu.Lock()
	defer l.mu.Unlock()
	if !j.on {
		j.on = true
		for id, tick := range e.times.all() {
			if tick == nextTick {
				j.note(id)
			}
		}
	}
	data, had := appendNumbers(nil, lifetimesFormat, uint64(l.id), uint64(len(j.written))), len(j.written)
	j.written = slices.DeleteFunc(j.written, func(id uint64) bool {
		tick := uint64(freeRow)
		if row, ok := e.times.rowOf[id]; ok {
			tick = e.times.rows[row].tick
		}
		// To merge, a written entry has come back. It has not if the write was refused.
		if until, ok := hub.Expired.Until(uint8(l.id), id); ok {
			j.expired = append(j.expired, expiredEntry{id, until})
		}
		data = appendNumbers(data, id, tick)
		return tick != nextTick // or else the next fence changes it
	})
	if len(j.written) == 0 {
		j.written = memory.Trimmed(j.written, 2*had+1024)
	}
	j.expired = slices.DeleteFunc(j.expired, func(x expiredEntry) bool { return !hub.Expired.Has(uint8(l.id), x.id) })
	data = appendNumbers(data, uint64(len(j.expired)))
	for _, x := range j.expired {
		data = appendNumbers(data, x.id, x.until-min(x.until, hub.Cut.Seq))
	}
	data = appendNumbers(data, hub.Cut.Seq-j.seq)
	j.seq, j.expired = hub.Cut.Seq, nil
	return data, nil
}

// merge keeps the times of some entries that have gone. The first fence drops those.
func (e *Expiry) merge(saved []byte, changes [][]byte) ([]byte, error) {
	var times writeTimes
	expired, seq := make(map[uint64]uint64), uint64(0)
	for i, data := range append([][]byte{saved}, changes...) {
		r := readLifetimes(data, e.layer.id)
		for range r.count(2) {
			id, tick := r.number(), r.number()
			if delete(expired, id); tick == freeRow {
				times.remove(id)
			} else {
				times.set(id, tick)
			}
		}
		added := make([]expiredEntry, r.count(2))
		for i := range added {
			added[i] = expiredEntry{r.number(), min(r.number(), cut.GoneKept)}
		}
		if i > 0 {
			seq += min(r.number(), cut.GoneKept+1)
		}
		if err := r.end(); err != nil {
			return nil, err
		}
		for _, x := range added {
			expired[x.id] = seq + x.until
		}
	}
	data := appendNumbers(nil, lifetimesFormat, uint64(e.layer.id), uint64(len(times.rowOf)))
	for id, tick := range times.all() {
		data = appendNumbers(data, id, tick)
	}
	maps.DeleteFunc(expired, func(_, until uint64) bool { return until < seq })
	data = appendNumbers(data, uint64(len(expired)))
	for _, id := range slices.SortedFunc(maps.Keys(expired), func(a, b uint64) int { return cmp.Compare(expired[a], expired[b]) }) {
		data = appendNumbers(data, id, expired[id]-seq)
	}
	return data, nil
}

// noteRecovered counts the commits since a journal's last tick as writes, since the
// section knows nothing of them.
func (l *Layer) noteRecovered(ids []uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, id := range ids {
		l.lifetimes.noteOne(id, write.OpPut)
	}
}

// keysJournal is how much of a Keys has been logged. Keys.mu guards it.
//
// A Versioned commit may be on disk long before the next record, and its IDs must not be
// given again after a crash. So commits log the new keys too, and merge takes repeats.
type keysJournal struct {
	section             string // empty until Changes has been called
	recorded, committed uint64 // the last ID that records have, and that commits have
	forgotten           []uint64
}

// changes has the form of a save with only the new keys, and then the IDs of those forgotten.
func (k *Keys[K]) changes(section string) ([]byte, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	j := &k.journal
	if j.section == "" {
		*j = keysJournal{section: section, recorded: k.last, committed: k.last}
	}
	if j.recorded == k.last && len(j.forgotten) == 0 {
		return nil, nil
	}
	data := appendNumbers(k.encodeAfter(j.recorded), j.forgotten...)
	j.recorded, j.forgotten = k.last, nil
	return data, nil
}

// forCommit returns the keys that no commit has logged yet, as a section's changes.
func (k *Keys[K]) forCommit() (section string, data []byte) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if j := &k.journal; j.section != "" && j.committed != k.last {
		section, data, j.committed = j.section, k.encodeAfter(j.committed), k.last
	}
	return section, data
}

func (k *Keys[K]) encodeAfter(id uint64) []byte {
	var records []*keyRecord[K]
	for table := k.table.Load(); id < k.last; id++ {
		if r, ok := table.byID.Load(id + 1); ok {
			records = append(records, r)
		}
	}
	return k.encode(records, k.last)
}

func (k *Keys[K]) merge(saved []byte, changes [][]byte) ([]byte, error) {
	keys, ids, last := make(map[uint64][]byte), make(map[string]uint64), uint64(0)
	for _, data := range append([][]byte{saved}, changes...) {
		r := readLifetimes(data, k.layer.id)
		last = max(last, r.number())
		for range r.count(2) {
			// A key that was forgotten and came back has its later ID, in whatever order they were logged.
			if id, key := r.number(), r.bytes(); id >= ids[string(key)] {
				delete(keys, ids[string(key)])
				keys[id], ids[string(key)] = key, id
			}
		}
		for len(r.data) > 0 {
			delete(keys, r.number())
		}
		if err := r.end(); err != nil {
			return nil, err
		}
	}
	data := appendNumbers(nil, lifetimesFormat, uint64(k.layer.id), last, uint64(len(keys)))
	for _, id := range slices.Sorted(maps.Keys(keys)) {
		data = append(appendNumbers(data, id, uint64(len(keys[id]))), keys[id]...)
	}
	return data, nil
}
