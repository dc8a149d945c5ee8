package packed

import (
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/simd"
)

// notice tells a page what happened to the entry in one of its lanes.
type notice struct {
	at   place
	what happening
}

type happening uint8

const (
	laneMoved    happening = iota
	laneRetagged           // and perhaps moved
	laneGone
)

// tell holds a notice back until the worker has enough for their pages to load
// together. Each phase that calls it ends with post.
func (t *Tree) tell(w *worker, slot uint32, what happening) {
	at := t.places[slot]
	simd.PrefetchPart(t.opts.Kernels, &t.pageState[at.page()], 0, marksSize)
	if w.notices = append(w.notices, notice{at, what}); len(w.notices) == lookAhead {
		t.post(w)
	}
}

// post marks the pages of a worker's notices, beside other workers doing so.
func (t *Tree) post(w *worker) {
	dense := t.settling.dense // then every page is refreshed, and every lane
	for _, n := range w.notices {
		st, word, bit := &t.pageState[n.at.page()], n.at.lane()>>6, uint64(1)<<(n.at.lane()&63)
		if n.what == laneGone {
			atomic.OrUint64(&st.gone[word], bit)
		} else if !dense {
			atomic.OrUint64(&st.moved[word], bit)
		}
		if n.what == laneRetagged {
			atomic.OrUint32(&st.flags, retagged)
		}
		if !dense && atomic.LoadUint32(&st.flags)&queued == 0 && atomic.OrUint32(&st.flags, queued)&queued == 0 {
			w.pages = append(w.pages, n.at.page())
		}
	}
	w.notices = w.notices[:0]
}
