package main

import (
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
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/goloop"
)

type replayCmd struct {
	Path          string    `arg:"" name:"trace" help:"Recorded movement: a file with positions, id and tick."`
	Region        repeated  `xor:"regions" placeholder:"minX,minY,maxX,maxY" help:"A region, at any height; repeat for more. In 3D: minX,minY,minZ,maxX,maxY,maxZ."`
	Regions       string    `xor:"regions" placeholder:"FILE" help:"A CSV or GeoJSON file of regions."`
	RegionColumns string    `placeholder:"LIST" help:"As --columns, for the file of regions."`
	Swept         bool      `help:"Also report what passes through a region between two ticks."`
	ExitMargin    float64   `placeholder:"M" help:"Keep an occupant until it is farther than M from the region."`
	ReloadEvery   *int64    `placeholder:"N" help:"Save and load the world every N ticks."`
	File          fileFlags `embed:""`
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
	trace, err := goloop.Await(e.ctx, func() (*scenefile.Trace, error) { return scenefile.ReadTrace(c.Path, c.File.options(e)) })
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
	case c.ReloadEvery != nil && *c.ReloadEvery < 1:
		return o, fmt.Errorf("--reload-every must be at least 1, not %d", *c.ReloadEvery)
	case c.ReloadEvery != nil:
		o.ReloadEvery = uint64(*c.ReloadEvery)
	}
	switch {
	case c.Regions != "":
		o.Regions, err = scenefile.ReadRegions(c.Regions, fileFlags{c.RegionColumns}.options(e))
		return o, err
	case c.RegionColumns != "":
		return o, errors.New("--region-columns goes with --regions")
	case len(c.Region) == 0:
		return o, errors.New("give --region or --regions")
	}
	for i, value := range c.Region {
		n, err := numbers("--region", value, "minX,minY,maxX,maxY", "minX,minY,minZ,maxX,maxY,maxZ")
		if err != nil {
			return o, err
		}
		shape := geom.Area(n[0], n[1], n[2], n[3])
		if len(n) == 6 {
			shape = geom.Box{Min: vec(n[:3]), Max: vec(n[3:])}.Shape()
		}
		if err := shape.Err(); err != nil {
			return o, fmt.Errorf("--region %s: %w", value, err)
		}
		o.Regions = append(o.Regions, scenefile.Region{ID: strconv.Itoa(i + 1), Shape: shape})
	}
	return o, nil
}
