package bulk

import "testing"

// A list counts as current if it has the search's number, which has only 16 bits. Through
// an index this takes seconds, as each of the searches in between must fail.
func TestNoOldListHasTheNumberOfANewSearch(t *testing.T) {
	var l Lists[uint8]
	l.beginEntries(3)
	l.lists[0].search, l.lists[2].search = l.order.search, l.order.search // list 1 is never made
	for i := range 3 << 16 {
		l.beginEntries(2) // list 2 is out of sight, but a larger search would find it
		for at, old := range l.lists[:3] {
			if old.search == l.order.search {
				t.Fatalf("search %d takes list %d for its own", i, at)
			}
		}
	}
}
