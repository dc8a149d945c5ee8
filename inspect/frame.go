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
	maxNamed   = 5_000   // of those, sent with their IDs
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
	Unmarked  bool     `json:"unmarked"` // there are too many pairs to look up
	Nodes     []int32  `json:"nodes"`    // four sides and a depth each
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
	Rings [][]int32     `json:"rings"` // the volumes' true shapes
	// These let a click find what the page shows, though it has moved on since.
	BoxIDs  []string `json:"boxIds"`
	RingIDs []string `json:"ringIds"`
}

// painter makes one frame at a time.
type painter struct {
	world *World
	snap  zones.Snapshot
	cam   camera
	// What is left of the budgets for outlines.
	corners, sourceCorners int

	// Reused, so that watching gives the host's collector little to do.
	walker
	heat   heat
	pairs  []zones.Pair
	paired map[uint64]bool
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
		p = &painter{paired: map[uint64]bool{}}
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
		if p.pairs = p.pairs[:0]; shows("pairs") && p.world.Pairs != nil {
			if f.Unmarked = f.Stats.Pairs.Pairs > maxPairs; !f.Unmarked {
				p.pairs = p.world.Pairs.Append(p.pairs)
			}
		}
		return p.entries(f, hidden, shows("oriented"))
	}
	return nil
}

// extent returns what the map should fit: the entries, less far outliers, or if
// there are none, some regions.
func (p *painter) extent() ([]float64, error) {
	b, err := p.snap.Bounds(0)
	if err != nil && !errors.Is(err, zones.ErrNotFound) {
		return nil, err
	}
	found := err == nil
	if core, ok := p.core(); ok && p.cam.span(b) > 1000*p.cam.span(core) {
		b = core.Grow(p.cam.span(core) / 4)
	}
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

// core returns a box with the centres of most of a sample of the entries.
func (p *painter) core() (b geom.Box, ok bool) {
	const sample = 256
	var us, vs []float64
	for e, err := range atMost(sample, p.snap.All(zones.Filter{})) {
		if err != nil {
			return b, false
		}
		c := swap(p.cam.plane, e.Box.Center())
		us, vs = append(us, c.X), append(vs, c.Y)
	}
	if len(us) < sample {
		return b, false
	}
	slices.Sort(us)
	slices.Sort(vs)
	at := func(i int) geom.Vec { return swap(p.cam.plane, geom.Vec{X: us[i], Y: vs[i]}) }
	b = geom.Box{Min: at(sample / 16), Max: at(sample - 1 - sample/16)}
	return b, p.cam.span(b) > 0
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
