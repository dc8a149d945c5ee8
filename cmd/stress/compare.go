package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/vicinity/vicinity/bench"
	"github.com/vicinity/vicinity/cmd/stress/internal/scenefile"
)

type compareCmd struct {
	Source sceneFlags    `embed:""`
	Case   []string      `placeholder:"A,B" help:"Cases to run (default: all): ${cases}."`
	Age    int           `default:"${age}" help:"Ticks that Vicinity runs before anything is timed."`
	Time   time.Duration `default:"2s" help:"Time for each side of a case. A slow peer takes longer: it gets at least five steps."`
	Margin float64       `placeholder:"M" help:"Margin of the fat boxes (default: the best, by calibration)."`
	Cell   float64       `placeholder:"SIZE" help:"Cell size of the grid (default: the best, by calibration)."`

	Cores      int    `default:"${cores}" placeholder:"N" help:"Cores that the case cores simulates."`
	Regions    string `placeholder:"FILE" help:"Polygons for the borders cases (default: about 200 drawn ones)."`
	CPUProfile string `name:"cpuprofile" placeholder:"FILE" help:"Write a CPU profile of the whole run."`
}

func compareVars() kong.Vars {
	var names []string
	for _, c := range bench.Cases() {
		names = append(names, c.Name)
	}
	return kong.Vars{"cases": strings.Join(names, ", "), "age": fmt.Sprint(bench.DefaultAge), "cores": fmt.Sprint(bench.DefaultCores)}
}

type compareOutput struct {
	Cases       []bench.Row `json:"cases"`
	Cores       int         `json:"cores"`
	Interrupted bool        `json:"interrupted"`
}

// Run measures each case in turn. One that fails does not stop the rest.
func (c *compareCmd) Run(e *env) (err error) {
	config, err := c.Source.config(e)
	if err != nil {
		return err
	}
	if c.Regions != "" {
		regions, err := scenefile.ReadRegions(c.Regions, fileFlags{}.options(e))
		if err != nil {
			return err
		}
		for _, r := range regions {
			config.Variant.Polygons = append(config.Variant.Polygons, r.Shape)
		}
	}
	o := bench.Options{Scene: config, Age: c.Age, Time: c.Time, Margin: c.Margin, Cell: c.Cell, Cores: c.Cores}
	if c.Cores == 0 {
		return fmt.Errorf("cores must be from 1 to %d, not 0", bench.MaxCores)
	}
	cases, err := bench.Select(c.Case)
	if err = errors.Join(err, o.Check()); err != nil {
		return err
	}

	if c.CPUProfile != "" {
		var profile bytes.Buffer
		if err := pprof.StartCPUProfile(&profile); err != nil {
			return err
		}
		defer func() {
			pprof.StopCPUProfile()
			err = errors.Join(err, os.WriteFile(c.CPUProfile, profile.Bytes(), 0o666))
		}()
	}
	out := compareOutput{Cases: []bench.Row{}, Cores: runtime.GOMAXPROCS(0)}
	var failures error
	bar := e.progress("")
	for i, one := range cases {
		bar.set(one.Name, float64(i)/float64(len(cases)))
		row, err := one.Run(e.ctx, o)
		if errors.As(err, new(bench.InputError)) {
			bar.clear()
			return err
		}
		if out.Interrupted = err != nil && errors.Is(err, e.ctx.Err()); out.Interrupted {
			break
		}
		if err != nil {
			failures = errors.Join(failures, checkFailed{fmt.Errorf("case %s: %w", one.Name, err)})
			continue
		}
		out.Cases = append(out.Cases, row)
	}
	bar.clear()
	return errors.Join(failures, e.print(out, out.tabulate))
}

func (out *compareOutput) tabulate(t *table) {
	t.row("case\tscene\tfor one\tours\tp99\tpeer\tp99\tratio\tagainst")
	for _, r := range out.Cases {
		scene := "-"
		if r.Scene != "" {
			scene = fmt.Sprint(cell(r.Scene), " ", r.Entities)
		}
		t.row("%s\t%s\t%s\t%s\t%s\t%s\t%s\t%.2f×\t%s", r.Case, scene, r.Unit,
			span(r.OursNS), span(r.OursTimes.P99), span(r.PeerNS), span(r.PeerTimes.P99), r.Ratio, r.Peer)
	}

	curve := false
	for _, r := range out.Cases {
		if r.SerialShare == nil {
			continue
		}
		if !curve {
			curve = true
			t.row("")
			t.row("workers\ttick\tspeed-up\tserial share")
			t.row("1\t%s\t1.00×\t-", span(r.PeerNS))
		}
		t.row("%d\t%s\t%.2f×\t%.1f%%", r.Workers, span(r.OursNS), r.Ratio, 100**r.SerialShare)
	}

	find := func(name string) int {
		return slices.IndexFunc(out.Cases, func(r bench.Row) bool { return r.Case == name })
	}
	if i := find("cores"); i >= 0 {
		out.tabulateCores(t, out.Cases[i].Simulation)
	}
	if i := find("rooms"); i >= 0 {
		t.row("")
		t.row("One room takes %.1f KiB of heap.", float64(out.Cases[i].HeapBytes)/1024)
	}
	if i := find("latency"); i >= 0 {
		r := out.Cases[i]
		t.row("")
		t.row("a query during ticks\tp50\tp99\tp99.9")
		t.row("ours\t%s\t%s\t%s", span(r.OursTimes.P50), span(r.OursTimes.P99), span(r.OursTimes.P999))
		t.row("%s\t%s\t%s\t%s", r.Peer, span(r.PeerTimes.P50), span(r.PeerTimes.P99), span(r.PeerTimes.P999))
	}
	if find("tick") >= 0 && (find("tick-margin") < 0 || find("tick-grid") < 0) {
		t.row("")
		t.row("Plain rtree is the softest peer: see also --case tick-margin,tick-grid.")
	}
	if out.Interrupted {
		t.row("")
		t.row("Interrupted: these are the cases that finished.")
	}
}

func (out *compareOutput) tabulateCores(t *table, s *bench.Simulation) {
	t.row("")
	t.row("cores\tsimulated speed-up\tmeasured")
	for _, point := range s.SpeedUps {
		measured := "-"
		if i := slices.IndexFunc(out.Cases, func(r bench.Row) bool { return r.Workers == point.Cores }); i >= 0 {
			measured = fmt.Sprintf("%.2f×", out.Cases[i].Ratio)
		}
		t.row("%d\t%.2f×\t%s", point.Cores, point.Ratio, measured)
	}
	t.row("")
	t.row("critical path\tserial work before\tloops")
	for _, p := range s.Path {
		t.row("%s\t%s\t%s", p.Name, span(float64(p.SerialNS)), span(float64(p.LoopsNS)))
	}
	t.row("")
	t.row("Cutting the work so finely changes it by %+.0f%%.", 100*s.ExtraWork)
	t.row("This is a simulation: it ignores memory bandwidth and contention. Add --case scaling to measure.")
}
