package inspect

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/jobs"
)

const (
	maxSpans = 4_000 // in a timeline; the shortest are left out
	fenceJob = "zones.Fence"
)

// phase is a kind of work. The page lists them in the same order.
type phase int

const (
	phaseHost phase = iota
	phaseVolumes
	phaseFence
	phaseRegions
	phasePairs
	phaseViews
	phases
)

func phaseOf(name string) phase {
	switch job, _ := cut.SplitJobName(name); job {
	case "trigger.Volumes.Sync", "trigger.volumes":
		return phaseVolumes
	case fenceJob, "zones.apply":
		return phaseFence
	case "trigger.Regions.Evaluate", "trigger.regions":
		return phaseRegions
	case "trigger.Pairs.Evaluate", "trigger.pairs":
		return phasePairs
	case "fov.Views.Evaluate", "fov.views":
		return phaseViews
	}
	return phaseHost
}

// ownSpans leaves out the library's jobs for indexes with another name.
func ownSpans(spans []jobs.Span, index string) []jobs.Span {
	return slices.DeleteFunc(spans, func(s jobs.Span) bool {
		job, owner := cut.SplitJobName(s.Name)
		pkg, _, dotted := strings.Cut(job, ".")
		return owner != index && dotted && slices.Contains([]string{"zones", "trigger", "fov", "cells"}, pkg)
	})
}

func isFence(name string) bool {
	job, _ := cut.SplitJobName(name)
	return job == fenceJob
}

// ticks is the answer to ticks.json: the whole ticks since the last answer. Times are milliseconds.
type ticks struct {
	Stats   Stats           `json:"stats"`
	Ticks   int             `json:"ticks"`
	Phases  [phases]float64 `json:"phases"` // of the mean tick
	Slowest float64         `json:"slowest"`
	Missed  bool            `json:"missed"` // there were too many jobs to record them all

	Last        *timeline `json:"last"`
	SlowestJobs *timeline `json:"slowestJobs"`
}

// timeline is the jobs of one tick.
type timeline struct {
	Names   []string `json:"names"`
	Spans   []span   `json:"spans"`
	Partial bool     `json:"partial"` // it may have had more jobs
}

type span struct {
	Name   int     `json:"name"` // in Names
	Phase  phase   `json:"phase"`
	Row    int     `json:"row"`
	Start  float64 `json:"start"`
	Length float64 `json:"length"`
	Items  int     `json:"items,omitempty"` // of a loop's range
	Failed bool    `json:"failed,omitempty"`
}

func summarize(all [][]jobs.Span) *ticks {
	t := &ticks{Ticks: len(all)}
	if len(all) == 0 {
		return t
	}
	slowest := all[0]
	for _, tick := range all {
		var total float64
		for p, ms := range busy(tick) {
			t.Phases[p] += ms / float64(len(all))
			total += ms
		}
		if total > t.Slowest {
			t.Slowest, slowest = total, tick
		}
	}
	t.Last, t.SlowestJobs = newTimeline(all[len(all)-1]), newTimeline(slowest)
	return t
}

// split cuts spans, which are ordered by their start, into ticks of one fence
// each. The host does not say where its ticks begin, so that is taken to be the
// longest pause between one fence's last evaluation and the next fence.
func split(spans []jobs.Span) (all [][]jobs.Span) {
	var begin, next int // of the tick so far, and of the next if a fence came now
	var fenced, evaluated bool
	var idleSince time.Time
	var pause time.Duration
	for i, s := range spans {
		if gap := s.Start.Sub(idleSince); next <= begin || gap > pause {
			next, pause = i, gap
		}
		if s.End.After(idleSince) {
			idleSince = s.End
		}
		if isFence(s.Name) {
			if fenced {
				all = append(all, spans[begin:next])
			}
			if evaluated { // else this is the first tick, or all there is of it
				begin = next
			}
			fenced = true
		}
		if isFence(s.Name) || phaseOf(s.Name) >= phaseRegions {
			next, evaluated = begin, true // no tick ends before this
		}
	}
	if fenced {
		all = append(all, spans[begin:])
	}
	return all
}

// busy returns the wall time during which each phase had a job running. Phases
// that run at once share the time equally, so the sum is the tick's own.
func busy(spans []jobs.Span) (ms [phases]float64) {
	type edge struct {
		at    time.Duration
		phase phase
		step  int
	}
	edges := make([]edge, 0, 2*len(spans))
	for _, s := range spans {
		p := phaseOf(s.Name)
		edges = append(edges, edge{s.Start.Sub(spans[0].Start), p, 1}, edge{s.End.Sub(spans[0].Start), p, -1})
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Compare(a.at, b.at) })
	var running [phases]int
	var last time.Duration
	for _, e := range edges {
		var active float64
		for _, n := range running {
			if n > 0 {
				active++
			}
		}
		for p, n := range running {
			if n > 0 {
				ms[p] += milliseconds(e.at-last) / active
			}
		}
		running[e.phase] += e.step
		last = e.at
	}
	return ms
}

func newTimeline(spans []jobs.Span) *timeline {
	t, origin := new(timeline), spans[0].Start
	if len(spans) > maxSpans {
		spans = slices.SortedFunc(slices.Values(spans), func(a, b jobs.Span) int { return cmp.Compare(b.End.Sub(b.Start), a.End.Sub(a.Start)) })
		spans, t.Partial = spans[:maxSpans], true
	}
	numbers := map[string]int{}
	for _, s := range spans {
		if _, ok := numbers[s.Name]; !ok {
			numbers[s.Name] = len(t.Names)
			t.Names = append(t.Names, shortened(s.Name))
		}
		t.Spans = append(t.Spans, span{
			numbers[s.Name], phaseOf(s.Name), s.Worker,
			milliseconds(s.Start.Sub(origin)), milliseconds(s.End.Sub(s.Start)), s.Hi - s.Lo, s.Failed,
		})
	}
	return t
}
