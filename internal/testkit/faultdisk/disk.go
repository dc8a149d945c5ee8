// Package faultdisk is a directory in memory, for a journal's tests. It knows what has
// been synced, loses or tears the rest in a power cut, and can fail any change.
package faultdisk

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"sync"

	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/journal"
	"github.com/vicinity/vicinity/zones"
)

// ErrFault is what a failing call returns.
var ErrFault = errors.New("the disk has failed")

// Op is a call that changes the disk.
type Op struct {
	Kind string // "lock", "create", "write", "rewrite", "sync", "truncate", "rename", "remove" or "sync directory"
	Name string
}

// Fault is what becomes of a call.
type Fault int

// The faults.
const (
	None   Fault = iota
	Fail         // a write stores a part, and what a sync had to write never reaches the disk
	Stop         // as Fail for a write; then the process is gone, and no call has any effect
	Ignore       // it reports success and does nothing
)

// Disk implements [journal.Files]. It is safe for concurrent use.
type Disk struct {
	// Before, if not nil, is asked about each change. It may block.
	Before func(Op) Fault

	mu      sync.Mutex
	stopped bool
	names   map[string]*content
	synced  map[string]*content
	pending []rename // that lead from synced to names
}

// rename is a change of names. With no from it creates, and with no to it removes.
type rename struct {
	from, to string
	content  *content
}

func (r rename) apply(names map[string]*content) {
	if delete(names, r.from); r.to != "" {
		names[r.to] = r.content
	}
}

type content struct {
	data   []byte
	synced int    // bytes
	lost   []bool // by byte: a failed sync gave up on it
	redone []int  // bytes that have been written again since the last sync
}

// New returns a disk that has some files, all synced.
func New(files map[string][]byte) *Disk {
	d := &Disk{names: map[string]*content{}}
	for name, data := range files {
		d.names[name] = &content{data: slices.Clone(data), synced: len(data), lost: make([]bool, len(data))}
	}
	d.synced = maps.Clone(d.names)
	return d
}

// Serve has the next journal of an index use d, whatever directory it names.
func (d *Disk) Serve(index *zones.Index) {
	cut.Of(index).Journal.Wrap = func(journal.Files) journal.Files { return d }
}

// Files returns a copy of what can be read now.
func (d *Disk) Files() map[string][]byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	files := map[string][]byte{}
	for name, c := range d.names {
		files[name] = slices.Clone(c.data)
	}
	return files
}

// Restart is for the next process, after one that has ended. Nothing is lost, and
// nothing more is synced.
func (d *Disk) Restart() { d.stopped = false }

// CutPower returns what is left of d after a power cut. Each change of a name that was
// not synced is kept or not. Of such bytes a part is left, with holes in it.
func (d *Disk) CutPower(rng *rand.Rand) *Disk {
	names, files := maps.Clone(d.synced), map[string][]byte{}
	for _, r := range d.pending {
		if rng.IntN(2) == 0 {
			r.apply(names)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		c := names[name]
		data := slices.Clone(c.data[:min(len(c.data), c.synced+rng.IntN(2*(len(c.data)-c.synced)+1))])
		for sector := range slices.Chunk(data[c.synced:], 64) {
			if rng.IntN(8) == 0 {
				clear(sector)
			}
		}
		for i := range data {
			if c.lost[i] {
				data[i] = 0
			}
		}
		files[name] = data
	}
	return New(files)
}

// change makes a change, or calls failed in its place.
func (d *Disk) change(op Op, do, failed func()) error {
	fault := None
	if d.Before != nil {
		fault = d.Before(op)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.stopped:
		return ErrFault
	case fault == None:
		do()
	case fault != Ignore:
		if d.stopped = fault == Stop; failed != nil {
			failed()
		}
		return ErrFault
	}
	return nil
}

func (d *Disk) rename(r rename) {
	r.apply(d.names)
	d.pending = append(d.pending, r)
}

// Lock keeps nobody out.
func (d *Disk) Lock() (io.Closer, error) {
	return io.NopCloser(nil), d.change(Op{Kind: "lock"}, func() {}, nil)
}

// List implements [journal.Files].
func (d *Disk) List() ([]string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Sorted(maps.Keys(d.names)), nil
}

// Open implements [journal.Files].
func (d *Disk) Open(name string, flag int) (journal.File, error) {
	if flag&os.O_CREATE != 0 {
		if err := d.change(Op{"create", name}, func() { d.rename(rename{"", name, new(content)}) }, nil); err != nil {
			return nil, err
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.names[name] == nil {
		return nil, fs.ErrNotExist
	}
	return &file{d, name, d.names[name]}, nil
}

// Rename implements [journal.Files].
func (d *Disk) Rename(from, to string) error {
	return d.change(Op{"rename", from}, func() { d.rename(rename{from, to, d.names[from]}) }, nil)
}

// Remove implements [journal.Files].
func (d *Disk) Remove(name string) error {
	return d.change(Op{"remove", name}, func() { d.rename(rename{from: name}) }, nil)
}

// Sync implements [journal.Files].
func (d *Disk) Sync() error {
	return d.change(Op{Kind: "sync directory"}, func() { d.synced, d.pending = maps.Clone(d.names), nil }, nil)
}

// file only appends, or writes the same bytes again, as a journal does.
type file struct {
	disk *Disk
	name string
	*content
}

func (f *file) Write(p []byte) (n int, err error) {
	store := func(p []byte) {
		f.data, f.lost, n = append(f.data, p...), append(f.lost, make([]bool, len(p))...), len(p)
	}
	if err := f.disk.change(Op{"write", f.name}, func() { store(p) }, func() { store(p[:len(p)/2]) }); err != nil {
		return n, err
	}
	return len(p), nil
}

func (f *file) WriteAt(p []byte, offset int64) (n int, err error) {
	err = f.disk.change(Op{"rewrite", f.name}, func() {
		n = copy(f.data[offset:], p)
		for i := range n {
			f.redone = append(f.redone, int(offset)+i)
		}
	}, nil)
	return n, err
}

func (f *file) Sync() error {
	return f.disk.change(Op{"sync", f.name}, func() {
		for _, i := range f.redone {
			f.lost[i] = false
		}
		f.synced, f.redone = len(f.data), nil
	}, func() {
		if !f.disk.stopped {
			f.redone = nil
			for i := f.synced; i < len(f.data); i++ {
				f.lost[i] = true
			}
		}
	})
}

func (f *file) Truncate(size int64) error {
	return f.disk.change(Op{"truncate", f.name}, func() {
		f.data, f.lost, f.synced = f.data[:size], f.lost[:size], min(f.synced, int(size))
	}, nil)
}

func (f *file) ReadAt(p []byte, offset int64) (n int, err error) {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	if n = copy(p, f.data[min(offset, int64(len(f.data))):]); n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (f *file) Seek(int64, int) (int64, error) {
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	return int64(len(f.data)), nil
}

func (f *file) Close() error { return nil }
