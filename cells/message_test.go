package cells_test

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/vicinity/vicinity/cells"
	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// garbler is a transport that changes the messages and records for cell 0.
type garbler struct {
	cells.Memory
	mu     sync.Mutex
	change func(data []byte, record bool) []byte
}

func (g *garbler) set(change func([]byte, bool) []byte) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.change = change
}

func (g *garbler) garble(to int, data []byte, record bool) []byte {
	g.mu.Lock()
	defer g.mu.Unlock()
	if to != 0 || g.change == nil {
		return data
	}
	return g.change(slices.Clone(data), record)
}

func (g *garbler) Send(ctx context.Context, to int, data []byte) error {
	return g.Memory.Send(ctx, to, g.garble(to, data, false))
}

func (g *garbler) Append(ctx context.Context, from, to int, data []byte) (uint64, error) {
	return g.Memory.Append(ctx, from, to, g.garble(to, data, true))
}

func TestBadMessagesAreCountedAndHarmNothing(t *testing.T) {
	bus := new(garbler)
	inWorld(t, bus, func(t *testing.T, w world) {
		var message []byte
		bus.set(func(data []byte, record bool) []byte {
			if !record {
				message = data
			}
			return data
		})
		w[0].watch(100, 10)
		w[1].put(1, 105)
		w.run(3)
		bus.set(nil)
		for i := range message {
			flipped := slices.Clone(message)
			flipped[i] ^= 2
			for _, bad := range [][]byte{flipped, message[:i]} {
				ok(t, bus.Send(t.Context(), 0, bad))
				ok(t, second(bus.Append(t.Context(), 1, 0, bad)))
			}
		}
		w.tick(func() { w[1].put(1, 99) })
		for range 3 {
			w.run(1)
			w[0].saw([]uint64{1})
		}
		is(t, w[0].faults[0], cells.ErrMessage)
		if s := w[0].Stats(); s.BadMessages != uint64(4*len(message)) || s.Arrived != 1 || !strings.Contains(w[0].faults[0].Error(), "version 3") {
			t.Errorf("%+v, %v", s, w[0].faults[0])
		}
	})
}

// splice overwrites part of a message, and mends its checksum so that the
// decoders behind that are reached.
func splice(data []byte, at uint16, patch []byte, cut bool) []byte {
	const header = 9
	i := header + int(at)%(len(data)-header)
	if n := copy(data[i:], patch); cut || n < len(patch) {
		data = append(data[:i], patch...)
	}
	binary.LittleEndian.PutUint32(data[1:], crc32.ChecksumIEEE(data[5:]))
	return data
}

// FuzzMessages garbles one tick's questions, answers and handovers, or a save.
func FuzzMessages(f *testing.F) {
	for at := uint16(0); at < 330; at += 11 {
		f.Add(uint8(at%3), at, []byte{0xff, byte(at)}, at%2 == 0)
	}
	f.Fuzz(func(t *testing.T, target uint8, at uint16, patch []byte, cut bool) {
		bus := new(garbler)
		inWorld(t, bus, func(t *testing.T, w world) {
			for i, n := range w[:2] {
				rule, err := fov.AddRule(n.views, "rule", n.name.Select(), func(*fov.Candidate, []int) fov.Selection { return fov.Everything })
				ok(t, err)
				n.names[uint64(i)] = "name"
				n.put(uint64(i), 99+2*float64(i))
				ok(t, n.views.Put(1, fov.Observer{
					Shape: geom.Circle(geom.Vec{}, 9), Predicate: rule.With([]int{1}), Follow: &zones.Hit{ID: uint64(i)}, Nearest: 2, ExitMargin: 1,
				}))
			}
			w.run(2)
			bus.set(func(data []byte, record bool) []byte {
				if record != (target%3 == 1) || target%3 == 2 {
					return data
				}
				return splice(data, at, patch, cut)
			})
			w.tick(func() { w[1].put(1, 99) })
			bus.set(nil)
			if target%3 == 2 {
				data, err := w[0].Section("").Save()
				ok(t, err)
				w[0].Close()
				w[0] = newNode(t, bus, 0)
				if install, err := w[0].Section("").Load(splice(data, at, patch, cut)); err == nil {
					install()
				}
			}
			var err error
			for i := 0; i < 3 && err == nil; i++ {
				err = w.try(func() {})
			}
			if _, panicked := errors.AsType[*jobs.PanicError](errors.Join(append(w[0].faults, err)...)); panicked || err != nil && target%3 == 0 {
				t.Fatal(err, w[0].faults)
			}
		})
	})
}
