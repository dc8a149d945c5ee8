//go:build zz

package bench

import (
	"fmt"
	"os"
	
"slices"
"testing"
"github.com/vicinity/vicinity/bench/timeline"
	"time"
)

func TestYY(t *testing.T) {
	for _, c := range Cases() {
		if c.Name != "cores" { continue }
		o := Options{Age: 50}
		o.Scene.Entities = 1000000
		o.Scene.Seed, o.Scene.Name = 1, os.Getenv("SCENE")
		m, err := c.Open(t.Context(), o)
		if err != nil { t.Fatal(err) }
		if os.Getenv("PROF") != "" { os.WriteFile("/tmp/zz.ready", nil, 0o644); end := time.Now().Add(7*time.Second); m.Ours.Turn(func() bool { return time.Now().Before(end) }); fmt.Println(m.Ours.ops); m.Close(); return }
		if err := m.alternate(t.Context(), 1200*time.Millisecond); err != nil { t.Fatal(err) }
		s := m.simulate()
		fmt.Printf("%v extra %.2f one %.4g int %.1f ratio %.1f\n", s.SpeedUps[len(s.SpeedUps)-1], s.ExtraWork, m.Peer.Figures().P50, s.Interrupted, m.Peer.Figures().Mean/m.Ours.Figures().Mean)
		zzDump()
		m.Close()
	}
}

func zzDump() {
	type agg struct{ serial, n, sum, max, p90, took []float64 }
	var keys []string
	all := map[string]*agg{}
	var total func(t timeline.Task) time.Duration
	total = func(t timeline.Task) (d time.Duration) { for _, s := range t { d += s.Time; for _, r := range s.Ranges { d += total(r) } }; return }
	for _, t := range zzTicks {
		seen := map[string]int{}
		var walk func(t timeline.Task, pre string)
		walk = func(t timeline.Task, pre string) {
		for _, s := range t {
			seen[s.Phase]++
			k := fmt.Sprint(pre, s.Phase, seen[s.Phase])
			if all[k] == nil { all[k] = new(agg); keys = append(keys, k) }
			a := all[k]
			var ds []float64
			sum := 0.0
			for _, r := range s.Ranges { d := float64(total(r)) / 1e3; ds = append(ds, d); sum += d; if len(r) > 1 { walk(r, pre+"  ") } }
			slices.Sort(ds)
			if len(ds) == 0 { ds = []float64{0} }
			took, _ := timeline.Task{{Ranges: s.Ranges}, {}}.Replay(64)
			a.serial, a.n, a.sum, a.max, a.p90, a.took = append(a.serial, float64(s.Time)/1e3), append(a.n, float64(len(s.Ranges))), append(a.sum, sum/64), append(a.max, ds[len(ds)-1]), append(a.p90, ds[len(ds)*9/10]), append(a.took, float64(took)/1e3)
		} }
		walk(t, "")
	}
	med := func(v []float64) float64 { slices.Sort(v); return v[len(v)/2] }
	var a1, a2, a3 float64
	for _, k := range keys { a := all[k]
		if len(a.n)*4 < len(zzTicks) { continue }
		if k[0] != ' ' && len(a.n)*2 > len(zzTicks) { a1, a2, a3 = a1+med(a.serial), a2+med(a.sum), a3+med(a.took) }
		fmt.Printf("%-36s x%-2d serial %5.1f | n %4.0f ideal %5.1f took %5.1f p90 %5.1f max %5.1f\n", k, len(a.n), med(a.serial), med(a.n), med(a.sum), med(a.took), med(a.p90), med(a.max)) }
	fmt.Printf("serial %.0f ideal %.0f took %.0f\n", a1, a2, a3)
}
