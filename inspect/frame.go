package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

// What one frame may cost, however large the world. docs/inspect.md lists these.
const (
	maxEntries = 15_000  // drawn one by one; more become a density map
	maxSteps   = 400_000 // of the finest walks of the layers, together
	maxNodes   = 4_000
	maxPairs   = 50_000 // past this, members are not marked
)

// frame is the answer to map.json. Positions are in subpixels of the camera's view.
type frame struct {
	Name   string    `json:"name"`
	Plane  string    `json:"plane"` // the world's, which need not be the camera's
	Edit   bool      `json:"edit"`
	Parts  []string  `json:"parts"`
	Tick   string    `json:"tick"` // text, as JavaScript's numbers hold only 53 bits
	Stats  Stats     `json:"stats"`
	Extent []float64 `json:"extent"` // of the world on the plane: least u and v, greatest u and v

	InView    int      `json:"inView"`
	Estimated bool     `json:"estimated"`
	Density   *density `json:"density"`
	Entries   []group  `json:"entries"`
	Nodes     []int32  `json:"nodes"` // four sides and a depth each
	Regions   shapes   `json:"regions"`
	Views     shapes   `json:"views"`
	Selected  *details `json:"selected"`

	CostMS float64 `json:"costMs"` // by which the page paces itself
}

// group is the entries of one layer that look alike.
type group struct {
	Layer zones.LayerID `json:"layer"`
	State string        `json:"state"`
	Boxes []int32       `json:"boxes"` // four sides each
	Rings [][]int32     `json:"rings"` // oriented boxes
}

// painter makes one frame at a time.
type painter struct {
	world *World
	snap  zones.Snapshot
	cam   camera
	// What is left of the budgets for outlines.
	corners, sourceCorners int

	// Reused, so that watching gives the host's collector little to do.
	surveyor
	heat   heat
	pairs  []zones.Pair
	paired map[zones.Hit]bool
}

// parseView returns where a request looks, the layers it hides and the parts it shows.
func parseView(q url.Values) (cam camera, hidden zones.LayerSet, shows func(part string) bool, err error) {
	layers, err := strconv.ParseUint(cmp.Or(q.Get("hide"), "0"), 10, 64)
	if err != nil {
		return cam, 0, nil, fmt.Errorf("hide must be a set of layers as a number, not %.32q", q.Get("hide"))
	}
	parts := strings.Split(q.Get("show"), ",")
	cam, err = parseCamera(q)
	return cam, zones.LayerSet(layers), func(part string) bool { return slices.Contains(parts, part) }, err
}

func (h *handler) frame(r *http.Request) (*frame, error) {
	start, q, w := time.Now(), r.URL.Query(), &h.world
	cam, hidden, shows, err := parseView(q)
	if err != nil {
		return nil, err
	}
	p, ok := h.painters.Get().(*painter)
	if !ok {
		p = &painter{paired: map[zones.Hit]bool{}}
	}
	defer h.painters.Put(p)
	p.world, p.cam, p.corners, p.sourceCorners = w, cam, maxCorners, maxSourceCorners

	f := &frame{Name: w.Name, Plane: w.Plane.String(), Edit: h.Edit, Parts: w.parts(), Stats: w.Stats()}
	if q.Has("select") {
		if f.Selected, err = p.describe(q.Get("select"), h.Edit); err != nil {
			return nil, err
		}
	}
	if err := p.paintIndex(f, hidden, shows); err != nil {
		return nil, err
	}
	if w.Views != nil && shows("views") {
		f.Views = p.views()
	}
	if w.Regions != nil && shows("regions") {
		if f.Regions, err = p.regions(f.Stats.Regions.Regions); err != nil {
			return nil, err
		}
	}
	f.CostMS = milliseconds(time.Since(start))
	return f, nil
}

func (w *World) parts() (names []string) {
	for name, present := range map[string]bool{
		"regions": w.Regions != nil, "pairs": w.Pairs != nil, "volumes": len(w.Volumes) > 0, "views": w.Views != nil,
	} {
		if present {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// paintIndex does all that needs a snapshot, so as to hold it no longer.
func (p *painter) paintIndex(f *frame, hidden zones.LayerSet, shows func(string) bool) (err error) {
	p.snap = p.world.Index.Snapshot()
	defer func() {
		p.snap.Release()
		p.snap = zones.Snapshot{}
	}()
	f.Tick = strconv.FormatUint(p.snap.Tick(), 10)
	if f.Extent, err = p.extent(); err != nil || ^hidden == 0 {
		return err
	}
	if shows("nodes") {
		if f.Nodes, err = p.nodes(^hidden); err != nil {
			return err
		}
	}
	if shows("entries") {
		p.findPaired(shows("pairs") && p.world.Pairs != nil && f.Stats.Pairs.Pairs <= maxPairs)
		return p.entries(f, hidden, shows("oriented"))
	}
	return nil
}

// extent returns the bounds of the entries or, if there are none, of some regions.
func (p *painter) extent() ([]float64, error) {
	b, err := p.snap.Bounds(0)
	if err != nil && !errors.Is(err, zones.ErrNotFound) {
		return nil, err
	}
	found := err == nil
	if !found && p.world.Regions != nil {
		for _, info := range atMost(maxShapes, p.world.Regions.All()) {
			if more := info.Placed.Bounds(); info.Placed.Err() == nil && found {
				b = b.Union(more)
			} else if info.Placed.Err() == nil {
				b, found = more, true
			}
		}
	}
	if !found {
		return nil, nil
	}
	lo, hi := swap(p.cam.plane, b.Min), swap(p.cam.plane, b.Max)
	return []float64{clamp(lo.X, -far, far), clamp(lo.Y, -far, far), clamp(hi.X, -far, far), clamp(hi.Y, -far, far)}, nil
}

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
			f.Entries, room = append(f.Entries, p.groups(id, s.entries, oriented)...), room-s.seen
		} else {
			p.heat.add(&s.heat)
		}
	}
	if p.heat.total > 0 {
		f.Density = p.heat.finish()
	}
	return nil
}

func (p *painter) findPaired(wanted bool) {
	if clear(p.paired); wanted {
		p.pairs = p.world.Pairs.Append(p.pairs[:0])
		for _, pair := range p.pairs {
			p.paired[pair.A], p.paired[pair.B] = true, true
		}
	}
}

func (p *painter) groups(layer zones.LayerID, entries []zones.Entry, oriented bool) []group {
	groups := []group{{Layer: layer, State: "disabled"}, {Layer: layer, State: "plain"}, {Layer: layer, State: "paired"}}
	volumes := p.world.volumesIn(layer)
	for _, e := range entries {
		g, r := &groups[1], p.cam.rect(e.Box)
		if e.Disabled {
			g = &groups[0]
		} else if p.paired[e.Hit] {
			g = &groups[2]
		}
		if oriented && volumes != nil && r.size() >= minOutline {
			if v, err := volumes.Get(e.ID); err == nil {
				if rings := p.outline(v.Oriented().Shape()); rings != nil {
					g.Rings = append(g.Rings, rings...)
					continue
				}
			}
		}
		g.Boxes = p.cam.appendRect(g.Boxes, r)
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

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
