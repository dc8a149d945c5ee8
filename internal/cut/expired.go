package cut

import "iter"

// GoneKept is for how many fences an index remembers an entry that has gone: its
// key, and whether it expired. Evaluators may report its leaving that much later.
const GoneKept = 1024

// Expired is the entries that recent fences expired, and that have not come back.
// Fences write it, and reader jobs read it.
type Expired struct {
	until map[expiredID]uint64 // the last cut at which each is remembered
	queue []expiry             // by that cut
}

type expiredID struct {
	id    uint64
	layer uint8
}

type expiry struct {
	expiredID
	until uint64
}

// Add remembers an entry up to the cut until.
func (e *Expired) Add(layer uint8, id, until uint64) {
	if e.until == nil {
		e.until = make(map[expiredID]uint64)
	}
	e.until[expiredID{id, layer}] = until
	e.queue = append(e.queue, expiry{expiredID{id, layer}, until})
}

// Has reports whether an entry expired.
func (e *Expired) Has(layer uint8, id uint64) bool {
	_, ok := e.Until(layer, id)
	return ok
}

// Until returns the last cut at which an entry is remembered, if it expired.
func (e *Expired) Until(layer uint8, id uint64) (uint64, bool) {
	until, ok := e.until[expiredID{id, layer}]
	return until, ok
}

// Remove forgets an entry that has come back.
func (e *Expired) Remove(layer uint8, id uint64) { delete(e.until, expiredID{id, layer}) }

// Trim forgets what is too old at the cut seq.
func (e *Expired) Trim(seq uint64) {
	for ; len(e.queue) > 0 && e.queue[0].until < seq; e.queue = e.queue[1:] {
		if x := e.queue[0]; e.until[x.expiredID] == x.until {
			delete(e.until, x.expiredID)
		}
	}
	if len(e.queue) == 0 && e.until != nil {
		*e = Expired{}
	}
}

// All yields a layer's IDs, oldest first, with the last cut at which each is remembered.
func (e *Expired) All(layer uint8) iter.Seq2[uint64, uint64] {
	return func(yield func(id, until uint64) bool) {
		for _, x := range e.queue {
			if x.layer == layer && e.until[x.expiredID] == x.until && !yield(x.id, x.until) {
				return
			}
		}
	}
}
