package rank

import "github.com/latelab/latelab/internal/memory"

// By returns the indexes in order, or all indexes if it is nil, sorted by their
// keys. Equal keys keep their order.
func By[K int64 | uint32](keys []K, order []int32) []int32 {
	const sign = 1 << 63
	if order == nil {
		return Order(len(keys), func(i int) uint64 { return uint64(keys[i]) ^ sign })
	}
	return Gather(order, Order(len(order), func(k int) uint64 { return uint64(keys[order[k]]) ^ sign }))
}

// Ascending returns the indexes of values from least to greatest, NaN first.
func Ascending(values []float64) []int32 {
	return Order(len(values), func(i int) uint64 { return Key(values[i]) })
}

// Identity returns the indexes 0 … n−1.
func Identity(n int) []int32 {
	order := make([]int32, n)
	for i := range order {
		order[i] = int32(i)
	}
	return order
}

// Group sorts indexes by their group, keeping their order within it. Group k is
// order[start[k]:start[k+1]]. Indexes whose group is negative are left out.
func Group(group []int32, groups int) (order, start []int32) {
	start = make([]int32, groups+2)
	for _, g := range group {
		if g >= 0 {
			start[g+2]++
		}
	}
	for g := range groups {
		start[g+2] += start[g+1]
	}
	order = memory.Make[int32](int(start[groups+1]))
	for i, g := range group {
		if g >= 0 {
			order[start[g+1]] = int32(i)
			start[g+1]++
		}
	}
	return order, start[:groups+1]
}

// Gather returns column[order[0]], column[order[1]], …, or nil for a nil column.
func Gather[T any](column []T, order []int32) []T {
	if column == nil {
		return nil
	}
	out := make([]T, len(order))
	for k, i := range order {
		out[k] = column[i]
	}
	return out
}

// Spread returns up to n of some indexes, at even steps.
func Spread(indexes []int32, n int) (some []int32) {
	n = min(n, len(indexes))
	for k := range n {
		some = append(some, indexes[k*len(indexes)/n])
	}
	return some
}
