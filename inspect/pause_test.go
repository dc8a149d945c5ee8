package inspect

import (
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/trigger"
)

func (r *rig) order(name, body string) (status int, answer string) {
	w := ask(r.handler, http.MethodPost, "http://localhost/"+name, body, "Content-Type", "application/json")
	return w.Code, w.Body.String()
}

// pause returns the part of a query that names a new pause.
func (r *rig) pause() string {
	_, token := r.order("pause.json", "")
	return "&pause=" + token[1:len(token)-1]
}

func TestAPauseShowsTheSameWhateverFollows(t *testing.T) {
	r := newRig(t)
	h := r.Populate()
	r.frame(view)
	r.OK(r.Index.Move(1, geom.Rect(50, 10, 52, 12)))
	r.Tick()
	paused := view + everything + r.pause()
	look := func() (all []string) {
		for _, it := range []string{"entry:0:3", "entry:0:18446744073709551615", "entry:1:8", "view:0:4", regionItem(h)} {
			f := r.frame(paused + "&select=" + it)
			d := *f.Selected
			f.CostMS, f.Selected = 0, nil
			all = append(all, fmt.Sprint(f, d))
			want(t, it+" is gone, or can be edited", d.Gone || d.Fields != nil, false)
		}
		return append(all, r.get("pick.json?"+paused).Body.String())
	}
	before := look()
	r.OK(r.Index.Remove(3))
	r.OK(r.Volumes[0].Move(8, geom.Transform{}))
	r.OK(r.Views.Remove(4))
	r.OK(r.Regions.Destroy(h))
	sure(r.Regions.Create(trigger.Region{Shape: geom.Area(0, 0, 99, 99)}))
	r.Tick()
	want(t, "the paused world", look(), before)
}

func TestPausesEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		held := func() int { synctest.Wait(); return r.Index.Stats().Snapshots }
		var all []string
		for range maxPauses + 1 {
			all = append(all, r.pause())
		}
		want(t, "the oldest", r.get("map.json?"+view+all[0]).Code, http.StatusGone)
		r.order("resume.json?"+all[1], "")
		want(t, "held", held(), maxPauses-1)
		time.Sleep(pauseLasts - time.Second)
		r.frame(view + all[2])
		time.Sleep(2 * time.Second)
		want(t, "held, with one in use", held(), 1)
		time.Sleep(pauseLasts)
		want(t, "held in the end", held(), 0)
		want(t, "by GET", r.get("pause.json").Code, http.StatusMethodNotAllowed)
	})
}
