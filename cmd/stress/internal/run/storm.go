package run

import (
	"github.com/vicinity/vicinity/cmd/stress/internal/chaos"
	"github.com/vicinity/vicinity/internal/goloop"
	"github.com/vicinity/vicinity/zones"
)

func (r *runner) startStorm() {
	if !r.Chaos {
		return
	}
	var sections []zones.Section
	if r.city != nil {
		sections = append(sections, r.city.Pairs.Section("pairs"), r.city.Views.Section("views", nil))
	}
	var err error
	r.storm, err = chaos.New(r.scene, r.world, r.Scene.Seed, sections...)
	r.stormFound(err)
}

func (r *runner) stormBetween() {
	if r.storm != nil && r.result.Mismatches == 0 {
		r.stormFound(goloop.Guard(r.storm.Between))
	}
}

func (r *runner) stopStorm() {
	if r.storm != nil {
		var err error
		r.result.Chaos, err = r.storm.Stop()
		r.stormFound(err)
		r.storm = nil
	}
}

func (r *runner) stormFound(err error) {
	if err != nil {
		r.result.mismatch(uint64(r.result.Ticks), err)
	}
}
