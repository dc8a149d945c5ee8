package inspect

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/vicinity/vicinity/zones"
)

const maxFound = 50

// find answers find.json with the entries, regions and observers that are called q.
// A first word such as "region" leaves out the other kinds.
func (h *handler) find(r *http.Request) ([]link, error) {
	m, err := h.moment(r.URL.Query())
	if err != nil {
		return nil, err
	}
	defer m.release()
	text := strings.TrimSpace(r.URL.Query().Get("q"))
	found := m.called(text)
	word, rest, _ := strings.Cut(text, " ")
	if kind := strings.Replace(strings.ToLower(word), "volume", "entry", 1); len(found) == 0 && slices.Contains(itemKinds, kind) {
		found = slices.DeleteFunc(m.called(strings.TrimSpace(rest)), func(l link) bool { return !strings.HasPrefix(l.Item, kind) })
	}
	return found[:min(len(found), maxFound)], nil
}

func (m moment) called(text string) []link {
	found := []link{}
	for _, layer := range m.Index.Layers() {
		if id, ok := numberOf(m.EntryNames[layer.ID()], text); ok {
			if e, err := m.snap.Get(zones.Hit{ID: id, Layer: layer.ID()}); err == nil {
				l := m.entryLink(e.Hit)
				l.Note = m.layerName(e.Layer)
				found = append(found, l)
			}
		}
	}
	if key, ok := numberOf(m.RegionNames, text); ok && m.Regions != nil {
		handles := m.Regions.ByKey(nil, key)
		for _, h := range handles[:min(len(handles), maxFound)] {
			found = append(found, m.regionLink(h, key))
		}
	}
	if id, ok := numberOf(nil, text); ok {
		if _, err := m.view(id); err == nil {
			found = append(found, viewLink(id))
		}
	}
	return found
}

// numberOf undoes nameOf. What has a name is not found by its number, which the
// page never shows and which may be another's name.
func numberOf(names Names, text string) (uint64, bool) {
	n, err := strconv.ParseUint(text, 10, 64)
	if names == nil {
		return n, err == nil
	}
	if id, ok := names.ID(text); ok {
		return id, true
	}
	_, named := names.Key(n)
	return n, err == nil && !named
}
