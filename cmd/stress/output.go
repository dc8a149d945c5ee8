package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/vicinity/vicinity/cmd/stress/internal/scenefile"
	"github.com/vicinity/vicinity/internal/latency"
)

// table collects lines whose tab-separated cells are lined up when printed.
type table struct{ lines []string }

func (t *table) row(format string, args ...any) {
	t.lines = append(t.lines, fmt.Sprintf(format, args...))
}

func (t *table) ticks(n int, interrupted bool) {
	if interrupted {
		t.row("ticks\t%d, then interrupted", n)
	} else {
		t.row("ticks\t%d", n)
	}
}

// print writes the JSON form of result, or else the table that fill makes of it.
func (e *env) print(result any, fill func(*table)) error {
	if e.json {
		encoder := json.NewEncoder(e.stdout)
		encoder.SetIndent("", "  ")
		return encoder.Encode(result)
	}
	var t table
	fill(&t)
	buffered := bufio.NewWriter(e.stdout)
	aligned := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)
	for _, line := range t.lines {
		if _, err := fmt.Fprintln(aligned, line); err != nil {
			return err
		}
	}
	if err := aligned.Flush(); err != nil {
		return err
	}
	return buffered.Flush()
}

// note writes a line to standard error, where a failure has nowhere to be reported.
func (e *env) note(format string, args ...any) { _, _ = fmt.Fprintf(e.stderr, format+"\n", args...) }

func (e *env) warn(message string) { e.note("stress: %s", message) }

// progress is a bar on standard error, drawn only if that is a terminal.
type progress struct{ bar *progressbar.ProgressBar }

const progressSteps = 1000

func (e *env) progress(label string) progress {
	if f, ok := e.stderr.(*os.File); !ok || !term.IsTerminal(int(f.Fd())) {
		return progress{}
	}
	return progress{progressbar.NewOptions(progressSteps,
		progressbar.OptionSetWriter(e.stderr), progressbar.OptionSetDescription(label),
		progressbar.OptionSetRenderBlankState(true), progressbar.OptionSetPredictTime(false),
		progressbar.OptionThrottle(200*time.Millisecond), progressbar.OptionSetWidth(30))}
}

// set shows the share that is done. A bar that cannot be drawn stops nothing.
func (p progress) set(label string, done float64) {
	if p.bar != nil {
		_ = p.bar.Set(min(int(done*progressSteps), progressSteps-1))
		if label != "" {
			p.bar.Describe(label)
		}
	}
}

func (p progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

// span prints nanoseconds to about three digits, in a unit that suits them.
func span(ns float64) string {
	for _, unit := range []string{"ns", "µs", "ms"} {
		if ns < 999.5 {
			return fmt.Sprintf("%.3g %s", ns, unit)
		}
		ns /= 1000
	}
	return fmt.Sprintf("%.2f s", ns)
}

func (t *table) histogram(title string, s *latency.Summary) {
	t.row("")
	t.row("%s", title)
	var most int64
	for _, b := range s.Buckets {
		most = max(most, b.Count)
	}
	for _, b := range s.Buckets {
		t.row("  under %s\t%d\t%s", span(float64(b.Below)), b.Count, strings.Repeat("#", int((40*b.Count+most-1)/most)))
	}
}

// cell makes a user's text harmless in a terminal and in a spreadsheet.
func cell(s string) string {
	if strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsGraphic(r) || r == unicode.ReplacementChar }) {
		s = strconv.QuoteToGraphic(s)
	}
	return scenefile.TextCell(s)
}

// shellWord quotes s for a POSIX shell, if it needs it.
func shellWord(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./,=:+", r)
	}) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
