package main

import (
	"errors"
	"fmt"

	"github.com/vicinity/vicinity/cmd/stress/internal/ask"
	"github.com/vicinity/vicinity/cmd/stress/internal/scenefile"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/goloop"
)

type queryCmd struct {
	Path    string    `arg:"" name:"file" help:"A CSV, TSV, JSON Lines, GeoJSON or GPX file, or - for standard input."`
	Box     *string   `xor:"kind" placeholder:"minX,minY,maxX,maxY" help:"Find what touches this box, at any height. In 3D: minX,minY,minZ,maxX,maxY,maxZ."`
	Circle  *string   `xor:"kind" placeholder:"x,y,r" help:"Find what touches this circle, at any height. A sphere is x,y,z,r."`
	Nearest *string   `xor:"kind" placeholder:"x,y" help:"Find what is closest to this point, as seen from above. In 3D: x,y,z."`
	K       *int      `placeholder:"N" help:"How many --nearest finds (default: 1)."`
	Pairs   bool      `xor:"kind" help:"Count the pairs of boxes that overlap."`
	Exact   bool      `help:"Test a feature's own lines and polygons, not its box."`
	Geo     bool      `help:"Take x and y for longitude and latitude, and measure in metres. Implies --exact."`
	File    fileFlags `embed:""`
}

type queryOutput struct {
	Count     int64     `json:"count"`
	IDs       []string  `json:"ids,omitzero"`
	Distances []float64 `json:"distances,omitzero"`
}

// Run checks the question before it reads the file, which may be large.
func (c *queryCmd) Run(e *env) error {
	question, err := c.question()
	if err != nil {
		return err
	}
	out, err := goloop.Await(e.ctx, func() (*queryOutput, error) { return c.answer(e, question) })
	if err != nil {
		return err
	}
	return e.print(out, func(t *table) {
		t.row("count: %d", out.Count)
		for i, id := range out.IDs {
			if out.Distances != nil && c.Geo {
				t.row("%s\t%.1f m", cell(id), out.Distances[i])
			} else if out.Distances != nil {
				t.row("%s\t%.6g", cell(id), out.Distances[i])
			} else {
				t.row("%s", cell(id))
			}
		}
	})
}

func (c *queryCmd) answer(e *env, question ask.Question) (*queryOutput, error) {
	o := c.File.options(e)
	o.Exact, o.Geo = c.Exact || c.Geo, c.Geo
	if c.Circle != nil {
		o.Distance = "--circle"
	} else if c.Nearest != nil {
		o.Distance = "--nearest"
	}
	file, err := scenefile.ReadScene(c.Path, o)
	if err != nil {
		return nil, err
	}
	answer, err := question(file)
	if err != nil {
		return nil, checkFailed{err}
	}
	out := &queryOutput{Count: answer.Count, Distances: answer.Distances}
	if !c.Pairs {
		out.IDs = make([]string, len(answer.Rows))
		for i, row := range answer.Rows {
			out.IDs[i] = file.IDs[row]
		}
	}
	return out, nil
}

func (c *queryCmd) question() (ask.Question, error) {
	switch {
	case c.K != nil && c.Nearest == nil:
		return nil, errors.New("--k goes with --nearest")
	case c.Box != nil:
		box, shape, err := boxFlag("--box", *c.Box, c.Geo)
		if err != nil {
			return nil, err
		}
		if c.Geo {
			return ask.InGeoBox(box)
		}
		return ask.Touching(shape, shape.Bounds().Min)
	case c.Circle != nil && c.Geo:
		n, err := numbers("--circle with --geo", *c.Circle, "longitude,latitude,metres")
		if err != nil {
			return nil, err
		}
		return ask.InGeoCircle(vec(n[:2]), n[2])
	case c.Circle != nil:
		n, err := numbers("--circle", *c.Circle, "x,y,r", "x,y,z,r")
		if err != nil {
			return nil, err
		}
		if len(n) == 3 {
			return ask.Touching(geom.Circle(vec(n[:2]), n[2]), vec(n[:2]))
		}
		return ask.Touching(geom.Sphere(vec(n[:3]), n[3]), vec(n[:3]))
	case c.Nearest != nil:
		n, err := numbers("--nearest", *c.Nearest, "x,y", "x,y,z")
		if err != nil {
			return nil, err
		}
		k := 1
		if c.K != nil {
			if k = *c.K; k < 1 {
				return nil, fmt.Errorf("--k must be at least 1, not %d", k)
			}
		}
		if c.Geo && len(n) == 3 {
			return nil, errors.New("--nearest with --geo takes longitude,latitude, and ignores heights")
		} else if c.Geo {
			return ask.GeoNearest(vec(n), k)
		}
		return ask.Nearest(vec(n), k, len(n) == 2)
	case c.Pairs:
		return ask.Pairs, nil
	}
	return nil, errors.New("give one of --box, --circle, --nearest and --pairs")
}

// vec takes two or three coordinates.
func vec(n []float64) geom.Vec {
	v := geom.Vec{X: n[0], Y: n[1]}
	if len(n) == 3 {
		v.Z = n[2]
	}
	return v
}
