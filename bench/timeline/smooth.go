package timeline

import "time"

// Smoothed returns t without its interruptions, given another recording of the same work.
// Among hundreds of short ranges a busy host always holds one up, which a whole loop would
// wait for, and an ideal core is never interrupted. So each stretch gets the shorter of its
// two times, and then all are lengthened alike until the total is t's again. Where the two
// recordings were not cut alike, t's own times stand.
func (t Task) Smoothed(again Task) Task {
	least := t.least(again)
	if total := least.total(); total > 0 {
		least.scale(float64(t.total()) / float64(total))
	}
	return least
}

// least returns a copy of t with the shorter times. again may be nil.
func (t Task) least(again Task) Task {
	out := make(Task, len(t))
	for i, step := range t {
		var others []Task
		if i >= len(again) || again[i].Phase != step.Phase {
			again = nil
		} else if step.Time = min(step.Time, again[i].Time); len(again[i].Ranges) == len(step.Ranges) {
			others = again[i].Ranges
		}
		out[i] = Step{Time: step.Time, Phase: step.Phase}
		for j, r := range step.Ranges {
			var other Task
			if others != nil {
				other = others[j]
			}
			out[i].Ranges = append(out[i].Ranges, r.least(other))
		}
	}
	return out
}

func (t Task) total() (sum time.Duration) {
	for _, step := range t {
		sum += step.Time
		for _, r := range step.Ranges {
			sum += r.total()
		}
	}
	return sum
}

func (t Task) scale(by float64) {
	for i := range t {
		t[i].Time = time.Duration(float64(t[i].Time) * by)
		for _, r := range t[i].Ranges {
			r.scale(by)
		}
	}
}
