package chart

import (
	"image"
	"image/png"
	"io"
	"strings"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"
)

// density is the count of a PNG's pixels to one CSS pixel.
const density = 2

// PNG draws c with its title, at twice the size of its wide SVG.
func (c Chart) PNG(w io.Writer) error {
	l := c.measure(Wide, true)
	canvas := raster{vgimg.NewWith(vgimg.UseWH(l.width, l.height), vgimg.UseDPI(72*density))}
	l.draw(canvas)
	return (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(w, paletted(canvas.Image().(*image.RGBA)))
}

// A raster is gonum's canvas, which writes each label in a font that has its letters.
type raster struct{ *vgimg.Canvas }

func (r raster) FillString(f font.Face, at vg.Point, words string) {
	f.Face = fontFor(words, f.Face)
	r.Canvas.FillString(f, at, strings.Map(func(letter rune) rune {
		if hasLetters(f.Face, string(letter)) {
			return letter
		}
		return '□' // the canvas would leave it out
	}, words))
}
