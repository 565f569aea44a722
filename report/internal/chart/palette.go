package chart

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"image"
	"image/color"
	"maps"
	"slices"
)

// paletted reduces a picture to its 256 commonest colours. A chart has few, and
// a PNG with a palette is a third of the size and several times quicker to write.
func paletted(src *image.RGBA) *image.Paletted {
	// Colours that agree in their top five bits share a place, so that the many
	// shades at the edges of text leave room for those of a thin line.
	const coarse = 0xf8f8f8
	type shade struct {
		exact        uint32 // the colour of its longest run
		longest, all int
	}
	shades := map[uint32]shade{}
	eachRun(src, func(c uint32, from, to int) {
		s := shades[c&coarse]
		if s.all += to - from; to-from > s.longest {
			s.exact, s.longest = c, to-from
		}
		shades[c&coarse] = s
	})
	keys := slices.SortedFunc(maps.Keys(shades), func(a, b uint32) int { return cmp.Or(shades[b].all-shades[a].all, cmp.Compare(a, b)) })
	var palette color.Palette
	index := make(map[uint32]uint8, len(keys))
	for _, key := range keys {
		c := rgb(shades[key].exact)
		if len(palette) < 256 {
			palette = append(palette, c)
			index[key] = uint8(len(palette) - 1)
		} else {
			index[key] = uint8(palette.Index(c))
		}
	}
	dst := image.NewPaletted(src.Rect, palette)
	eachRun(src, func(c uint32, from, to int) {
		if i := index[c&coarse]; i != 0 {
			for p := from; p < to; p++ {
				dst.Pix[p] = i
			}
		}
	})
	return dst
}

// eachRun calls visit for each run of pixels of one colour, given as 0xRRGGBB.
func eachRun(src *image.RGBA, visit func(c uint32, from, to int)) {
	const stride = 32 // pixels; most runs are long, and a stretch of one colour equals itself moved by a pixel
	for rest, from := src.Pix, 0; len(rest) >= 4; {
		c, length := binary.BigEndian.Uint32(rest), 0
		for len(rest) > 4*stride && bytes.Equal(rest[:4*stride], rest[4:][:4*stride]) {
			rest, length = rest[4*stride:], length+stride
		}
		for len(rest) >= 4 && binary.BigEndian.Uint32(rest) == c {
			rest, length = rest[4:], length+1
		}
		visit(c>>8, from, from+length)
		from += length
	}
}
