package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/cmd/stress/internal/scenefile"
	"github.com/vicinity/vicinity/geom"
)

// fileFlags belong to every command that reads a user's file.
type fileFlags struct {
	Columns  string `placeholder:"LIST" help:"What a file's columns mean, as x=NAME,y=NAME,id=NAME or all in order, as id,x,y."`
	Encoding string `placeholder:"NAME" help:"The encoding of a file that is not UTF-8, such as shift_jis or windows-1251."`
}

func (f fileFlags) options(e *env) scenefile.Options {
	return scenefile.Options{Columns: f.Columns, Encoding: f.Encoding, Warn: e.warn}
}

// sceneFlags belong to every command that runs a scene.
type sceneFlags struct {
	Scene    string    `placeholder:"NAME|FILE" help:"One of ${scenes}, or a CSV or GeoJSON file (default: swarm)."`
	Entities *int      `placeholder:"N" help:"Number of entities (default: the scene's own, mostly 1000000)."`
	Seed     uint64    `default:"1" help:"Seed of everything random."`
	File     fileFlags `embed:""`
}

func sceneVars() kong.Vars { return kong.Vars{"scenes": strings.Join(scene.Names(), ", ")} }

func (f *sceneFlags) config(e *env) (scene.Config, error) {
	c := scene.Config{Name: f.Scene, Seed: f.Seed, Read: f.File.options(e).ReadBoxes}
	if f.Scene == "" || slices.Contains(scene.Names(), f.Scene) {
		switch {
		case f.File.Columns != "":
			return c, errors.New("columns apply only to a scene from a file")
		case f.File.Encoding != "":
			return c, errors.New("an encoding applies only to a scene from a file")
		}
	}
	if f.Entities != nil {
		if c.Entities = *f.Entities; c.Entities == 0 {
			return c, fmt.Errorf("entities must be from 1 to %d, not 0", scene.MaxEntities)
		}
	}
	return c, nil
}

// decimal reads whole numbers. Kong's own way would take 010 for 8.
var decimal kong.MapperFunc = func(ctx *kong.DecodeContext, target reflect.Value) error {
	var text string
	if err := ctx.Scan.PopValueInto("number", &text); err != nil {
		return err
	}
	digits, bits := strings.ReplaceAll(text, "_", ""), target.Type().Bits()
	if n, err := strconv.ParseInt(digits, 10, bits); err == nil && target.CanInt() {
		target.SetInt(n)
	} else if n, err := strconv.ParseUint(digits, 10, bits); err == nil && target.CanUint() {
		target.SetUint(n)
	} else {
		return fmt.Errorf("%q is not a whole number in range, written in digits", text)
	}
	return nil
}

// boxFlag reads a flag's box, which with four numbers reaches through every height.
func boxFlag(flag, value string, geo bool) (box geom.Box, shape geom.Shape, err error) {
	n, err := numbers(flag, value, "minX,minY,maxX,maxY", "minX,minY,minZ,maxX,maxY,maxZ")
	if err != nil {
		return box, shape, err
	}
	box = geom.Box{Min: vec(n[:len(n)/2]), Max: vec(n[len(n)/2:])}
	if shape = box.Shape(); len(n) == 4 {
		box.Min.Z, box.Max.Z, shape = math.Inf(-1), math.Inf(1), geom.Area(n[0], n[1], n[2], n[3])
	}
	if geo {
		box = scenefile.Eastward(box)
		shape, err = scenefile.GeoBox(geom.Rect(box.Min.X, box.Min.Y, box.Max.X, box.Max.Y))
		shape = shape.Heights(box.Min.Z, box.Max.Z)
	}
	if err = cmp.Or(err, shape.Err()); err != nil {
		return box, shape, fmt.Errorf("%s %s: %w", flag, value, err)
	}
	return box, shape, nil
}

// numbers reads a flag's comma-separated value. Each form, such as "x,y,r", is
// one that the flag may take.
func numbers(flag, value string, forms ...string) ([]float64, error) {
	var list []float64
	for field := range strings.SplitSeq(value, ",") {
		x, err := strconv.ParseFloat(strings.TrimSpace(field), 64)
		if err != nil {
			return nil, fmt.Errorf("%s takes %s, and %q is not a number", flag, strings.Join(forms, " or "), field)
		}
		list = append(list, x)
	}
	for _, form := range forms {
		if len(list) == 1+strings.Count(form, ",") {
			return list, nil
		}
	}
	return nil, fmt.Errorf("%s takes %s, not %d numbers", flag, strings.Join(forms, " or "), len(list))
}
