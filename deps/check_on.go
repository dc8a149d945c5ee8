//go:build race || depscheck

package deps

const checkByDefault = true
