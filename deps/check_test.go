package deps_test

import (
	"errors"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/jobs"
)

func checked() *deps.Resource {
	r := &deps.Resource{Name: "world"}
	r.SetChecking(true)
	return r
}

func wantConflict(t *testing.T, err error, message string) {
	t.Helper()
	var c *deps.ConflictError
	if !errors.Is(err, deps.ErrConflict) || !errors.As(err, &c) || c.Error() != "deps: "+message {
		t.Errorf("got %v, want %s", err, message)
	}
}

func TestCheckingIsOnUnderRace(t *testing.T) {
	info, _ := debug.ReadBuildInfo()
	want := slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "-race" && s.Value == "true" || s.Key == "-tags" && strings.Contains(s.Value, "depscheck")
	})
	if got := new(deps.Resource).Checking(); got != want {
		t.Errorf("checking is %v, want %v", got, want)
	}
}

func TestOverlappingUses(t *testing.T) {
	r := checked()
	ai, err1 := r.BeginRead("ai")
	render, err2 := r.BeginRead("render")
	wantError(t, errors.Join(err1, err2), nil)
	ai.End()
	ai.End()
	_, err := r.BeginWrite("physics")
	wantConflict(t, err, `job "physics" writes resource "world" without waiting for job "render", which reads it`)
	render.End()
	_, err = r.BeginWrite("physics")
	wantError(t, err, nil)
	_, err = r.BeginRead("")
	wantConflict(t, err, `an unnamed job reads resource "world" without waiting for job "physics", which writes it`)
	r.SetChecking(false)
	use, err := r.BeginWrite("ai")
	wantError(t, err, nil)
	use.End()
}

func TestDeclaredJobsAreChecked(t *testing.T) {
	s, r := start(t), checked()
	assertWrite := func(name string) func() error {
		return func() error {
			use, err := r.BeginWrite(name)
			use.End()
			return err
		}
	}
	wantError(t, deps.For(s, writes("physics", r), 100, func(jobs.Range) error { return assertWrite("physics")() }).Wait(), nil)
	wantConflict(t, deps.Go(s, reads("ai", r), assertWrite("ai")).Wait(),
		`job "ai" writes resource "world" without waiting for job "ai", which reads it`)
	wantConflict(t, deps.Go(s, writes("physics", r), func() error { return s.Go(assertWrite("rogue")).Wait() }).Wait(),
		`job "rogue" writes resource "world" without waiting for job "physics", which writes it`)

	// A panic must not leave the use open.
	wantError(t, deps.Go(s, writes("crash", r), func() error { panic(errBoom) }).Wait(), errBoom)
	rogue, err := r.BeginWrite("rogue")
	wantError(t, err, nil)
	wantConflict(t, deps.Go(s, reads("ai", r), nothing).Wait(),
		`job "ai" reads resource "world" without waiting for job "rogue", which writes it`)
	rogue.End()
	wantError(t, deps.Go(s, reads("ai", r), nothing).Wait(), nil)
}

func TestForgottenPrerequisiteIsFoundAtRegistration(t *testing.T) {
	s, r := start(t), checked()
	var held []jobs.Held
	job := func(name string, after ...jobs.Handle) jobs.Handle {
		held = append(held, s.Hold(jobs.Options{Name: name}, nothing, after...))
		return held[len(held)-1].Handle()
	}
	wantError(t, r.AddWriter(job("physics")), nil)
	wantConflict(t, r.AddReader(job("ai")), `job "ai" reads resource "world" without waiting for job "physics", which writes it`)
	wantConflict(t, r.AddWriter(job("spawn", r.ReadAfter())), `job "spawn" writes resource "world" without waiting for job "ai", which reads it`)

	held[0].Release()
	held[2].Release()
	wantError(t, held[2].Handle().Wait(), nil)
	if r.WriteAfter().Done() {
		t.Error("the careless writer made the resource forget its reader")
	}
	held[1].Release()
}

// With a walk of the graph for each reader, this would take many seconds.
func TestWriterIsCheckedAgainstManyReaders(t *testing.T) {
	s, r := start(t), checked()
	first := s.Hold(jobs.Options{}, nothing)
	defer first.Release()
	for range 10_000 {
		deps.Go(s, reads("ai", r), nothing, first.Handle())
	}
	early := r.WriteAfter()
	deps.Go(s, reads("hud", r), nothing, first.Handle())
	wantConflict(t, r.AddWriter(s.GoWith(jobs.Options{Name: "spawn"}, nothing, early)),
		`job "spawn" writes resource "world" without waiting for job "hud", which reads it`)
}
