package zones

import (
	"encoding/binary"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/vicinity/vicinity/internal/cut"
)

// lifetimesFormat is the first number in the sections of an Expiry and of Keys. The
// rest are varints too, but for the bytes of keys.
const lifetimesFormat = 1

func appendNumbers(b []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

// numberReader takes values from the front of data. After a failure every value is zero.
type numberReader struct {
	data []byte
	err  error
}

// readLifetimes begins to read a section of the given layer.
func readLifetimes(data []byte, layer LayerID) *numberReader {
	r := &numberReader{data: data}
	if format := r.number(); format > lifetimesFormat {
		r.fail(fmt.Errorf("%w: it is in format %d, and this build reads up to %d", ErrVersion, format, lifetimesFormat))
	}
	if saved := r.number(); saved != uint64(layer) {
		r.fail(fmt.Errorf("%w: the section is of layer %d, not %d", ErrLayer, saved, layer))
	}
	return r
}

func (r *numberReader) fail(err error) {
	if r.data = nil; r.err == nil {
		r.err = err
	}
}

func (r *numberReader) require(ok bool, cause string) {
	if !ok {
		r.fail(fmt.Errorf("%w: %s", ErrCorrupt, cause))
	}
}

func (r *numberReader) number() uint64 {
	n, size := binary.Uvarint(r.data)
	if r.require(size > 0, "a number is incomplete or too long"); r.err != nil {
		return 0
	}
	r.data = r.data[size:]
	return n
}

// count reads the number of items that follow, each at least size bytes long.
func (r *numberReader) count(size int) int {
	n := r.number()
	if r.require(n <= uint64(len(r.data)/size), "a length exceeds the data"); r.err != nil {
		return 0
	}
	return int(n)
}

func (r *numberReader) bytes() (b []byte) {
	n := r.count(1)
	b, r.data = r.data[:n], r.data[n:]
	return b
}

func (r *numberReader) end() error {
	r.require(len(r.data) == 0, "bytes after the end")
	return r.err
}

// Section returns the tick of each entry's last write, to save and load with the
// index. After a load without it, every entry counts as written in the next tick.
func (e *Expiry) Section(name string) Section {
	return Section{Name: name, Save: e.save, Load: e.load, Changes: e.changes, Merge: e.merge}
}

func (e *Expiry) save() ([]byte, error) {
	l, hub := e.layer, e.layer.index.hub
	l.mu.Lock()
	times := writeTimes{rows: slices.Clone(e.times.rows)}
	n := len(e.times.rowOf)
	l.mu.Unlock()
	data := appendNumbers(nil, lifetimesFormat, uint64(l.id), uint64(n))
	for id, tick := range times.all() {
		data = appendNumbers(data, id, tick)
	}
	var expired []uint64
	for id, until := range hub.Expired.All(uint8(l.id)) {
		expired = append(expired, id, until-min(until, hub.Cut.Seq))
	}
	return appendNumbers(appendNumbers(data, uint64(len(expired)/2)), expired...), nil
}

func (e *Expiry) load(data []byte) (install func(), err error) {
	l, hub := e.layer, e.layer.index.hub
	r := readLifetimes(data, l.id)
	var times writeTimes
	for range r.count(2) {
		id, tick := r.number(), r.number()
		r.require(tick != freeRow && times.set(id, tick), "an entry is repeated, or has no tick")
	}
	expired := make([]struct{ id, left uint64 }, r.count(2))
	for i := range expired {
		expired[i].id, expired[i].left = r.number(), min(r.number(), cut.GoneKept)
	}
	if err := r.end(); err != nil {
		return nil, err
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		for id, tick := range e.times.all() { // committed since the entries were installed
			times.set(id, tick)
		}
		// A commit may have come between the saved entries and the saved times.
		e.times, e.partial = times, true
		e.doubtful = slices.AppendSeq(e.doubtful, maps.Keys(times.rowOf))
		for _, x := range expired {
			hub.Expired.Add(uint8(l.id), x.id, hub.Cut.Seq+x.left)
		}
	}, nil
}

// Section returns the table, to give to a save, a load or a journal. Without it the
// entries come back with no keys. A load replaces every key, so let none be in use meanwhile.
func (k *Keys[K]) Section(name string) Section {
	return Section{Name: name, Save: k.save, Load: k.load, Changes: func() ([]byte, error) { return k.changes(name) }, Merge: k.merge}
}

func (k *Keys[K]) save() ([]byte, error) {
	k.mu.Lock()
	records, last := k.table.Load().sorted(), k.last
	k.mu.Unlock()
	return k.encode(records, last), nil
}

func (k *Keys[K]) encode(records []*keyRecord[K], last uint64) []byte {
	data := appendNumbers(nil, lifetimesFormat, uint64(k.layer.id), last, uint64(len(records)))
	for _, r := range records {
		key := reflect.ValueOf(&r.key).Elem() // generic code has no other way to tell a string from an array
		if data = appendNumbers(data, r.id, uint64(key.Len())); key.Kind() == reflect.String {
			data = append(data, key.String()...)
		} else {
			data = append(data, key.Bytes()...)
		}
	}
	return data
}

func (k *Keys[K]) load(data []byte) (install func(), err error) {
	r := readLifetimes(data, k.layer.id)
	table, last, previous := newKeyTable[K](), r.number(), uint64(0)
	r.require(last < 1<<63, "the last ID is out of range")
	for n := r.count(2); n > 0 && r.err == nil; n-- {
		record := &keyRecord[K]{id: r.number()}
		if key, b := reflect.ValueOf(&record.key).Elem(), r.bytes(); key.Kind() == reflect.String {
			key.SetString(string(b))
		} else {
			r.require(copy(key.Bytes(), b) == len(b) && len(b) == key.Len(), "a key is not 16 bytes long")
		}
		_, repeated := table.byKey.Load(record.key)
		r.require(!repeated && previous < record.id && record.id <= last, "a key or an ID is repeated or out of order")
		table.add(record)
		previous = record.id
	}
	if err := r.end(); err != nil {
		return nil, err
	}
	return func() {
		k.mu.Lock()
		k.table.Store(table)
		k.last, k.checks = last, nil
		k.mu.Unlock()
		k.noteReplaced()
	}, nil
}
