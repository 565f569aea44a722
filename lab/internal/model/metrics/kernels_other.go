//go:build !amd64 || purego

package metrics

func fastest() kernels { return portable() }
