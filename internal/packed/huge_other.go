//go:build !linux

package packed

func adviseHuge[T any]([]T) {}
