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
	Instance string    `json:"instance"`
	Name     string    `json:"name"`
	Plane    string    `json:"plane"` // the world's, which need not be the camera's
	Edit     bool      `json:"edit"`
	Parts    []string  `json:"parts"`
	Tick     string    `json:"tick"` // text, as JavaScript's numbers hold only 53 bits
	Stats    Stats     `json:"stats"`
	Extent   []float64 `json:"extent"` // if fit was asked for: least u and v, greatest u and v
	Playback *playback `json:"playback"`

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
	moment
	player    Player
	occupants *occupantReader
	cam       camera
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
	start, q := time.Now(), r.URL.Query()
	cam, hidden, shows, err := parseView(q)
	if err != nil {
		return nil, err
	}
	m, err := h.moment(q)
	if err != nil {
		return nil, err
	}
	defer m.release()
	p, ok := h.painters.Get().(*painter)
	if !ok {
		p = &painter{player: h.Player, occupants: &h.occupants, paired: map[uint64]bool{}}
	}
	p.moment, p.cam, p.corners, p.sourceCorners = m, cam, maxCorners, maxSourceCorners
	defer func() {
		p.moment = moment{}
		h.painters.Put(p)
	}()

	f := &frame{
		Instance: h.instance, Name: m.Name, Plane: m.Plane.String(), Edit: h.Edit, Parts: m.parts(),
		Tick: strconv.FormatUint(m.snap.Tick(), 10), Stats: m.stats, Playback: playbackOf(h.Player),
	}
	if q.Has("fit") && h.Player != nil {
		f.Extent = newExtent(&cam).add(h.Player.Playback().Bounds).sides()
	} else if q.Has("fit") {
		if f.Extent, err = p.fit(); err != nil {
			return nil, err
		}
	}
	if q.Has("select") {
		// An edit would change a world that a paused page does not show.
		if f.Selected, err = p.describe(q.Get("select"), h.Edit && m.paused == nil); err != nil {
			return nil, err
		}
	}
	if err := p.paintIndex(f, hidden, shows); err != nil {
		return nil, err
	}
	if m.Views != nil && shows("views") {
		f.Views = p.paintViews(f.Stats.Views.Observers)
	}
	if m.Regions != nil {
		m.history() // so that a region has events by the time that it is selected
	}
	if m.Regions != nil && shows("regions") {
		if f.Regions, err = p.paintRegions(f.Stats.Regions.Regions); err != nil {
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

func (p *painter) paintIndex(f *frame, hidden zones.LayerSet, shows func(string) bool) (err error) {
	if _, err := p.snap.Bounds(0); errors.Is(err, zones.ErrClosed) {
		return err
	}
	if ^hidden == 0 {
		return nil
	}
	if shows("nodes") {
		if f.Nodes, err = p.nodes(^hidden); err != nil {
			return err
		}
	}
	if shows("entries") {
		if p.pairs = p.pairs[:0]; shows("pairs") && p.Pairs != nil {
			if f.Unmarked = f.Stats.Pairs.Pairs > maxPairs; !f.Unmarked {
				p.pairs = p.appendPairs(p.pairs)
			}
		}
		return p.entries(f, hidden, shows("oriented"))
	}
	return nil
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
