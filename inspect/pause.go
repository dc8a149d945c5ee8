package inspect

import (
	"crypto/rand"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// Each pause can cost the host a copy of its index.
const (
	maxPauses  = 4
	pauseLasts = 5 * time.Minute // after its last use
)

// pause is one state of the world, kept for a page that is paused. Only the index has
// snapshots, so the other parts are copies of as much as a frame shows.
type pause struct {
	token  string
	expiry *time.Timer

	snap       zones.Snapshot
	stats      Stats
	regions    map[trigger.Handle]trigger.RegionInfo
	allRegions bool
	history    *cut.History
	views      map[uint64]fov.ObserverInfo
	volumes    map[zones.Hit]trigger.Volume
	pairs      []zones.Pair
}

func newPause(w *World) *pause {
	p := &pause{
		token: rand.Text(), stats: w.Stats(), snap: w.Index.Snapshot(),
		regions: map[trigger.Handle]trigger.RegionInfo{}, volumes: map[zones.Hit]trigger.Volume{},
	}
	now := moment{World: w}
	for _, vs := range w.Volumes {
		if vs == nil || p.stats.Volumes > maxShapes {
			continue
		}
		for v := range vs.All() {
			p.volumes[zones.Hit{ID: v.ID, Layer: vs.Layer()}] = v
		}
	}
	if w.Pairs != nil && p.stats.Pairs.Pairs <= maxPairs {
		p.pairs = now.appendPairs(nil)
	}
	if w.Views != nil {
		p.views = maps.Collect(now.views())
	}
	if w.Regions != nil {
		if p.allRegions = p.stats.Regions.Regions <= maxShapes; p.allRegions {
			maps.Insert(p.regions, now.regions())
		}
		p.history = now.history().Clone()
	}
	return p
}

// pauses is a handler's pauses, the least recently used first. Its turn guards them.
type pauses []*pause

// pause answers pause.json with a token for later requests.
func (h *handler) pause(*http.Request) (string, error) {
	if len(h.pauses) == maxPauses {
		h.pauses.end(h.pauses[0].token)
	}
	p := newPause(&h.world)
	token := p.token
	p.expiry = time.AfterFunc(pauseLasts, func() {
		h.turn <- struct{}{}
		defer func() { <-h.turn }()
		h.pauses.end(token)
	})
	h.pauses = append(h.pauses, p)
	return token, nil
}

// resume answers resume.json.
func (h *handler) resume(r *http.Request) (struct{}, error) {
	h.pauses.end(r.URL.Query().Get("pause"))
	return struct{}{}, nil
}

func (ps *pauses) use(token string) (*pause, error) {
	p := ps.remove(token)
	if p == nil {
		return nil, refuse(http.StatusGone, "the pause has expired")
	}
	p.expiry.Reset(pauseLasts)
	*ps = append(*ps, p)
	return p, nil
}

func (ps *pauses) end(token string) {
	if p := ps.remove(token); p != nil {
		p.expiry.Stop()
		p.snap.Release()
	}
}

func (ps *pauses) remove(token string) (p *pause) {
	if i := slices.IndexFunc(*ps, func(p *pause) bool { return p.token == token }); i >= 0 {
		p = (*ps)[i]
		*ps = slices.Delete(*ps, i, i+1)
	}
	return p
}
