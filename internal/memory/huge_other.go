//go:build !linux

package memory

func adviseHuge[T any]([]T) {}
