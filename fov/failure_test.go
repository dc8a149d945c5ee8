package fov_test

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

func failedJob() jobs.Handle {
	var p jobs.Promise
	p.Complete(errors.New("a prerequisite failed"))
	return p.Handle()
}

func (r *rig) nothingFresh() {
	r.Helper()
	if result, err := r.Result(1); err != nil || result.Fresh || slices.Collect(r.Results()) != nil {
		r.Fatalf("%+v, %v", result, err)
	}
}

func TestAResultIsFreshOnce(t *testing.T) {
	r := newRig(t)
	r.ok(r.Put(1, fov.Observer{Shape: around}))
	r.at(5, 0, 0)
	r.sees(5)
	r.at(6, 0, 0)
	r.is(r.Evaluate(2, r.index.Fence(2), failedJob()).Wait(), jobs.ErrSkipped)
	r.nothingFresh()
	r.tick++
	if c := r.sees(5, 6).Changes(); len(c.Appeared) != 1 {
		t.Errorf("%+v", c)
	}
	r.sched.Close()
	r.is(r.Evaluate(9).Wait(), jobs.ErrClosed)
	r.nothingFresh()
}

func TestATurnInASkippedFirstEvaluationIsNotLost(t *testing.T) {
	r := newRig(t)
	r.ok(r.Put(1, fov.Observer{Shape: around, Frequency: fov.Every(10)}))
	r.is(r.Evaluate(0, failedJob()).Wait(), jobs.ErrSkipped)
	r.sees()
}

func TestAFailingRuleCostsOnlyItsObserverWhichStaysDue(t *testing.T) {
	for name, fail := range map[string]func(){"panic": func() { panic("broken") }, "Goexit": runtime.Goexit} {
		t.Run(name, func(t *testing.T) {
			r, broken := newRig(t), true
			rule, err := fov.AddRule(r.Views, "fragile", fov.Nothing, func(c *fov.Candidate, _ struct{}) fov.Selection {
				if broken && c.Observer%10 == 1 {
					fail()
				}
				return fov.Bare
			})
			r.ok(err)
			r.at(5, 0, 0)
			for id := range uint64(100) {
				r.ok(r.Put(id, fov.Observer{Shape: around, Predicate: rule.With(struct{}{}), Frequency: fov.Every(10), Start: 1}))
			}
			err = r.try()
			if fresh := len(slices.Collect(r.Results())); fresh != 90 || errors.Is(err, jobs.ErrGoexit) != (name == "Goexit") || !strings.Contains(err.Error(), `"fov observer 1"`) {
				t.Fatalf("%d fresh results: %v", fresh, err)
			}
			broken = false
			if c := r.sees(5).Changes(); len(c.Appeared) != 1 || r.Stats().Refreshed != 10 {
				t.Errorf("%+v, %+v", c, r.Stats())
			}
			r.ok(r.try())
			r.nothingFresh()
		})
	}
}

// An accessor is the last of the user's code that a refresh calls.
func TestAFailingAccessorLeavesItsObserverUntouched(t *testing.T) {
	r, broken := newRig(t), false
	_, err := fov.AddComponent(r.Views, fov.Accessor[int]{Name: "fragile", Get: func(zones.Hit) (int, bool) {
		if broken {
			panic("broken")
		}
		return 1, true
	}})
	r.ok(errors.Join(err, r.Put(1, fov.Observer{Shape: around})))
	r.at(5, 0, 0)
	r.sees(5)
	r.at(6, 0, 0)
	if broken = true; r.try() == nil {
		t.Fatal("no failure")
	}
	r.nothingFresh()
	broken = false
	if c := r.sees(5, 6).Changes(); len(c.Appeared) != 1 {
		t.Errorf("%+v", c)
	}
}
