package cut

// Copy is the category of an entry that another cell owns, in an index that has a halo.
const Copy uint64 = 1 << 63

// Flusher is the first half of a fence, for a cell that must know where its entries are
// before it can complete the tick's cut. Only a writer job of the index may call it.
type Flusher interface {
	// Flush applies and publishes the staged writes, as an editor would: it makes no cut,
	// so the next fence still compares with the last. It then calls read with the result,
	// and returns the layers whose entries expire.
	Flush(tick uint64, read func(*World)) (expiring uint64, err error)
}
