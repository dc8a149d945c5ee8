// Package latency records durations and reports their percentiles.
package latency

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// Histogram keeps durations to three digits, in constant memory. It is not safe
// for concurrent use.
type Histogram struct {
	counts *hdrhistogram.Histogram
	max    time.Duration // exact, where counts rounds up
}

const longest = time.Hour

// New returns an empty histogram.
func New() *Histogram { return &Histogram{counts: hdrhistogram.New(1, int64(longest), 3)} }

// Add records one duration.
func (h *Histogram) Add(d time.Duration) {
	h.max = max(h.max, d)
	_ = h.counts.RecordValue(int64(min(max(d, 0), longest))) // fails only out of range
}

// AddPaced records a call that should have been made once in each interval. A
// stall also counts for the calls that it kept from being made.
func (h *Histogram) AddPaced(d, interval time.Duration) {
	h.Add(d)
	for d -= interval; d >= interval; d -= interval {
		h.Add(d)
	}
}

// Merge adds all that other holds.
func (h *Histogram) Merge(other *Histogram) {
	h.counts.Merge(other.counts)
	h.max = max(h.max, other.max)
}

// Reset empties the histogram.
func (h *Histogram) Reset() {
	h.counts.Reset()
	h.max = 0
}

// Summary is a histogram's figures, all in one unit.
type Summary struct {
	Count int64   `json:"count"`
	Mean  float64 `json:"mean"`
	P50   float64 `json:"p50"`
	P99   float64 `json:"p99"`
	P999  float64 `json:"p999"`
	Max   float64 `json:"max"`
	// Buckets has the doubling ranges from the first that is used to the last.
	Buckets []Bucket `json:"-"`
}

// Bucket counts the durations from half of Below up to Below.
type Bucket struct {
	Below time.Duration
	Count int64
}

// Summary gives the figures in the given unit.
func (h *Histogram) Summary(unit time.Duration) Summary {
	in := func(ns float64) float64 { return min(ns, float64(h.max)) / float64(unit) }
	at := func(percent float64) float64 { return in(float64(h.counts.ValueAtQuantile(percent))) }
	s := Summary{
		Count: h.counts.TotalCount(), Mean: in(h.counts.Mean()),
		P50: at(50), P99: at(99), P999: at(99.9), Max: in(float64(h.max)),
	}
	next := Bucket{Below: 125} // doubles to round numbers of microseconds
	for _, bar := range h.counts.Distribution() {
		for bar.Count > 0 && time.Duration(bar.From) >= next.Below {
			if next.Count > 0 || len(s.Buckets) > 0 {
				s.Buckets = append(s.Buckets, next)
			}
			next = Bucket{Below: 2 * next.Below}
		}
		next.Count += bar.Count
	}
	if next.Count > 0 {
		s.Buckets = append(s.Buckets, next)
	}
	return s
}
