package inspect

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// item names an entry, a region or an observer, as "entry:LAYER:ID",
// "region:0:HANDLE" or "view:0:ID".
type item struct {
	kind string
	zones.Hit
}

var itemKinds = []string{"entry", "region", "view"}

func (it item) String() string { return fmt.Sprintf("%s:%d:%d", it.kind, it.Layer, it.ID) }

func parseItem(text string) (item, error) {
	if parts := strings.SplitN(text, ":", 3); len(parts) == 3 {
		layer, badLayer := strconv.ParseUint(parts[1], 10, 6)
		id, badID := strconv.ParseUint(parts[2], 10, 64)
		if slices.Contains(itemKinds, parts[0]) && badLayer == nil && badID == nil {
			return item{parts[0], zones.Hit{ID: id, Layer: zones.LayerID(layer)}}, nil
		}
	}
	return item{}, fmt.Errorf("%.64q names nothing in this world", text)
}

// link is an item as the page offers it.
type link struct {
	Item  string `json:"item"`
	Label string `json:"label"`
	Note  string `json:"note,omitempty"`
}

// nameOf returns what the user calls an entry's ID or a region's key.
func nameOf(names Names, n uint64) string {
	if names != nil {
		if name, ok := names.Key(n); ok {
			return shortened(name)
		}
	}
	return strconv.FormatUint(n, 10)
}

func shortened(name string) string {
	const most = 100 // bytes
	if len(name) <= most {
		return name
	}
	return strings.ToValidUTF8(name[:most], "") + "…"
}

func (w *World) entryName(hit zones.Hit) string { return nameOf(w.EntryNames[hit.Layer], hit.ID) }

func (w *World) entryLink(hit zones.Hit) link {
	return link{Item: item{"entry", hit}.String(), Label: "Entry " + w.entryName(hit)}
}

func (w *World) regionLink(h trigger.Handle, key uint64) link {
	return link{Item: item{"region", zones.Hit{ID: uint64(h)}}.String(), Label: "Region " + nameOf(w.RegionNames, key)}
}

func viewLink(id uint64) link {
	return link{Item: item{"view", zones.Hit{ID: id}}.String(), Label: fmt.Sprint("View ", id)}
}

// linkTo reports false for a region that is gone, as its key has gone with it.
func (m moment) linkTo(it item) (link, bool) {
	switch it.kind {
	case "entry":
		return m.entryLink(it.Hit), true
	case "view":
		return viewLink(it.ID), true
	}
	info, err := m.region(trigger.Handle(it.ID))
	return m.regionLink(trigger.Handle(it.ID), info.Key), err == nil
}
