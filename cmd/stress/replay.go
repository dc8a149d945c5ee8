package main

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/alecthomas/kong"
	"golang.org/x/term"

	"github.com/vicinity/vicinity/cmd/stress/internal/replay"
	"github.com/vicinity/vicinity/cmd/stress/internal/scenefile"
	"github.com/vicinity/vicinity/inspect"
	"github.com/vicinity/vicinity/internal/goloop"
	"github.com/vicinity/vicinity/zones"
)

type replayCmd struct {
	Path           string    `arg:"" name:"trace" help:"Recorded movement: a file with positions, id, and tick or time; or - for standard input."`
	Region         repeated  `xor:"regions" placeholder:"minX,minY,maxX,maxY" help:"A region, at any height; repeat for more. In 3D: minX,minY,minZ,maxX,maxY,maxZ."`
	Regions        string    `xor:"regions" placeholder:"FILE" help:"A CSV or GeoJSON file of regions."`
	RegionColumns  string    `placeholder:"LIST" help:"As --columns, for the file of regions."`
	RegionEncoding string    `placeholder:"NAME" help:"The encoding of the file of regions, where it differs from --encoding."`
	Geo            bool      `help:"Take x and y for longitude and latitude, and a radius and --exit-margin for metres."`
	Swept          bool      `help:"Also report what passes through a region between two ticks."`
	ExitMargin     float64   `placeholder:"M" help:"Keep an occupant until it is farther than M from the region."`
	Dwell          string    `placeholder:"D" help:"Also report a stay of D ticks, or in a trace with times of a duration such as 90s or 5m."`
	ReloadEvery    *int64    `placeholder:"N" help:"Save and load the world every N ticks."`
	Serve          string    `placeholder:"ADDR" help:"Show the replay on a live page at PORT, on loopback, or at HOST:PORT, with play, pause and a slider, until Ctrl-C."`
	Rate           *float64  `placeholder:"N" help:"With --serve, play N ticks a second, not counting those in which nothing happens (default: 30)."`
	File           fileFlags `embed:""`
}

// repeated is a flag that may be given many times. Unlike kong's own lists, it
// takes a value that starts with a minus sign.
type repeated []string

// Decode adds one value.
func (r *repeated) Decode(ctx *kong.DecodeContext) error {
	*r = append(*r, "")
	return ctx.Scan.PopValueInto("region", &(*r)[len(*r)-1])
}

// Run checks the flags and the regions before it reads the trace, which may be large.
func (c *replayCmd) Run(e *env) error {
	o, err := goloop.Await(e.ctx, func() (replay.Options, error) { return c.options(e) })
	if err != nil {
		return err
	}
	var page *site
	if c.Serve != "" {
		if page, err = listen(e, c.Serve); err != nil {
			return err
		}
		defer page.stop()
	}
	file := c.File.options(e)
	if file.Geo = c.Geo; c.ExitMargin > 0 {
		file.Distance = "--exit-margin"
	} else if slices.ContainsFunc(o.Regions, func(r scenefile.Region) bool { return r.FlatRadius }) {
		file.Distance = "a region's radius"
	}
	trace, err := goloop.Await(e.ctx, func() (*scenefile.Trace, error) { return scenefile.ReadTrace(c.Path, file) })
	if err != nil {
		return err
	}
	if o.Dwell, err = c.dwell(trace.Tick); err != nil {
		return err
	}
	f, isFile := e.stdout.(*os.File)
	onTerminal := isFile && term.IsTerminal(int(f.Fd()))
	var bar progress
	if page == nil && (e.json || !onTerminal) { // otherwise the events would run through the bar
		bar = e.progress("replaying")
	}
	o.Progress = func(done float64) { bar.set("", done) }

	out := csv.NewWriter(e.stdout)
	if !e.json {
		text := scenefile.TextCell
		if onTerminal {
			text = cell
		}
		when := "tick"
		if trace.Tick != 0 {
			when = "time"
		}
		if err := out.Write([]string{when, "region", "id", "event"}); err != nil {
			return err
		}
		o.Event = func(v replay.Event) error {
			return out.Write([]string{trace.Label(v.Tick), text(o.Regions[v.Region].ID), text(trace.IDs[v.Entity]), v.Kind.String()})
		}
	}
	if page != nil {
		o.Progress = func(float64) { out.Flush() } // in step with the page
		o.Show = func(w inspect.World, player inspect.Player) {
			var regions fileNames
			for _, r := range o.Regions {
				regions.ids = append(regions.ids, r.ID)
			}
			w.Name, w.RegionNames = c.Path, regions
			w.EntryNames = map[zones.LayerID]inspect.Names{zones.DefaultLayer: fileNames{ids: trace.IDs}}
			page.show(w, inspect.Options{Player: player})
		}
	}
	res, err := replay.Run(e.ctx, trace, o)
	bar.clear()
	switch out.Flush(); {
	case out.Error() != nil:
		return out.Error()
	case err != nil:
		return checkFailed{err}
	case e.json:
		return e.print(res, nil)
	case res.Interrupted:
		e.note("stress: interrupted after tick %d", res.LastTick)
	}
	return nil
}

// dwell returns --dwell in ticks, each of which lasts tick if the trace has times.
func (c *replayCmd) dwell(tick time.Duration) (int, error) {
	if c.Dwell == "" {
		return 0, nil
	}
	ticks, err := strconv.ParseInt(c.Dwell, 10, 32)
	if tick == 0 {
		if err != nil || ticks < 1 {
			return 0, fmt.Errorf("the trace has ticks, so --dwell takes a whole number from 1 to %d, not %q", math.MaxInt32, c.Dwell)
		}
		return int(ticks), nil
	}
	d, err := time.ParseDuration(c.Dwell)
	if longest := math.MaxInt32 * tick; err != nil || d <= 0 || d > longest {
		return 0, fmt.Errorf("the trace has times, so --dwell takes a duration such as 90s or 5m, of up to %v, not %q", longest.Truncate(time.Hour), c.Dwell)
	}
	return int((d + tick - 1) / tick), nil
}

func (c *replayCmd) options(e *env) (o replay.Options, err error) {
	o.Swept, o.ExitMargin = c.Swept, c.ExitMargin
	if o.Pace, err = period(*cmp.Or(c.Rate, new(float64(watchedRate)))); err != nil {
		return o, err
	}
	switch {
	case c.Rate != nil && c.Serve == "":
		return o, errors.New("--rate needs --serve")
	case c.ReloadEvery != nil && c.Serve != "":
		return o, errors.New("--reload-every cannot go with --serve, which shows one index")
	case !(c.ExitMargin >= 0) || math.IsInf(c.ExitMargin, 1):
		return o, fmt.Errorf("--exit-margin must be finite and at least 0, not %v", c.ExitMargin)
	case c.Path == "-" && c.Regions == "-":
		return o, errors.New("only one of the trace and --regions can come from standard input")
	case c.ReloadEvery != nil && *c.ReloadEvery < 1:
		return o, fmt.Errorf("--reload-every must be at least 1, not %d", *c.ReloadEvery)
	case c.ReloadEvery != nil:
		o.ReloadEvery = uint64(*c.ReloadEvery)
	}
	switch {
	case c.Regions != "":
		file := fileFlags{Columns: c.RegionColumns, Encoding: cmp.Or(c.RegionEncoding, c.File.Encoding)}.options(e)
		file.Geo = c.Geo
		o.Regions, err = scenefile.ReadRegions(c.Regions, file)
		return o, err
	case c.RegionColumns != "":
		return o, errors.New("--region-columns goes with --regions")
	case c.RegionEncoding != "":
		return o, errors.New("--region-encoding goes with --regions")
	case len(c.Region) == 0:
		return o, errors.New("give --region or --regions")
	}
	for i, value := range c.Region {
		_, shape, err := boxFlag("--region", value, c.Geo)
		if err != nil {
			return o, err
		}
		o.Regions = append(o.Regions, scenefile.Region{ID: strconv.Itoa(i + 1), Shape: shape})
	}
	return o, nil
}
