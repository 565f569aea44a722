package metrics

import "encoding/binary"

// addBytes adds up to burst rows to sum, eight lanes to a word. No byte overflows, so none carries.
func addBytes(sum, sheet []uint8, seats []uint32) {
	order := binary.NativeEndian
	for _, seat := range seats {
		row := sheet[seat:][:len(sum)]
		for d := 0; d < len(sum); d += 32 {
			to, from := (*[32]uint8)(sum[d:]), (*[32]uint8)(row[d:])
			order.PutUint64(to[0:], order.Uint64(to[0:])+order.Uint64(from[0:]))
			order.PutUint64(to[8:], order.Uint64(to[8:])+order.Uint64(from[8:]))
			order.PutUint64(to[16:], order.Uint64(to[16:])+order.Uint64(from[16:]))
			order.PutUint64(to[24:], order.Uint64(to[24:])+order.Uint64(from[24:]))
		}
	}
}

func addRows(sum []int32, sheet []uint8, seats []uint32) {
	var weights [sheetLanes]uint8
	addBytes(weights[:len(sum)], sheet, seats)
	for d, w := range weights[:len(sum)] {
		sum[d] += int32(w)
	}
}

func precisionStep(area []float64, seen, found []int32, sheet []uint8, misses, hits []uint32) {
	var good [sheetLanes]uint8
	addBytes(good[:len(area)], sheet, hits)
	all := good
	addBytes(all[:len(area)], sheet, misses)
	seen, found = seen[:len(area)], found[:len(area)]
	for d, hit := range good[:len(area)] {
		f, s := found[d]+int32(hit), seen[d]+int32(all[d])
		found[d], seen[d] = f, s
		area[d] += precisionTerm(int32(hit), f, s)
	}
}

// precisionTerm is hits × found / seen. Dividing in float32 more than doubles the speed. Counts stay
// exact and the terms are summed in float64, so a draw is off by less than 4 parts in 10⁷, and a
// change among rows of weight 0 moves it by nothing.
func precisionTerm(hits, found, seen int32) float64 {
	return float64(float32(float32(hits) * (float32(found) / float32(max(seen, 1)))))
}

func addProduct(sum []float64, counts []int32, weights []uint8, factor float64) {
	for d := range sum {
		sum[d] += float64(float64(weights[d]) * float64(counts[d]) * factor)
	}
}

func addScaled(sum []float64, weights []uint8, value float64) {
	for d := range sum {
		sum[d] += float64(float64(weights[d]) * value)
	}
}
