package zones_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

func TestNilArgumentsOfJobsAreRefused(t *testing.T) {
	r := newRig(t)
	r.is(r.Read(nil).Wait(), jobs.ErrInvalid)
	r.is(r.Write(nil).Wait(), jobs.ErrInvalid)
	r.is(r.Edit(nil), jobs.ErrInvalid)
	r.is(r.FindPairs(nil, zones.Filter{}).Wait(), jobs.ErrInvalid)
	r.step()
}

func TestNewSaysThatItNeedsAScheduler(t *testing.T) {
	defer func() {
		if got := fmt.Sprint(recover()); !strings.Contains(got, "jobs.New") {
			t.Errorf("recovered %q", got)
		}
	}()
	zones.New(nil)
}
