// Package rank sorts rows by a number, in linear time.
package rank

import (
	"cmp"
	"math"
	"slices"
)

// An Item is a row with the key to sort it by.
type Item struct {
	Key uint64
	Row int32
}

// Key maps numbers to integers in the same order. The two zeros share a key, and NaN has the lowest.
func Key(x float64) uint64 {
	if math.IsNaN(x) {
		return 0
	}
	const sign = 1 << 63
	b := math.Float64bits(x)
	negative := -(b >> 63)
	return sign + (b&^sign ^ negative) - negative
}

// Sort orders items by ascending key. Equal keys keep their order.
func Sort(items []Item) { SortWith(items, nil) }

// SortWith is [Sort] with room to work in, which it uses if it is as long as items.
func SortWith(items, room []Item) {
	if len(items) <= fewItems {
		slices.SortStableFunc(items, func(a, b Item) int { return cmp.Compare(a.Key, b.Key) })
		return
	}
	var counts [8][256]int32
	for _, item := range items {
		for digit := range counts {
			counts[digit][uint8(item.Key>>(8*digit))]++
		}
	}
	if len(room) < len(items) {
		room = make([]Item, len(items))
	}
	from, to := items, room[:len(items)]
	for digit := range counts {
		next, shift := &counts[digit], 8*digit
		if int(next[uint8(from[0].Key>>shift)]) == len(from) {
			continue
		}
		start := int32(0)
		for b, n := range next {
			next[b], start = start, start+n
		}
		for _, item := range from {
			b := uint8(item.Key >> shift)
			to[next[b]] = item
			next[b]++
		}
		from, to = to, from
	}
	copy(items, from)
}

// fewItems is how many are sorted sooner by comparing them.
const fewItems = 64

// Order returns the rows 0 … n−1 by ascending key. Equal keys keep their order.
func Order(n int, key func(row int) uint64) []int32 {
	items, sorted := make([]Item, n), true
	for row := range items {
		items[row] = Item{key(row), int32(row)}
		sorted = sorted && (row == 0 || items[row-1].Key <= items[row].Key)
	}
	if !sorted {
		Sort(items)
	}
	order := make([]int32, n)
	for i, item := range items {
		order[i] = item.Row
	}
	return order
}
