package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/bench/world"
	"github.com/vicinity/vicinity/cmd/stress/internal/run"
	"github.com/vicinity/vicinity/internal/latency"
	"github.com/vicinity/vicinity/simd"
)

const defaultTicks = 120

type runCmd struct {
	Source     sceneFlags    `embed:""`
	Regions    *int          `placeholder:"N" help:"Number of trigger regions (default: the scene's own, mostly one for 100 entities)."`
	Moving     *float64      `placeholder:"FRACTION" help:"Share of the entities that move in a tick, from 0 to 1 (default: the scene's own)."`
	Every      int           `default:"1" help:"Evaluate each region once in this many ticks."`
	Ticks      *int          `placeholder:"N" help:"Stop after N ticks (default: 120, or no limit with --duration)."`
	Duration   time.Duration `placeholder:"D" help:"Stop after this long, as in 30s or 10m, and print histograms."`
	Rate       *float64      `placeholder:"N" help:"Tick at most N times a second (default: no limit, but see --serve)."`
	Workers    int           `placeholder:"N" help:"Number of workers (default: one for each core)."`
	Readers    int           `placeholder:"N" help:"Goroutines that query without pause during the ticks."`
	Executor   string        `default:"pool" enum:"pool,goroutines,errgroup,inline" help:"What runs the jobs: ${enum}."`
	SIMD       string        `default:"auto" enum:"auto,off,avx2,avx512" help:"Use vector instructions: ${enum}."`
	Verify     bool          `help:"Check events, queries and snapshots against rtree and brute force."`
	Chaos      bool          `help:"Add stalls, panics, edits, commits, saves, loads and collections, none of which may change an answer."`
	Trace      string        `placeholder:"FILE" help:"Write a trace of the latest jobs that opens in Perfetto."`
	CPUProfile string        `name:"cpuprofile" placeholder:"FILE" help:"Write a CPU profile of the ticks."`
	Page       serveFlags    `embed:""`

	faults run.Faults // planted by tests
}

type runOutput struct {
	*run.Result
	Repeat string `json:"repeat,omitempty"`
}

func (c *runCmd) options(e *env) (run.Options, error) {
	config, err := c.Source.config(e)
	if err != nil {
		return run.Options{}, err
	}
	config.Regions, config.Moving = c.Regions, c.Moving
	o := run.Options{
		Scene: config, Duration: c.Duration, Readers: c.Readers, Verify: c.Verify, Chaos: c.Chaos, Faults: c.faults,
		World: world.Options{Workers: c.Workers, Executor: c.Executor, SIMD: new(sets[c.SIMD]), Every: c.Every},
	}
	if c.Ticks != nil {
		o.Ticks = *c.Ticks
	} else if c.Duration == 0 {
		o.Ticks = defaultTicks
	}
	if c.onlyWatched() {
		o.Ticks = run.MaxTicks
	}
	switch {
	case c.Ticks != nil && o.Ticks < 1:
		return o, fmt.Errorf("ticks must be from 1 to %d, not %d", run.MaxTicks, o.Ticks)
	case c.Every < 1:
		return o, fmt.Errorf("every must be from 1 to %d, not %d", run.MaxEvery, c.Every)
	}
	return o, o.Check()
}

// Run ticks the scene and prints what it measured.
func (c *runCmd) Run(e *env) (err error) {
	o, err := c.options(e)
	if err != nil {
		return err
	}
	finish, err := c.record(&o)
	defer func() { err = errors.Join(err, finish()) }()
	if err != nil {
		return err
	}
	bar := e.progress("ticking")
	if o.Progress, err = c.betweenTicks(e, &o, bar); err != nil {
		return err
	}
	stop, err := c.serve(e, &o, bar)
	if err != nil {
		return err
	}
	defer stop()
	res, err := run.Run(e.ctx, o)
	bar.clear()
	if err != nil {
		return err
	}

	out := runOutput{Result: res}
	var failure error
	if res.Mismatches > 0 {
		out.Repeat = c.repeat(res)
		var text strings.Builder
		for _, m := range res.Differences {
			fmt.Fprintf(&text, "mismatch at tick %d: %s\n", m.Tick, m.Difference)
		}
		failure = checkFailed{fmt.Errorf("%sto repeat: %s", text.String(), out.Repeat)}
	}
	return errors.Join(failure, e.print(out, func(t *table) { c.tabulate(t, res) }))
}

// onlyWatched reports whether the run has a page and no end.
func (c *runCmd) onlyWatched() bool { return c.Page.Serve != "" && c.Ticks == nil && c.Duration == 0 }

// betweenTicks returns the hook that shows progress and keeps to the rate.
func (c *runCmd) betweenTicks(e *env, o *run.Options, bar progress) (func(int, time.Duration), error) {
	rate, rest := c.Rate, func(time.Duration) {}
	if rate == nil && c.onlyWatched() {
		rate = new(float64(watchedRate))
	}
	if rate != nil {
		every, err := period(*rate)
		if err != nil {
			return nil, err
		}
		rest = pacer(e.ctx, every)
	}
	return func(ticks int, elapsed time.Duration) {
		var done float64
		left := run.MaxDuration
		if o.Ticks > 0 {
			done = float64(ticks) / float64(o.Ticks)
		}
		if o.Duration > 0 {
			done, left = max(done, float64(elapsed)/float64(o.Duration)), o.Duration-elapsed
		}
		if !c.onlyWatched() {
			bar.set("", done)
		}
		if ticks != o.Ticks {
			rest(left)
		}
	}, nil
}

// repeat spells out the run, defaults too, up to the tick at which it stopped.
func (c *runCmd) repeat(res *run.Result) string {
	command := "stress run --verify --scene " + shellWord(res.Scene)
	if c.Source.File.Columns != "" {
		command += " --columns " + shellWord(c.Source.File.Columns)
	}
	if c.Source.File.Encoding != "" {
		command += " --encoding " + shellWord(c.Source.File.Encoding)
	}
	if c.Source.Entities != nil {
		command += fmt.Sprint(" --entities ", res.Entities)
	}
	if c.Chaos {
		command += " --chaos"
	}
	if c.Page.Serve != "" && !slices.Contains(scene.Names(), res.Scene) { // a served file moves differently
		command += " --serve 0"
	}
	if c.Moving != nil {
		command += fmt.Sprint(" --moving ", *c.Moving)
	}
	return command + fmt.Sprintf(" --regions %d --every %d --seed %d --ticks %d --workers %d --readers %d --executor %s --simd %s",
		res.Regions, c.Every, c.Source.Seed, max(res.Ticks, 1), res.Workers, c.Readers, c.Executor, c.SIMD)
}

func (c *runCmd) tabulate(t *table, res *run.Result) {
	percentiles := func(s *latency.Summary, unit time.Duration) string {
		in := func(x float64) string { return span(x * float64(unit)) }
		return fmt.Sprintf("mean %s, p50 %s, p99 %s, max %s", in(s.Mean), in(s.P50), in(s.P99), in(s.Max))
	}
	t.row("scene\t%s: %d entities, %d regions", cell(res.Scene), res.Entities, res.Regions)
	t.row("workers\t%d on %s, %s kernels", res.Workers, c.Executor, res.SIMD)
	t.row("load\t%s", span(res.LoadMS*1e6))
	t.ticks(res.Ticks, res.Interrupted)
	t.row("tick time\t%s", percentiles(&res.TickMS, time.Millisecond))
	t.row("memory\t%.1f allocations a tick, %.0f bytes an entity", res.AllocsPerTick, res.HeapBytesPerEntity)
	t.row("events\t%d enters, %d leaves, hash %s", res.Enters, res.Leaves, res.EventHash)
	if c := res.City; c != nil {
		t.row("pairs\t%d enters, %d leaves, among the agents and %d blocks", c.PairEnters, c.PairLeaves, c.Blocks)
		t.row("views\t%d observers: %d appeared, %d moved, %d disappeared", c.Observers, c.Appeared, c.Moved, c.Disappeared)
	}
	if res.QueryUS != nil {
		t.row("readers\t%d queries: %s", res.ReaderQueries, percentiles(res.QueryUS, time.Microsecond))
	}
	if c.Verify {
		t.row("verified\t%d ticks and %d readers' snapshots, %d mismatches", res.VerifiedTicks, res.VerifiedSnapshots, res.Mismatches)
	}
	t.chaos(res.Chaos)
	if c.Duration > 0 {
		t.heap(res.Heap)
		t.histogram("tick time", &res.TickMS)
		if res.QueryUS != nil {
			t.histogram("query time", res.QueryUS)
		}
	}
}

// sets are the values of --simd.
var sets = map[string]simd.Set{"auto": simd.Best(), "off": simd.Go, "avx2": simd.AVX2, "avx512": simd.AVX512}
