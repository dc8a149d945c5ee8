package cells

import (
	"fmt"
	"hash/fnv"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/remote"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// Copy is the category, bit 63, that marks another cell's entry in an index with a halo. The copy
// has its owner's layer, ID, box and other categories, so a filter with None: Copy leaves
// copies out, and one with All: Copy finds only them. Copies are never saved or handed over,
// and the next [Cell.Fence] undoes a write to one. Give the category to no entry yourself.
const Copy uint64 = cut.Copy

// halo exchanges copies with the neighbours, in the middle of a tick.
//
// Each frame says where its cell wants copies in the next tick, and where it may hold
// entries. Two cells are neighbours if either wants what the other may hold. Both work that
// out from the same two frames, so each waits only for a message that the other sends.
type halo struct {
	*shared
	lockstep *lockstep
	carriers carriers
	tick     uint64 // of the last exchange that was scheduled

	// The cell's resource guards these.
	wants, holds []geom.Box // as last announced
	neighbours   []neighbour
	expiring     uint64 // layers whose copies must be written even if they have not changed

	copiesMu sync.Mutex // lets Close remove the copies
	copies   map[zones.Hit]copyState
	coverage atomic.Pointer[coverage]
}

// neighbour is another cell as the halo knows it.
type neighbour struct {
	near      bool         // in this tick
	message   *haloMessage // of this tick, or nil
	static    []copied     // the last that it sent
	staticSum uint64
}

// coverage is what a cut may lack. It never changes.
type coverage struct {
	late  []int
	wants []geom.Box
	holds [][]geom.Box // by cell
}

func newHalo(s *shared, l *lockstep) *halo {
	cut.Of(s.index).Copies.Store(Copy)
	l.messenger.haloWake = make(chan struct{}, 1)
	return &halo{shared: s, lockstep: l, neighbours: make([]neighbour, len(l.contacts)), copies: map[zones.Hit]copyState{}}
}

// Missing returns, in order, the cells whose entries within bounds the index may lack, or
// hold as they were in an earlier tick, since the last [Cell.Fence]. Those are the cells
// that were late, wherever they are, and those that bounds reaches into beyond the halo. If
// there are none, whatever stays within bounds is answered as one index would answer it.
// Without a halo, and before the first Fence, it names every other cell.
func (c *Cell) Missing(bounds geom.Box) (cells []int) {
	if c.halo != nil && c.halo.coverage.Load() != nil {
		return c.halo.missing(nil, bounds)
	}
	for i := range c.config.Layout {
		if i != c.config.Cell {
			cells = append(cells, i)
		}
	}
	return cells
}

func (h *halo) missing(dst []int, bounds geom.Box) []int {
	c := h.coverage.Load()
	if c == nil {
		return dst
	}
	uncovered := func(held geom.Box) bool {
		if !held.Overlaps(bounds) {
			return false
		}
		for axis := range 3 {
			lo, hi := along(&held.Min, axis), along(&held.Max, axis)
			*lo, *hi = max(*lo, *along(&bounds.Min, axis)), min(*hi, *along(&bounds.Max, axis))
		}
		return !slices.ContainsFunc(c.wants, func(want geom.Box) bool { return want.Contains(held) })
	}
	for i, holds := range c.holds {
		if slices.Contains(c.late, i) || slices.ContainsFunc(holds, uncovered) {
			dst = append(dst, i)
		}
	}
	return dst
}

// announceStart is announce for a hello. Entries may be anywhere before the first tick.
func (h *halo) announceStart(frames []frame) {
	if h.wants == nil {
		h.want(h.layout.areas[h.config.Cell])
		h.holds = []geom.Box{finite(space())}
	}
	h.fill(frames)
}

// announce says in the frames what the next tick's exchange is about.
func (h *halo) announce(strays []geom.Box, frames []frame) {
	h.want(h.zone)
	h.holds = []geom.Box{finite(grown(h.zone, 2*h.config.Reach))}
	for _, box := range strays {
		h.holds = append(h.holds, finite(grown(box, h.config.Reach)))
	}
	h.fill(frames)
}

// want asks for the surroundings of a zone, and of the fixed regions that take copies in.
func (h *halo) want(zone geom.Box) {
	around := finite(grown(zone, h.config.Reach+h.config.Halo))
	var more []geom.Box
	for _, carrier := range h.carriers.list {
		if regions, ok := carrier.(remote.Watcher); ok {
			for box := range regions.Watched {
				if !around.Contains(finite(box)) {
					more = addBox(more, box)
				}
			}
		}
	}
	h.wants = append([]geom.Box{around}, more...)
}

func (h *halo) fill(frames []frame) {
	for i := range frames {
		frames[i].extent = &extent{wants: h.wants, holds: h.holds, staticSum: h.neighbours[i].staticSum}
	}
}

// exchange schedules the sending of this cell's entries, and the staging of the neighbours'.
// Both jobs take their place among the index's now, ahead of the tick's fence and its readers.
func (h *halo) exchange(tick uint64, cell *deps.Resource, after jobs.Handle) jobs.Handle {
	hub, arrived := cut.Of(h.index), new(jobs.Promise)
	access := deps.Access{Reads: h.views.Begin(), Writes: []*deps.Resource{h.index.Resource(), cell}, Options: jobs.Options{Name: hub.JobName("cells.Fence")}}
	h.tick = tick
	sent := deps.Go(hub.Sched, access, func() (err error) {
		if hub.Journal.Recorder != nil {
			return fmt.Errorf("%w: %w", ErrConfig, errJournal)
		}
		h.expiring, err = hub.Flusher.Flush(tick, func(world *cut.World) { h.send(tick, world) })
		return err
	}, after)
	go func() {
		defer arrived.Complete(nil)
		if <-sent.Chan(); sent.Err() == nil {
			h.await(tick)
		}
	}()
	return deps.Go(hub.Sched, access, func() error { return h.stage(tick) }, sent, arrived.Handle())
}

func overlap(a, b []geom.Box) bool {
	return slices.ContainsFunc(a, func(box geom.Box) bool { return slices.ContainsFunc(b, box.Overlaps) })
}

// announced returns what a cell has last said of itself, or nil.
func (k *contact) announced() *extent {
	for _, f := range [...]*frame{k.heard, k.latest} {
		if f != nil {
			return f.extent
		}
	}
	return nil
}

func (h *halo) send(tick uint64, world *cut.World) {
	h.copiesMu.Lock()
	defer h.copiesMu.Unlock()
	m := haloMessage{tick: tick, lacking: h.lockstep.lacking}
	for hit, c := range h.copies {
		if c.from == h.config.Cell {
			m.handed = append(m.handed, removal{hit, c.owner})
		}
	}
	var dynamic, static codec.Writer
	for i := range h.neighbours {
		n, e := &h.neighbours[i], h.lockstep.contacts[i].announced()
		if n.near = e != nil && len(e.wants) > 0 && (overlap(e.wants, h.holds) || overlap(h.wants, e.holds)); !n.near {
			n.static, n.staticSum = nil, 0
			continue
		}
		h.writeWithin(dynamic.Reset(), static.Reset(), world, e.wants)
		if m.staticSum = 0; len(static.Data) > 0 {
			sum := fnv.New64a()
			_, _ = sum.Write(static.Data) // it cannot fail
			m.staticSum = sum.Sum64()
		}
		k := &h.lockstep.contacts[i]
		m.epoch, m.hasStatic = k.epoch, m.staticSum != e.staticSum || k.heard == nil
		data := m.encode(dynamic.Data, static.Data)
		h.lockstep.messenger.post(i, data)
		h.locked(func() { h.stats.HaloBytes += uint64(len(data)) })
	}
}

// writeWithin encodes this cell's own entries that touch some boxes.
func (h *halo) writeWithin(dynamic, static *codec.Writer, world *cut.World, boxes []geom.Box) {
	var scan query.Scan
	var c copied
	last := cut.Of(h.index).Cut.Now
	for i := range world.Layers {
		w := dynamic
		if world.Layers[i].Static {
			w = static
		}
		for k, box := range boxes {
			scan.SetBox(box, store.Filter{None: Copy})
			for scan.Start(&world.Layers[i].View); scan.Next(); {
				for lane := range store.Lanes(&scan.Lanes) {
					r := scan.Record(lane)
					hit := zones.Hit{ID: r.ID, Layer: zones.LayerID(i)}
					if _, written := h.copies[hit]; written || slices.ContainsFunc(boxes[:k], r.Box.Overlaps) {
						continue
					}
					c.Entry, c.teleported = zones.Entry{Hit: hit, Box: r.Box, Categories: r.Categories, Disabled: r.Disabled}, false
					if i < len(last.Layers) && w == dynamic {
						old, was := last.Layers[i].View.Get(r.ID)
						c.teleported = was && old.TeleportStamp != r.TeleportStamp
					}
					var err error
					if c.components, err = h.views.Share(c.components[:0], hit); err != nil {
						c.components = nil
						h.report(err)
					}
					c.volume = h.carriers.volume(c.volume[:0], hit)
					c.write(w)
				}
			}
		}
	}
}

// await waits for the messages of the neighbours that began this tick in step.
func (h *halo) await(tick uint64) {
	timer, m := time.NewTimer(h.config.Deadline), h.lockstep.messenger
	defer timer.Stop()
	for expired := false; ; {
		waiting := false
		h.mu.Lock()
		for i := range h.neighbours {
			n, p := &h.neighbours[i], &m.peers[i]
			n.message = p.copiesOf(tick)
			// One that has ended the tick has sent its message, which is lost or late.
			if f := p.latest(); n.near && n.message == nil && h.lockstep.contacts[i].heard != nil && f.tick < tick {
				waiting, p.silent = true, p.silent || expired
			}
		}
		h.mu.Unlock()
		if !waiting || expired {
			return
		}
		select {
		case <-m.haloWake:
		case <-timer.C:
			expired = true
		case <-h.ctx.Done():
			return
		}
	}
}
