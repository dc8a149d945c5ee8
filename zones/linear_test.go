package zones_test

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/stall"
	"github.com/vicinity/vicinity/zones"
)

const linearIDs, linearClients = 3, 4

// linearRow is the X of each ID in a layer, and 0 for one that is absent.
type linearRow [linearIDs]int16

// linearView is what a snapshot shows: two SingleVersion layers, then a
// Versioned one.
type linearView struct {
	rows [3]linearRow
	tick uint64
}

// linearState is the sequential index. A fence is two instants within its call:
// it cuts the staged writes, and later shows them.
type linearState struct {
	shown       linearView
	staged, cut [2]linearRow
	cutTick     uint64
	changed     [linearClients]uint8 // the IDs, since each client's transaction began
}

type linearCall struct {
	kind          string
	client, layer int
	ids           uint8 // a bit for each
	x             int16 // 0 removes
	tick          uint64
}

func (c linearCall) write(row *linearRow) (changed uint8) {
	for id := range row {
		if c.ids>>id&1 != 0 && (c.x != 0 || row[id] != 0) {
			row[id], changed = c.x, changed|1<<id
		}
	}
	return changed
}

func (c linearCall) send(to anyWriter) (err error) {
	for id := range uint64(linearIDs) {
		if c.ids>>id&1 != 0 && c.x == 0 {
			err = errors.Join(err, to.TryRemove(id))
		} else if c.ids>>id&1 != 0 {
			err = errors.Join(err, to.Put(id, dotAt(float64(c.x))))
		}
	}
	return err
}

var linearModel = porcupine.Model{
	Init: func() any { return linearState{} },
	Step: func(state, input, output any) (bool, any) {
		s, c := state.(linearState), input.(linearCall)
		switch c.kind {
		case "snapshot":
			return output == s.shown, s
		case "stage":
			c.write(&s.staged[c.layer])
		case "cut":
			s.cut, s.cutTick = s.staged, c.tick
		case "show":
			s.shown.rows[0], s.shown.rows[1], s.shown.tick = s.cut[0], s.cut[1], c.tick
			return s.cutTick == c.tick, s
		case "begin":
			s.changed[c.client] = 0
		case "commit":
			if conflict := s.changed[c.client]&c.ids != 0; conflict || output == true {
				return output == conflict, s
			}
			fallthrough
		case "write":
			changed := c.write(&s.shown.rows[2])
			for i := range s.changed {
				s.changed[i] |= changed
			}
		}
		return true, s
	},
}

type linearRun struct {
	*rig
	layers []*zones.Layer
	clock  atomic.Int64
	mu     sync.Mutex
	ops    []porcupine.Operation
}

// record runs do, which stands for all of calls.
func (h *linearRun) record(do func() (any, error), calls ...linearCall) {
	start := h.clock.Add(1)
	output, err := do()
	end := h.clock.Add(1)
	if err != nil {
		h.t.Error(err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range calls {
		h.ops = append(h.ops, porcupine.Operation{ClientId: c.client, Input: c, Output: output, Call: start, Return: end})
	}
}

func (h *linearRun) look(client int) {
	var snap zones.Snapshot
	view := new(linearView)
	h.record(func() (any, error) { snap = h.Snapshot(); return view, nil }, linearCall{kind: "snapshot", client: client})
	defer snap.Release()
	runtime.Gosched() // the view must not change, however late it is read
	view.tick = snap.Tick()
	for e, err := range snap.Search(allSpace(), zones.Filter{}) {
		view.rows[e.Layer][e.ID] += int16(sure(e, err).Box.Min.X) // a duplicate shows too
	}
}

func (h *linearRun) fence(client int) {
	h.tick++
	h.record(func() (any, error) { return nil, h.Fence(h.tick).Wait() },
		linearCall{kind: "cut", client: client, tick: h.tick}, linearCall{kind: "show", client: client, tick: h.tick})
}

func (h *linearRun) act(rng *rand.Rand, client, turn int) {
	c := linearCall{kind: "stage", client: client, layer: rng.IntN(3), ids: 1 << rng.IntN(linearIDs)}
	if rng.IntN(5) > 0 {
		c.x = int16(1 + turn*linearClients + client)
	}
	l := h.layers[c.layer]
	switch choice := rng.IntN(3); {
	case client == 0 && turn%2 == 1:
		h.fence(client)
		h.look(client)
	case choice == 0:
		h.look(client)
	case choice == 1:
		if c.layer == 2 {
			c.kind = "write"
		}
		h.record(func() (any, error) { return nil, c.send(l) }, c)
	default:
		var b zones.Batch
		if c.ids |= 1 << rng.IntN(linearIDs); c.layer == 2 {
			c.kind = "commit"
			h.record(func() (any, error) { b = l.Batch(); return nil, nil }, linearCall{kind: "begin", client: client})
		} else {
			b = l.Batch()
		}
		sent := c.send(b)
		h.record(func() (any, error) {
			if err := b.Commit(); !errors.Is(err, zones.ErrConflict) {
				return false, errors.Join(sent, err)
			}
			return true, sent
		}, c)
	}
}

func linearHistory(t *testing.T, seed uint64) []porcupine.Operation {
	h := &linearRun{rig: newRig(t)}
	defer h.sched.Close()
	h.layers = []*zones.Layer{h.Layer("default"), h.layer("second", zones.SingleVersion), h.layer("versioned", zones.Versioned)}
	cut.Of(h.Index).Hook.Set(func(stall.Point) {
		for rand.IntN(2) == 0 {
			runtime.Gosched()
		}
	})
	var clients sync.WaitGroup
	for client := range linearClients {
		clients.Go(func() {
			rng := rand.New(rand.NewPCG(seed, uint64(client)))
			for turn := range 24 {
				h.act(rng, client, turn)
			}
		})
	}
	clients.Wait()
	h.fence(0)
	h.look(0)
	for i, op := range h.ops {
		if view, ok := op.Output.(*linearView); ok {
			h.ops[i].Output = *view
		}
	}
	return h.ops
}

func TestHistoriesAreLinearizable(t *testing.T) {
	decided := 0
	for seed := range uint64(scaled(300)) {
		ops := linearHistory(t, seed)
		switch porcupine.CheckOperationsTimeout(linearModel, ops, time.Second) {
		case porcupine.Illegal:
			t.Fatalf("seed %d: no order of these calls explains their results:\n%+v", seed, ops)
		case porcupine.Ok:
			decided++
		default:
		}
	}
	if decided == 0 {
		t.Fatal("the checker ran out of time on every history")
	}
}

func TestLinearModelRefusesALostWrite(t *testing.T) {
	var ops []porcupine.Operation
	for i, c := range []linearCall{{kind: "stage", ids: 1, x: 5}, {kind: "cut", tick: 1}, {kind: "show", tick: 1}, {kind: "snapshot"}} {
		ops = append(ops, porcupine.Operation{Input: c, Output: linearView{rows: [3]linearRow{{5}}, tick: 1}, Call: int64(2 * i), Return: int64(2*i + 1)})
	}
	lost := slices.Clone(ops)
	lost[3].Output = linearView{tick: 1}
	if !porcupine.CheckOperations(linearModel, ops) || porcupine.CheckOperations(linearModel, lost) {
		t.Fatal("the model does not tell a kept write from a lost one")
	}
}
