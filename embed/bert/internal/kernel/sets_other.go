//go:build !amd64 || purego

package kernel

func listAssemblySets() []*Set { return nil }
