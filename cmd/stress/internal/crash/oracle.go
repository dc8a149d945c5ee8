package crash

import (
	"cmp"
	"maps"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// oracle plays the durable ticks by brute force, with no index.
type oracle struct {
	tick              uint64
	entities, volumes map[uint64]geom.Box
	regions           [regionCount]oracleRegion
	pairs             map[zones.Pair]bool
	// events are those that are not yet checked off, after so many that are.
	events  []trigger.FeedEvent
	checked uint64
}

type oracleRegion struct {
	box     geom.Box
	entered map[uint64]uint64 // the tick, by occupant
}

func newOracle() *oracle {
	o := &oracle{entities: map[uint64]geom.Box{}, volumes: map[uint64]geom.Box{}}
	for i := range o.regions {
		o.regions[i].entered = map[uint64]uint64{}
	}
	return o
}

func (o *oracle) lastEvent() uint64 { return o.checked + uint64(len(o.events)) }

func (o *oracle) add(e trigger.FeedEvent) {
	e.Number, e.Tick = o.lastEvent()+1, o.tick
	o.events = append(o.events, e)
}

func touch(a, b geom.Box) bool {
	return a.Min.X <= b.Max.X && b.Min.X <= a.Max.X && a.Min.Y <= b.Max.Y && b.Min.Y <= a.Max.Y
}

func apply(boxes map[uint64]geom.Box, list []placement) {
	for _, p := range list {
		if boxes[p.id] = p.box; p.gone {
			delete(boxes, p.id)
		}
	}
}

func (o *oracle) play(s script) {
	o.tick++
	in := s.input(o.tick)
	apply(o.entities, in.entities)
	apply(o.volumes, in.volumes)
	var everyone []placement
	for id, box := range o.entities {
		everyone = append(everyone, placement{id: id, box: box})
	}
	for key := range o.regions {
		r, suspects := &o.regions[key], in.entities
		if i := slices.IndexFunc(in.regions, func(p placement) bool { return p.id == uint64(key) }); i >= 0 {
			r.box, suspects = in.regions[i].box, slices.Concat(in.entities, everyone)
		}
		for _, e := range r.evaluate(o.tick, suspects) {
			e.Key = uint64(key)
			o.add(trigger.FeedEvent{Section: "regions", Region: e})
		}
	}
	o.evaluatePairs()
}

// evaluate returns a region's events, given all the entities that may have come or gone.
func (r *oracleRegion) evaluate(tick uint64, suspects []placement) (events []trigger.Event) {
	for _, p := range suspects {
		is := !p.gone && touch(p.box, r.box)
		if _, was := r.entered[p.id]; is && !was {
			r.entered[p.id], events = tick, append(events, trigger.Event{Hit: zones.Hit{ID: p.id}, Kind: trigger.Enter})
		} else if was && !is {
			delete(r.entered, p.id)
			events = append(events, trigger.Event{Hit: zones.Hit{ID: p.id}, Kind: trigger.Leave})
		}
	}
	for id, since := range r.entered {
		if tick-since == dwell {
			events = append(events, trigger.Event{Hit: zones.Hit{ID: id}, Kind: trigger.Dwell})
		}
	}
	slices.SortFunc(events, func(a, b trigger.Event) int { return cmp.Compare(a.ID, b.ID) })
	return events
}

func (r *oracleRegion) occupants() (hits []zones.Hit) {
	for _, id := range slices.Sorted(maps.Keys(r.entered)) {
		hits = append(hits, zones.Hit{ID: id})
	}
	return hits
}

func (o *oracle) evaluatePairs() {
	now := map[zones.Pair]bool{}
	for a := range uint64(volumeCount) {
		boxA, hasA := o.volumes[a]
		for b := a + 1; b < volumeCount; b++ {
			boxB, hasB := o.volumes[b]
			pair := zones.Pair{A: zones.Hit{ID: a, Layer: volumeLayer}, B: zones.Hit{ID: b, Layer: volumeLayer}}
			kind := trigger.Leave
			if hasA && hasB && touch(boxA, boxB) {
				now[pair], kind = true, trigger.Enter
			}
			if o.pairs[pair] != (kind == trigger.Enter) {
				o.add(trigger.FeedEvent{Section: "pairs", Pair: trigger.PairEvent{Pair: pair, Kind: kind}})
			}
		}
	}
	o.pairs = now
}
