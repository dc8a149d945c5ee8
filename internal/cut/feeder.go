package cut

import "sync/atomic"

// Batcher begins batches of one layer. B is zones.Batch, which lies above this package.
type Batcher[B any] interface{ Batch() B }

// Feeder keeps writes outside the index. Each fence first has it commit them.
type Feeder[B any] interface{ Feed(layer Batcher[B]) error }

// FeederSlot is embedded in a layer. It has no exported method, so it adds
// nothing to the layer's API.
type FeederSlot[B any] struct {
	feeder  atomic.Pointer[Feeder[B]]
	batcher Batcher[B]
}

// SetBatcher gives a new layer's slot what its feeder writes through.
func SetBatcher[B any](s *FeederSlot[B], layer Batcher[B]) { s.batcher = layer }

// FenceBatcher returns that, for a *zones.Layer.
func FenceBatcher[B any](layer interface{ slot() *FeederSlot[B] }) Batcher[B] {
	return layer.slot().batcher
}

func (s *FeederSlot[B]) slot() *FeederSlot[B] { return s }

// Attach gives a *zones.Layer its feeder, and reports whether it had none.
func Attach[B any](layer interface{ slot() *FeederSlot[B] }, f Feeder[B]) bool {
	return layer.slot().feeder.CompareAndSwap(nil, &f)
}

// Feed calls the feeder in s, if there is one.
func Feed[B any](s *FeederSlot[B]) error {
	if f := s.feeder.Load(); f != nil {
		return (*f).Feed(s.batcher)
	}
	return nil
}
