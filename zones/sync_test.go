package zones_test

import (
	"iter"
	"slices"

	"github.com/vicinity/vicinity/zones"
)

func storeOf(chunks ...zones.Chunk) zones.Source {
	return zones.Source{Chunks: func(bool) iter.Seq[zones.Chunk] { return slices.Values(chunks) }}
}
