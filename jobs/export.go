package jobs

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"
)

// maxLabel is the most characters of a name that a DOT label shows. Graphviz
// rejects very long strings.
const maxLabel = 200

// WriteDOT writes the recorded jobs and their prerequisites as a Graphviz graph.
// Each job shows the time spent in it. Failed and skipped jobs are red, and
// order-only edges dashed.
func (r *Recording) WriteDOT(w io.Writer) error {
	r.s.trace.mu.Lock()
	jobs, edges, spans := r.jobs.inOrder(), r.edges.inOrder(), r.spans.inOrder()
	r.s.trace.mu.Unlock()

	busy := make(map[Handle]time.Duration)
	for _, s := range spans {
		busy[s.job] += s.End.Sub(s.Start)
	}
	var out bytes.Buffer
	out.WriteString("digraph jobs {\n\trankdir=LR;\n\tnode [shape=box];\n")
	ids := make(map[Handle]int, len(jobs))
	for id, j := range jobs {
		ids[j.job] = id
		label, style := dotText(displayName(j.name, j.isLoop)), ""
		if j.combine {
			label, style = "all", ", shape=ellipse"
		}
		if j.isLoop {
			label += fmt.Sprintf(`\n%d items`, j.count)
		}
		if d, ok := busy[j.job]; ok {
			label += `\n` + d.String()
		}
		if j.job.Err() != nil {
			style += ", color=red"
		}
		fmt.Fprintf(&out, "\tj%d [label=\"%s\"%s];\n", id, label, style)
	}
	for _, e := range edges {
		to, ok := ids[e.to]
		if !ok {
			continue
		}
		from, ok := ids[e.from.plain()]
		if !ok { // a Promise, another scheduler's job, or one from before the recording
			from = len(ids)
			ids[e.from.plain()] = from
			fmt.Fprintf(&out, "\tj%d [label=\"not recorded\", style=dotted];\n", from)
		}
		style := ""
		if e.from.orderOnly() {
			style = " [style=dashed]"
		}
		fmt.Fprintf(&out, "\tj%d -> j%d%s;\n", from, to, style)
	}
	out.WriteString("}\n")
	if _, err := out.WriteTo(w); err != nil {
		return fmt.Errorf("jobs: writing DOT: %w", err)
	}
	return nil
}

func displayName(name string, isLoop bool) string {
	switch {
	case name != "":
		return name
	case isLoop:
		return "for"
	}
	return "job"
}

// dotText escapes s for a quoted label, in which Graphviz expands both backslash
// sequences and HTML entities.
func dotText(s string) string {
	var b strings.Builder
	shown := 0
	for _, c := range s {
		if shown++; shown > maxLabel {
			b.WriteRune('…')
			break
		}
		switch {
		case c == '"' || c == '\\':
			b.WriteByte('\\')
			b.WriteRune(c)
		case c == '&':
			b.WriteString("&amp;")
		case c == '\n':
			b.WriteString(`\n`)
		case unicode.IsControl(c):
			b.WriteRune(unicode.ReplacementChar)
		default:
			b.WriteRune(c)
		}
	}
	return b.String()
}

// traceEvent is one event of the Chrome trace format. Times are in microseconds.
type traceEvent struct {
	Name  string    `json:"name"`
	Phase string    `json:"ph"`
	Time  float64   `json:"ts"`
	Dur   float64   `json:"dur"`
	PID   int       `json:"pid"`
	TID   int       `json:"tid"`
	Args  traceArgs `json:"args,omitzero"`
}

type traceArgs struct {
	Name   string `json:"name,omitempty"`
	Range  []int  `json:"range,omitempty"`
	Failed bool   `json:"failed,omitempty"`
}

// WriteTrace writes the recorded spans as Chrome trace JSON, which Perfetto opens.
// Each value of Span.Worker is a track.
func (r *Recording) WriteTrace(w io.Writer) error {
	out := bufio.NewWriter(w)
	enc := json.NewEncoder(out)
	var err error
	write := func(before string, e traceEvent) {
		if err == nil {
			_, err = out.WriteString(before)
		}
		if e.PID = 1; err == nil {
			err = enc.Encode(e)
		}
	}
	micros := func(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

	write(`{"displayTimeUnit":"ns","traceEvents":[`+"\n",
		traceEvent{Name: "process_name", Phase: "M", Args: traceArgs{Name: "jobs"}})
	rows := 0
	for _, s := range r.Spans() {
		// Thread 0 is special to trace viewers, so tracks count from 1.
		for ; rows <= s.Worker; rows++ {
			write(",", traceEvent{Name: "thread_name", Phase: "M", TID: rows + 1, Args: traceArgs{Name: fmt.Sprint("worker ", rows)}})
		}
		e := traceEvent{
			Name: displayName(s.Name, s.Hi > 0), Phase: "X", TID: s.Worker + 1,
			Time: micros(s.Start.Sub(r.start)), Dur: micros(s.End.Sub(s.Start)),
			Args: traceArgs{Failed: s.Failed},
		}
		if s.Hi > 0 {
			e.Args.Range = []int{s.Lo, s.Hi}
		}
		write(",", e)
	}
	if err == nil {
		_, err = out.WriteString("]}\n")
	}
	if err == nil {
		err = out.Flush()
	}
	if err != nil {
		return fmt.Errorf("jobs: writing trace: %w", err)
	}
	return nil
}
