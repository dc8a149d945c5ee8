package eval

// Oversized reports whether room is far more than the need, as when a crowd has dispersed.
func Oversized(room, need int) bool { return room > 8*need+256 }

// Reuse returns s emptied, or nil if it is oversized.
func Reuse[T any](s []T, need int) []T {
	if Oversized(cap(s), need) {
		return nil
	}
	return s[:0]
}

// Trim returns s, or a copy with less room if it is oversized.
func Trim[T any](s []T) []T {
	if Oversized(cap(s), len(s)) {
		return append([]T(nil), s...)
	}
	return s
}
