package run

import (
	"github.com/vicinity/vicinity/cmd/stress/internal/chaos"
	"github.com/vicinity/vicinity/internal/goloop"
	"github.com/vicinity/vicinity/zones"
)

func (r *runner) startChaos() {
	if !r.Chaos {
		return
	}
	var sections []zones.Section
	if r.city != nil {
		sections = append(sections, r.city.Pairs.Section("pairs"), r.city.Views.Section("views", nil), r.city.Volumes.Section("volumes"))
	}
	var err error
	r.injector, err = chaos.New(r.scene, r.world, r.Scene.Seed, sections...)
	r.chaosMismatch(err)
}

func (r *runner) chaosBetweenTicks() {
	if r.injector != nil && r.result.Mismatches == 0 {
		r.chaosMismatch(goloop.Guard(r.injector.Between))
	}
}

func (r *runner) stopChaos() {
	if r.injector != nil {
		var err error
		r.result.Chaos, err = r.injector.Stop()
		r.chaosMismatch(err)
		r.injector = nil
	}
}

func (r *runner) chaosMismatch(err error) {
	if err != nil {
		r.result.mismatch(uint64(r.result.Ticks), err)
	}
}
