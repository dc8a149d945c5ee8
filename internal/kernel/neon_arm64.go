//go:build !purego

package kernel

const vectorName = "neon"

// Go itself requires NEON on arm64.
func supported() bool { return true }
