package zones

import (
	"cmp"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/write"
)

// Hit names an entry. With only the default layer, Hit{ID: id} does.
type Hit struct {
	ID    uint64
	Layer LayerID
}

// Compare orders hits by layer and then by ID, as [cmp.Compare] does numbers.
func (h Hit) Compare(o Hit) int {
	if h.Layer != o.Layer {
		return cmp.Compare(h.Layer, o.Layer)
	}
	return cmp.Compare(h.ID, o.ID)
}

// Entry is everything stored for one ID in one layer.
type Entry struct {
	Hit
	Box        geom.Box
	Categories uint64
	Disabled   bool
}

func entryOf(layer int, r write.Record) Entry {
	return Entry{Hit{r.ID, LayerID(layer)}, r.Box, r.Categories, r.Disabled}
}
