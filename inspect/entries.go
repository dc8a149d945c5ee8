package inspect

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

// entries draws each layer one entry at a time if there is room, and else as density.
func (p *painter) entries(f *frame, hidden zones.LayerSet, oriented bool) error {
	stats := f.Stats.Index.Layers
	var layers []zones.LayerID
	for i, l := range stats {
		if id := zones.LayerID(i); l.Entries > 0 && hidden&zones.Only(id) == 0 {
			layers = append(layers, id)
		}
	}
	// Small layers go first: they stay legible beside a crowded one, and leave
	// it the steps that they did not need.
	slices.SortStableFunc(layers, func(a, b zones.LayerID) int { return cmp.Compare(stats[a].Entries, stats[b].Entries) })
	p.heat.reset(&p.cam)
	steps, room := maxSteps, maxEntries
	for i, id := range layers {
		budget := steps / (len(layers) - i)
		s, err := p.run(p.snap, id, &p.cam, budget, room)
		if err != nil {
			return err
		}
		steps -= min(s.steps, budget)
		if s.estimated {
			f.InView, f.Estimated = f.InView+min(int(s.heat.total), stats[id].Entries), true
		} else {
			f.InView += s.seen
		}
		if s.listed() {
			room -= s.seen
			f.Entries = append(f.Entries, p.groups(id, s.entries, oriented, maxEntries-room <= maxNamed)...)
		} else {
			p.heat.add(&s.heat)
		}
	}
	if p.heat.total > 0 {
		f.Density = p.heat.finish()
	}
	return nil
}

// markPaired notes which of a layer's entries are in a pair. Those of a static layer
// never count: most scenery touches something, and would lose its layer's colour.
func (p *painter) markPaired(layer zones.LayerID, entries []zones.Entry) {
	if clear(p.paired); len(p.pairs) == 0 || p.Index.Layers()[layer].Options().Static {
		return
	}
	for _, e := range entries {
		p.paired[e.ID] = false
	}
	for _, pair := range p.pairs {
		for _, member := range [2]zones.Hit{pair.A, pair.B} {
			if _, drawn := p.paired[member.ID]; drawn && member.Layer == layer {
				p.paired[member.ID] = true
			}
		}
	}
}

func (p *painter) groups(layer zones.LayerID, entries []zones.Entry, oriented, named bool) []group {
	groups := []group{{Layer: layer, State: "disabled"}, {Layer: layer, State: "plain"}, {Layer: layer, State: "paired"}}
	p.markPaired(layer, entries)
	for _, e := range entries {
		g, r := &groups[1], p.cam.rect(e.Box)
		if e.Disabled {
			g = &groups[0]
		} else if p.paired[e.ID] {
			g = &groups[2]
		}
		var rings [][]int32
		if oriented && r.size() >= minOutline {
			if v, ok := p.volume(e.Hit); ok {
				rings = p.outline(v.Placed())
			}
		}
		ids := &g.BoxIDs
		if len(rings) == 1 {
			g.Rings, ids = append(g.Rings, rings[0]), &g.RingIDs
		} else {
			g.Boxes = p.cam.appendRect(g.Boxes, r)
		}
		if named {
			*ids = append(*ids, strconv.FormatUint(e.ID, 10))
		}
	}
	return slices.DeleteFunc(groups, func(g group) bool { return g.Boxes == nil && g.Rings == nil })
}

// nodes returns the tree nodes in view, down to the smallest size of which there are not too many.
func (p *painter) nodes(layers zones.LayerSet) (nodes []int32, err error) {
	for least := 16.0; ; least *= 2 {
		n := 0
		nodes = nodes[:0]
		err = p.snap.Visit(zones.Filter{Layers: layers}, func(b geom.Box, depth int) bool {
			r := p.cam.rect(b)
			if !p.cam.sees(r) || r.size() < least {
				return false
			}
			if n++; n <= maxNodes {
				nodes = append(p.cam.appendRect(nodes, r), int32(depth))
			}
			return n <= maxNodes
		}, func(zones.Entry) bool { return true })
		if err != nil || n <= maxNodes || least >= 512 {
			return nodes, err
		}
	}
}
