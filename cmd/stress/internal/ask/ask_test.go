package ask_test

import (
	"testing"

	"github.com/vicinity/vicinity/cmd/stress/internal/ask"
	"github.com/vicinity/vicinity/cmd/stress/internal/scenefile"
	"github.com/vicinity/vicinity/geom"
)

func TestPairsOfPiles(t *testing.T) {
	// Two piles that miss each other, and one box that touches both.
	const each = 2000
	boxes := []geom.Box{geom.Rect(0, 0, 1, 1)}
	for range each {
		boxes = append(boxes, geom.Rect(0, 0, 0, 0), geom.Rect(1, 1, 1, 1))
	}
	if got, err := ask.Pairs(&scenefile.Scene{Boxes: boxes}); err != nil || got.Count != each*(each-1)+2*each {
		t.Errorf("got %d, %v", got.Count, err)
	}
}
