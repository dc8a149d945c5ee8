package cut

import (
	"slices"
	"strings"
)

// JobName returns the name of one of the index's jobs, as in "zones.Fence (arena)".
// A job's own name has no space. Each result is made once, to spare allocations.
func (h *Hub) JobName(job string) string {
	if h.Name == "" {
		return job
	}
	var made []string
	old := h.jobNames.Load()
	if old != nil {
		made = *old
	}
	for _, name := range made {
		if len(name) > len(job) && name[len(job)] == ' ' && name[:len(job)] == job {
			return name
		}
	}
	name := job + " (" + h.Name + ")"
	h.jobNames.CompareAndSwap(old, new(append(slices.Clip(made), name))) // a loser makes it again next time
	return name
}

// SplitJobName undoes [Hub.JobName].
func SplitJobName(name string) (job, index string) {
	job, index, _ = strings.Cut(name, " (")
	return job, strings.TrimSuffix(index, ")")
}
