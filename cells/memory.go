package cells

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/zones"
)

// Memory is the [Transport] for cells in one process. Its log lasts as long as
// it does: to outlive the process, save it too, with [Memory.Section]. The zero
// Memory is ready to use, and safe for concurrent use.
type Memory struct {
	once   sync.Once
	byCell *xsync.MapOf[int, *listener]
	made   *xsync.MapOf[int, *shared] // the cells that have yet to start

	mu    sync.Mutex // guards the log, which messages do not wait for
	log   []Record
	seq   uint64
	grown chan struct{} // closed by the next Append; nil if nobody waits
}

type listener struct{ deliver func([]byte) }

func (m *Memory) listeners() *xsync.MapOf[int, *listener] {
	m.once.Do(func() { m.byCell, m.made = xsync.NewMapOf[int, *listener](), xsync.NewMapOf[int, *shared]() })
	return m.byCell
}

// add notes a cell until it starts or ends, and returns all such cells.
func (m *Memory) add(s *shared) *xsync.MapOf[int, *shared] {
	m.listeners()
	m.made.Store(s.config.Cell, s)
	context.AfterFunc(s.ctx, func() {
		m.made.Compute(s.config.Cell, func(last *shared, found bool) (_ *shared, remove bool) { return last, !found || last == s })
	})
	return m.made
}

// MaxMessage returns 16 MiB.
func (m *Memory) MaxMessage() int { return 16 << 20 }

// Listen implements [Transport]. It replaces the cell's last listener.
func (m *Memory) Listen(ctx context.Context, cell int, deliver func(message []byte)) error {
	l := &listener{deliver}
	m.listeners().Store(cell, l)
	m.made.Delete(cell)
	context.AfterFunc(ctx, func() {
		m.listeners().Compute(cell, func(last *listener, found bool) (_ *listener, remove bool) { return last, !found || last == l })
	})
	return nil
}

// Send implements [Transport]. It delivers the message before it returns.
func (m *Memory) Send(_ context.Context, to int, message []byte) error {
	if l, ok := m.listeners().Load(to); ok {
		l.deliver(message)
	}
	return nil
}

// Append implements [Transport].
func (m *Memory) Append(_ context.Context, from, to int, data []byte) (seq uint64, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.seq++
	m.log = append(m.log, Record{m.seq, from, to, data})
	if m.grown != nil {
		close(m.grown)
		m.grown = nil
	}
	return m.seq, nil
}

// Read implements [Transport].
func (m *Memory) Read(ctx context.Context, cell, _ int, after uint64, deliver func(Record)) error {
	var records []Record
	for ctx.Err() == nil {
		m.mu.Lock()
		first, _ := slices.BinarySearchFunc(m.log, after+1, func(r Record, seq uint64) int { return cmp.Compare(r.Seq, seq) })
		records, after = append(records[:0], m.log[first:]...), max(after, m.seq)
		if m.grown == nil {
			m.grown = make(chan struct{})
		}
		grown := m.grown
		m.mu.Unlock()
		for _, r := range records {
			if r.From == cell || r.To == cell {
				deliver(r)
			}
		}
		select {
		case <-grown:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// Trim implements [Transport].
func (m *Memory) Trim(_ context.Context, from, to int, through uint64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.log = slices.DeleteFunc(m.log, func(r Record) bool { return r.From == from && r.To == to && r.Seq <= through })
	return nil
}

// Section returns the log, to save with the last of the cells to be saved, and
// to load before any of them starts. Call [Cell.Saved] only once that is stored.
func (m *Memory) Section(name string) zones.Section {
	return zones.Section{Name: name, Save: m.save, Load: m.load}
}

func (m *Memory) save() ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := codec.NewWriter(envelope(0, 0)).Uint(m.seq)
	for _, r := range m.log {
		w.Uint(r.Seq).Int(r.From).Int(r.To).Bytes(r.Data)
	}
	return seal(w.Data), nil
}

func (m *Memory) load(data []byte) (install func(), err error) {
	r := unseal(0, slices.Clone(data))
	var log []Record
	seq := r.Upto(maxTick)
	for last := uint64(0); len(r.Data) > 0; last = log[len(log)-1].Seq {
		log = append(log, Record{r.Upto(seq), r.Int(maxCells), r.Int(maxCells), r.Bytes()})
		r.Require(log[len(log)-1].Seq > last, "records out of order")
	}
	if r.Err != nil {
		return nil, fmt.Errorf("cells: load the log: %w: %w", unreadable(data), r.Err)
	}
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.log, m.seq = log, seq
	}, nil
}
