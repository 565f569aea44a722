//go:build !purego

package metrics

import "golang.org/x/sys/cpu"

//go:generate go run -C ../asm ./metrics -out ../metrics/avx2_amd64.s -stubs ../metrics/avx2_amd64.go -pkg metrics

func fastest() kernels {
	if !cpu.X86.HasAVX2 {
		return portable()
	}
	return kernels{addRowsAVX2, precisionStepAVX2, addProductAVX2, addScaledAVX2}
}
