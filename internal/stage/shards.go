package stage

import "slices"

// Until a queue has its most shards, a full ring of this size is followed by more
// shards instead of a larger ring.
const widenAt = 256

// shardSet is a queue's shards. It never changes, and is replaced only by a wider one.
type shardSet struct {
	open []shard  // those that take new writes
	all  []*shard // with the earlier ones first, which may still hold older writes
}

// widened returns the set that follows s, with n open shards.
func (s *shardSet) widened(n int) *shardSet {
	next := &shardSet{open: make([]shard, n), all: slices.Clip(s.all)}
	for i := range next.open {
		next.all = append(next.all, &next.open[i])
	}
	return next
}
