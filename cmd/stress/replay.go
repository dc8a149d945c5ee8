package main

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"

	"github.com/alecthomas/kong"
	"golang.org/x/term"

	"github.com/vicinity/vicinity/cmd/stress/internal/replay"
	"github.com/vicinity/vicinity/cmd/stress/internal/scenefile"
	"github.com/vicinity/vicinity/internal/goloop"
)

type replayCmd struct {
	Path           string    `arg:"" name:"trace" help:"Recorded movement: a file with positions, id and tick."`
	Region         repeated  `xor:"regions" placeholder:"minX,minY,maxX,maxY" help:"A region, at any height; repeat for more. In 3D: minX,minY,minZ,maxX,maxY,maxZ."`
	Regions        string    `xor:"regions" placeholder:"FILE" help:"A CSV or GeoJSON file of regions."`
	RegionColumns  string    `placeholder:"LIST" help:"As --columns, for the file of regions."`
	RegionEncoding string    `placeholder:"NAME" help:"The encoding of the file of regions, where it differs from --encoding."`
	Geo            bool      `help:"Take x and y for longitude and latitude, and a region's radius for metres."`
	Swept          bool      `help:"Also report what passes through a region between two ticks."`
	ExitMargin     float64   `placeholder:"M" help:"Keep an occupant until it is farther than M from the region."`
	ReloadEvery    *int64    `placeholder:"N" help:"Save and load the world every N ticks."`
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
	file := c.File.options(e)
	file.Geo = c.Geo
	trace, err := goloop.Await(e.ctx, func() (*scenefile.Trace, error) { return scenefile.ReadTrace(c.Path, file) })
	if err != nil {
		return err
	}
	f, isFile := e.stdout.(*os.File)
	onTerminal := isFile && term.IsTerminal(int(f.Fd()))
	var bar progress
	if e.json || !onTerminal { // otherwise the events would run through the bar
		bar = e.progress("replaying")
	}
	o.Progress = func(done float64) { bar.set("", done) }

	out := csv.NewWriter(e.stdout)
	if !e.json {
		text := scenefile.TextCell
		if onTerminal {
			text = cell
		}
		if err := out.Write([]string{"tick", "region", "id", "event"}); err != nil {
			return err
		}
		o.Event = func(v replay.Event) error {
			return out.Write([]string{strconv.FormatUint(v.Tick, 10), text(o.Regions[v.Region].ID), text(trace.IDs[v.Entity]), v.Kind.String()})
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

func (c *replayCmd) options(e *env) (o replay.Options, err error) {
	o.Swept, o.ExitMargin = c.Swept, c.ExitMargin
	switch {
	case !(c.ExitMargin >= 0) || math.IsInf(c.ExitMargin, 1):
		return o, fmt.Errorf("--exit-margin must be finite and at least 0, not %v", c.ExitMargin)
	case c.Geo && c.ExitMargin > 0:
		return o, errors.New("--geo cannot measure a margin in metres, so it does not go with --exit-margin")
	case c.Geo && c.Swept:
		return o, errors.New("--geo cannot follow a move on the Earth, so it does not go with --swept")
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
		shape, err := boxFlag("--region", value, c.Geo)
		if err != nil {
			return o, err
		}
		o.Regions = append(o.Regions, scenefile.Region{ID: strconv.Itoa(i + 1), Shape: shape})
	}
	return o, nil
}
