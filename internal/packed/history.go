package packed

// history says which of 64 things changed in the latest generations. Two are
// enough for three versions in rotation; an older one is told "all of them".
type history struct {
	gen  [3]uint64 // of the last three changes, newest first
	mask [2]uint64 // what the first two touched
}

func (h *history) note(gen, mask uint64) {
	if h.gen[0] != gen {
		h.gen = [3]uint64{gen, h.gen[0], h.gen[1]}
		h.mask = [2]uint64{0, h.mask[0]}
	}
	h.mask[0] |= mask
}

// since returns at least what changed after generation gen.
func (h *history) since(gen uint64) uint64 {
	switch {
	case h.gen[0] <= gen:
		return 0
	case h.gen[1] <= gen:
		return h.mask[0]
	case h.gen[2] <= gen:
		return h.mask[0] | h.mask[1]
	}
	return ^uint64(0)
}
