//go:build !purego

package boost

import "golang.org/x/sys/cpu"

//go:generate go run -C ../asm ./boost -out ../boost/avx2_amd64.s -stubs ../boost/avx2_amd64.go -pkg boost

func fastest() kernels {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasPOPCNT || !cpu.X86.HasBMI1 {
		return portable()
	}
	return kernels{logisticVector, accumulateAVX2, subtractAVX2, bestCutVector, partitionVector, sumLeavesAVX2}
}

func logisticVector(out []gradient, odds, labels []float64) {
	n := len(out) &^ 3
	logisticAVX2(out[:n], odds[:n], labels[:n])
	logistic(out[n:], odds[n:], labels[n:])
}

func bestCutVector(bins []cell, total *cell, loss float64) (count int, gain float64) {
	const cellSize = 32
	var gains [cutStep]float64
	var offsets [cutStep]int
	bestCutAVX2(bins, total, loss, minLeafRows, minLeafHess, &gains, &offsets)
	for lane, g := range gains {
		if n := offsets[lane]/cellSize + lane + 1; g > gain || g == gain && n < count {
			count, gain = n, g
		}
	}
	return count, gain
}

func partitionVector(rows, spare []int32, bins []uint8, shift, last uint8) int {
	n := len(rows) &^ 7
	return partitionRest(rows, spare, bins, shift, last, n, partitionAVX2(rows[:n], spare, bins, shift, last))
}
