package run

import (
	"runtime"
	"testing"
	"time"
)

func TestHeapVerdict(t *testing.T) {
	const mb = 1 << 20
	for name, c := range map[string]struct {
		live func(i uint64) uint64
		flat bool
	}{
		"warm-up": {func(i uint64) uint64 { return min(i, 200) * mb }, true},
		"spikes":  {func(i uint64) uint64 { return (20 + i%3*i) * mb }, true},
		"leak":    {func(i uint64) uint64 { return 20*mb + i*mb/100 }, false},
	} {
		h := newHeapWatch(time.Hour)
		for i := uint64(0); i < 1000; i += uint64(h.every / (5 * time.Second)) {
			h.add(c.live(i))
		}
		if v := h.verdict(); v.Flat != c.flat || v.Samples >= mostSamples {
			t.Errorf("%s: got %+v", name, v)
		}
	}
}

func TestRealLeakIsSeen(t *testing.T) {
	var leak [][]byte
	h := newHeapWatch(time.Hour)
	for i := range leastSamples {
		if h.verdict() != nil {
			t.Errorf("a verdict from %d samples", i)
		}
		leak = append(leak, make([]byte, 1<<20))
		h.sample(time.Duration(i) * time.Hour)
	}
	if v := h.verdict(); v == nil || v.Flat {
		t.Errorf("got %+v", v)
	}
	runtime.KeepAlive(leak)
}
