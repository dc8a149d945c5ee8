package main

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"math"
	"math/rand/v2"
	"path/filepath"
	"time"

	"github.com/vicinity/vicinity/cells"
	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

const (
	cellSide   = 1000
	radarRange = 40
	saveEvery  = 100 // ticks
)

// course is a ship's one component.
type course struct {
	At, Velocity geom.Vec
	Size         float64
}

func (c course) box() geom.Box {
	return geom.Rect(c.At.X-c.Size/2, c.At.Y-c.Size/2, c.At.X+c.Size/2, c.At.Y+c.Size/2)
}

// sea is one cell's part of the world.
type sea struct {
	settings
	number  int
	bounds  geom.Box // of the whole world
	index   *zones.Index
	views   *fov.Views
	cell    *cells.Cell
	courses map[uint64]course // of the ships that it owns

	ticks, blips, ghosts int
}

func newSea(set settings, number int, sched *jobs.Scheduler, transport cells.Transport) (*sea, error) {
	rows := int(math.Sqrt(float64(set.cells)))
	for set.cells%rows != 0 {
		rows--
	}
	columns := set.cells / rows
	s := &sea{settings: set, number: number, index: zones.New(sched), courses: map[uint64]course{}}
	s.bounds = geom.Rect(0, 0, cellSide*float64(columns), cellSide*float64(rows))
	s.views = fov.New(s.index)

	// Set and Delete make the component go with its ship. The map needs no
	// resource, as this goroutine touches it only while none of the cell's jobs run.
	courses, err := fov.AddComponent(s.views, fov.Accessor[course]{
		Name:      "course",
		Get:       func(h zones.Hit) (course, bool) { c, ok := s.courses[h.ID]; return c, ok },
		Set:       func(h zones.Hit, c course) { s.courses[h.ID] = c },
		Delete:    func(h zones.Hit) { delete(s.courses, h.ID) },
		Shareable: true,
	})
	if err != nil {
		return nil, err
	}
	// The rule runs in the cell that owns the ship, with the station's strength.
	radar, err := fov.AddRule(s.views, "radar", courses.Select(), func(c *fov.Candidate, strength float64) fov.Selection {
		ship, _ := courses.Get(c.Hit)
		if c.Box.Distance(c.Eye) > strength*ship.Size {
			return fov.Bare
		}
		return courses.Select()
	})
	if err != nil {
		return nil, err
	}
	rng := rand.New(rand.NewPCG(1, uint64(number)))
	somewhere := func() geom.Vec {
		return geom.Vec{X: float64(number%columns) + rng.Float64(), Y: float64(number/columns) + rng.Float64()}.Scale(cellSide)
	}
	for id := range uint64(set.radars) {
		if err := s.views.Put(id, fov.Observer{Shape: geom.Circle(somewhere(), radarRange), Predicate: radar.With(10)}); err != nil {
			return nil, err
		}
	}

	s.cell, err = cells.New(s.index, s.views, cells.Config{
		Cell: number, Layout: cells.Grid(s.bounds, columns, rows, 1), Transport: transport,
		Reach:    2.5, // half the largest ship, and a move
		Deadline: set.deadline,
		OnError:  func(err error) { log.Printf("cell %d: %v", number, err) },
	})
	if err != nil {
		return nil, err
	}
	if s.saves != "" {
		if _, err := s.index.LoadFile(s.path(), s.sections()...); !errors.Is(err, fs.ErrNotExist) {
			return s, err
		}
	}
	for i := range uint64(set.ships) {
		id := uint64(number)*uint64(set.ships) + i // unique in the world
		s.courses[id] = course{somewhere(), geom.Vec{X: rng.Float64() - 0.5, Y: rng.Float64() - 0.5}, 1 + 2*rng.Float64()}
	}
	return s, nil
}

func (s *sea) run(ctx context.Context) error {
	for {
		next := time.After(s.pace)
		tick, err := s.cell.Receive(ctx)
		if err != nil {
			return err
		}
		if err := s.step(tick); err != nil {
			return err
		}
		if err := s.cell.Send(); err != nil {
			return err
		}
		last := tick >= s.last
		if s.saves != "" && (last || s.ticks%saveEvery == 0) {
			if err := s.save(tick); err != nil {
				return err
			}
		}
		if last {
			return nil
		}
		<-next
	}
}

// step is the logic of a tick, just as it would be for a single index.
func (s *sea) step(tick uint64) error {
	batch := s.index.Batch()
	defer batch.Discard()
	for id, c := range s.courses {
		if c.At = c.At.Add(c.Velocity); c.At.X < 0 || c.At.X > s.bounds.Max.X {
			c.Velocity.X = -c.Velocity.X
		}
		if c.At.Y < 0 || c.At.Y > s.bounds.Max.Y {
			c.Velocity.Y = -c.Velocity.Y
		}
		s.courses[id] = c
		if err := batch.Put(id, c.box()); err != nil {
			log.Print(err) // returning it would lose the other writes
		}
	}
	if err := batch.Commit(); err != nil {
		return err
	}
	if err := s.views.Evaluate(tick, s.index.Fence(tick)).Wait(); err != nil {
		return err
	}
	s.ticks++
	for result := range s.views.Results() {
		for _, ship := range result.Seen {
			if s.blips++; ship.Ghost {
				s.ghosts++
			}
		}
	}
	return nil
}

func (s *sea) path() string {
	return filepath.Join(s.saves, fmt.Sprintf("%s-%d.save", s.world, s.number))
}

func (s *sea) save(tick uint64) error {
	if err := s.index.SaveFile(s.path(), s.sections()...); err != nil {
		return err
	}
	return s.cell.Saved(tick)
}

func (s *sea) sections() []zones.Section {
	return []zones.Section{s.cell.Section("cell"), {
		Name: "courses",
		Save: func() ([]byte, error) {
			var b bytes.Buffer
			err := gob.NewEncoder(&b).Encode(s.courses)
			return b.Bytes(), err
		},
		Load: func(data []byte) (install func(), err error) {
			courses := map[uint64]course{}
			err = gob.NewDecoder(bytes.NewReader(data)).Decode(&courses)
			return func() { s.courses = courses }, err
		},
	}}
}
