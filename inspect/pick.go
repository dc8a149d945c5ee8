package inspect

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

const (
	maxPicked    = 8     // of each kind
	maxPickTried = 2_000 // entries or regions under the pointer
)

// picked is something under the pointer.
type picked struct {
	link
	rank float64
}

// pick answers pick.json, whose camera sees only the few pixels around a click. First
// comes what the page found in its own picture, as the world may have moved on since.
// Then the smallest comes first, as it is the hardest to hit.
func (h *handler) pick(r *http.Request) ([]picked, error) {
	q := r.URL.Query()
	cam, hidden, shows, err := parseView(q)
	if err != nil {
		return nil, err
	}
	m, err := h.moment(q)
	if err != nil {
		return nil, err
	}
	defer m.release()

	all, some, column := []picked{}, []picked{}, cam.column(1)
	drawn := q["drawn"][:min(len(q["drawn"]), maxPicked)]
	for _, text := range drawn {
		it, err := parseItem(text)
		if err != nil {
			return nil, err
		}
		if l, ok := m.linkTo(it); ok {
			all = append(all, picked{l, -1})
		}
	}
	note := func(l link, b geom.Box) {
		if r := cam.rect(b); !slices.Contains(drawn, l.Item) {
			some = append(some, picked{l, r.size() + max(r.x0-cam.w/2, cam.w/2-r.x1, r.y0-cam.h/2, cam.h/2-r.y1, 0)})
		}
	}
	byRank := func(a, b picked) int { return cmp.Compare(a.rank, b.rank) }
	keep := func() {
		slices.SortFunc(some, func(a, b picked) int { return cmp.Or(byRank(a, b), cmp.Compare(a.Item, b.Item)) })
		all, some = append(all, some[:min(len(some), maxPicked)]...), some[:0]
	}

	if shows("entries") && ^hidden != 0 {
		for e, err := range atMost(maxPickTried, m.snap.Search(column.Shape(), zones.Filter{Layers: ^hidden})) {
			if err != nil {
				return nil, err
			}
			note(m.entryLink(e.Hit), e.Box)
		}
		keep()
	}
	if m.Regions != nil && shows("regions") {
		handles, err := m.regionsAt(column)
		if err != nil {
			return nil, err
		}
		for _, handle := range handles[:min(len(handles), maxPickTried)] {
			if info, err := m.region(handle); err == nil {
				note(m.regionLink(handle, info.Key), info.Placed.Bounds())
			}
		}
		keep()
	}
	if m.Views != nil && shows("views") {
		for id, info := range m.views() {
			if info.Placed.Overlaps(column) {
				note(viewLink(id), info.Placed.Bounds())
			}
		}
		keep()
	}
	slices.SortStableFunc(all, byRank)
	return all, nil
}
