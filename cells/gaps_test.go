package cells_test

import (
	"context"
	"math"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/vicinity/vicinity/cells"
	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

// muted is one cell's transport, which can lose all the messages that it sends.
type muted struct {
	cells.Transport
	on atomic.Bool
}

func (m *muted) Send(ctx context.Context, to int, message []byte) error {
	if m.on.Load() {
		return nil
	}
	return m.Transport.Send(ctx, to, message)
}

func TestASilentCellIsNamedThoughItWasNotAsked(t *testing.T) {
	bus := new(cells.Memory)
	inWorld(t, bus, func(t *testing.T, w world) {
		line := &muted{Transport: bus}
		w[2] = newNode(t, line, 2)
		w[0].watch(10, 5)
		w.run(3)
		line.on.Store(true)
		w.tick(func() { ok(t, w[2].index.Put(1, geom.Rect(0, 0, 500, 1))) })
		for range 3 {
			w.run(1)
			w[0].saw(nil, 2)
		}
		line.on.Store(false)
		w.run(4)
		w[0].saw([]uint64{1})
	})
}

func TestAnEntryBetweenTwoCellsThatWereNotAskedIsMissed(t *testing.T) {
	bus := new(stuck)
	inWorld(t, bus, func(t *testing.T, w world) {
		w[0].watch(10, 5)
		ok(t, w[1].index.Put(1, geom.Rect(0, 0, 390, 1)))
		w.run(4)
		bus.set(true)
		w.tick(func() { ok(t, w[1].index.Put(1, geom.Rect(6, 0, 396, 1))) })
		w.run(1)
		for range 4 {
			w.run(1)
			w[0].saw(nil, 1)
		}
		bus.land(t)
		w.run(5)
		w[0].saw([]uint64{1})
	})
}

func TestACellThatJoinsWithALongerReachIsNamed(t *testing.T) {
	bus := new(cells.Memory)
	inWorld(t, bus, func(t *testing.T, w world) {
		w[0].watch(10, 5)
		w[:2].run(3)
		w[2] = newNodeReaching(t, bus, 2, math.Inf(1))
		ok(t, w[2].index.Put(1, geom.Rect(0, 0, 500, 1)))
		w.catchUp(2)
		for range 4 {
			if w.run(1); len(w[0].result.Seen) == 0 && !slices.Contains(w[0].result.Missing, 2) {
				t.Errorf("tick %d: %+v", w[0].tick, w[0].result)
			}
		}
		w[0].saw([]uint64{1})
	})
}

func TestAFollowerFindsItsEntryWhileAnotherCellIsDead(t *testing.T) {
	inWorld(t, new(cells.Memory), func(t *testing.T, w world) {
		o := fov.Observer{Shape: geom.Circle(geom.Vec{}, 9), Follow: &zones.Hit{ID: 1}, Frequency: fov.Every(2)}
		ok(t, w[0].views.Put(1, o))
		w[0].put(1, 99)
		w.run(2)
		rest := world{w[0], w[2]}
		rest.tick(func() { w[0].put(1, 50) })
		rest.tick(func() { w[0].put(1, 99) })
		rest.tick(func() { ok(t, w[0].index.Remove(1)); w[2].put(1, 250) })
		rest.run(35)
		w[0].saw([]uint64{1}, 1)
	})
}
