//go:build !amd64 || purego

package boost

func fastest() kernels { return portable() }
