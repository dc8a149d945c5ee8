package jobs_test

import (
	"encoding/json"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vicinity/vicinity/internal/testkit/jobgraph"
	"github.com/vicinity/vicinity/jobs"
)

const awkwardName = "a\"]; x -> y [\\N <b>&lt;\n\x00é\\"

func recordSample(t *testing.T) *jobs.Recording {
	t.Helper()
	s := start(t, jobs.WithExecutor(jobs.Inline(), 1))
	before := s.Go(nothing)
	rec := s.Record(0)
	a := s.GoWith(jobs.Options{Name: awkwardName}, fail, before)
	b := s.ForWith(jobs.Options{Name: "move", Grain: 6}, 10, noRange, a.OrderOnly())
	s.Go(nothing, s.Combine(a, b))
	rec.Stop()
	rec.Stop()
	s.Go(nothing)
	return rec
}

func TestWriteDOT(t *testing.T) {
	var out strings.Builder
	noError(t, recordSample(t).WriteDOT(&out))
	equal(t, regexp.MustCompile(`\\n[\d.]+[nµm]?s"`).ReplaceAllString(out.String(), `\nTIME"`), `digraph jobs {
	rankdir=LR;
	node [shape=box];
	j0 [label="a\"]; x -> y [\\N <b>&amp;lt;\n`+"\uFFFD"+`é\\\nTIME", color=red];
	j1 [label="move\n10 items\nTIME"];
	j2 [label="all", shape=ellipse, color=red];
	j3 [label="job", color=red];
	j4 [label="not recorded", style=dotted];
	j4 -> j0;
	j0 -> j1 [style=dashed];
	j0 -> j2;
	j1 -> j2;
	j2 -> j3;
}
`)
}

func TestWriteTrace(t *testing.T) {
	var out strings.Builder
	noError(t, recordSample(t).WriteTrace(&out))
	var trace struct {
		TraceEvents []struct {
			Name, Ph string
			TS, Dur  float64
			Args     struct {
				Range  [2]int
				Failed bool
			}
		}
	}
	noError(t, json.Unmarshal([]byte(out.String()), &trace))
	equal(t, strings.Contains(out.String(), "<b>"), false)
	if len(trace.TraceEvents) != 5 {
		t.Fatalf("want 2 names and 3 spans, got %s", &out)
	}
	spans := trace.TraceEvents[2:]
	equal(t, spans[0].Name, awkwardName)
	equal(t, spans[0].Args.Failed, true)
	equal(t, spans[1].Ph, "X")
	equal(t, spans[1].Args.Range, [2]int{0, 6})
	equal(t, spans[2].Args.Range, [2]int{6, 10})
	equal(t, spans[0].TS >= 0 && spans[2].TS >= spans[0].TS, true)
}

func TestExportsReportWriteErrors(t *testing.T) {
	r, w := io.Pipe()
	noError(t, r.Close())
	rec := recordSample(t)
	wantError(t, rec.WriteDOT(w), io.ErrClosedPipe)
	wantError(t, rec.WriteTrace(w), io.ErrClosedPipe)
}

func TestRecordingKeepsTheLatest(t *testing.T) {
	s := start(t, jobs.WithExecutor(jobs.Inline(), 1))
	short, long := s.Record(3), s.Record(100)
	var last jobs.Handle
	for i := range 20 {
		last = s.GoWith(jobs.Options{Name: strconv.Itoa(i)}, nothing, last)
	}
	names := map[string]bool{}
	for _, span := range short.Spans() {
		names[span.Name] = true
	}
	equal(t, len(names) == 3 && names["17"] && names["18"] && names["19"], true)
	equal(t, short.Dropped(), 17)
	var dot strings.Builder
	noError(t, short.WriteDOT(&dot))
	equal(t, strings.Count(dot.String(), "->"), 3)
	short.Stop()
	s.Go(nothing)
	equal(t, len(long.Spans()), 21)
}

func TestRecordingWhileJobsRun(t *testing.T) {
	onEveryExecutor(t, func(t *testing.T, s *jobs.Scheduler) {
		whole := s.Record(0)
		var wg sync.WaitGroup
		wg.Go(func() {
			for range 5 {
				rec := s.Record(20)
				time.Sleep(50 * time.Microsecond)
				wantError(t, rec.WriteDOT(io.Discard), nil)
				wantError(t, rec.WriteTrace(io.Discard), nil)
				rec.Stop()
			}
		})
		noError(t, jobgraph.Check(s, 1, 100))
		wg.Wait()
		free := map[int]time.Time{}
		for _, span := range whole.Spans() {
			if span.Start.Before(free[span.Worker]) || span.End.Before(span.Start) {
				t.Fatalf("span %v overlaps another in its row", span)
			}
			free[span.Worker] = span.End
		}
		equal(t, len(free) > 0, true)
	})
}
