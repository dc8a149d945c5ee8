package store

import (
	"github.com/vicinity/vicinity/internal/write"
)

// Filter selects entries by category and state. The zero Filter matches all.
type Filter struct {
	Any, All, None uint64
	SkipDisabled   bool
}

// Admits reports whether the filter matches r.
func (f *Filter) Admits(r *write.Record) bool {
	return f.Matches(r.Categories) && (!f.SkipDisabled || !r.Disabled)
}

func (f *Filter) Matches(categories uint64) bool { return f.MayMatch(categories, categories) }

func (f *Filter) ByCategory() bool { return f.Any|f.All|f.None != 0 }

// MayMatch reports whether anything can match in a set of entries, given the
// bits that some of them have and the bits that all of them have.
func (f *Filter) MayMatch(some, all uint64) bool {
	return (f.Any == 0 || some&f.Any != 0) && some&f.All == f.All && all&f.None == 0
}

// MustMatch reports whether everything in such a set matches.
func (f *Filter) MustMatch(some, all uint64) bool { return f.MayMatch(all, some) }
