package latency_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/vicinity/vicinity/internal/latency"
)

func TestSummary(t *testing.T) {
	h := latency.New()
	for i := range 1000 {
		h.Add(time.Duration(i+1) * time.Millisecond)
	}
	s := h.Summary(time.Millisecond)
	if math.Abs(s.P50-500) > 1 || math.Abs(s.P99-990) > 1 || s.Max != 1000 || s.P999 > s.Max || s.Count != 1000 {
		t.Errorf("got %+v", s)
	}
}

func TestBucketsKeepTheirGaps(t *testing.T) {
	h := latency.New()
	for _, ns := range []time.Duration{600, 700, 3000} {
		h.Add(ns)
	}
	want := []latency.Bucket{{Below: 1000, Count: 2}, {Below: 2000}, {Below: 4000, Count: 1}}
	if got := h.Summary(1).Buckets; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestStallCountsForTheCallsItHeldUp(t *testing.T) {
	h := latency.New()
	h.AddPaced(10*time.Millisecond, time.Millisecond)
	if s := h.Summary(time.Millisecond); s.Count != 10 || math.Abs(s.Mean-5.5) > 0.01 {
		t.Errorf("got %+v", s)
	}
}
