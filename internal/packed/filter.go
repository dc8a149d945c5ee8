package packed

// Filter selects entries by category and state. The zero Filter matches all.
type Filter struct {
	Any, All, None uint64
	SkipDisabled   bool
}

// Admits reports whether the filter matches r.
func (f *Filter) Admits(r *Record) bool {
	return f.matches(r.Categories) && (!f.SkipDisabled || !r.Disabled)
}

func (f *Filter) matches(categories uint64) bool { return f.mayMatch(categories, categories) }

func (f *Filter) byCategory() bool { return f.Any|f.All|f.None != 0 }

// mayMatch reports whether anything can match in a set of entries, given the
// bits that some of them have and the bits that all of them have.
func (f *Filter) mayMatch(some, all uint64) bool {
	return (f.Any == 0 || some&f.Any != 0) && some&f.All == f.All && all&f.None == 0
}

// mustMatch reports whether everything in such a set matches.
func (f *Filter) mustMatch(some, all uint64) bool { return f.mayMatch(all, some) }
