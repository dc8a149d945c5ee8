package pin

// Scanned returns how many slots a scan reads.
func (t *Table[T]) Scanned() int { return len(*t.slots.Load()) }
