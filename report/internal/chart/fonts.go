package chart

import (
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/image/font/opentype"
)

// systemFonts lists where Linux, macOS and Windows keep fonts with many scripts.
func systemFonts() []string {
	return []string{
		"/usr/share/fonts/*/noto/NotoSansCJK-Regular.ttc", "/usr/share/fonts/*noto*cjk*/NotoSansCJK-Regular.ttc", "/usr/share/fonts/*/wqy/*.ttc",
		"/usr/share/fonts/*/droid/DroidSansFallbackFull.ttf", "/usr/share/fonts/*/dejavu/DejaVuSans.ttf", "/usr/share/fonts/*/DejaVuSans.ttf",
		"/System/Library/Fonts/Supplemental/Arial Unicode.ttf",
		`C:\Windows\Fonts\msyh.ttc`, `C:\Windows\Fonts\malgun.ttf`, `C:\Windows\Fonts\segoeui.ttf`, `C:\Windows\Fonts\Nirmala.tt?`, `C:\Windows\Fonts\tahoma.ttf`,
	}
}

// fontFor returns own if that has every letter of words, or else a system font that does.
// The built-in one has Latin, Greek and Cyrillic. A box in a label is no reason to fail.
func fontFor(words string, own *opentype.Font) *opentype.Font {
	if hasLetters(own, words) {
		return own
	}
	for _, f := range borrowed() {
		if hasLetters(f, words) {
			return f
		}
	}
	return own
}

func hasLetters(f *opentype.Font, words string) bool {
	return !strings.ContainsFunc(words, func(r rune) bool {
		glyph, err := f.GlyphIndex(nil, r)
		return err != nil || glyph == 0
	})
}

// borrowed loads those of the system's fonts that can be read.
var borrowed = sync.OnceValue(func() (fonts []*opentype.Font) {
	for _, pattern := range systemFonts() {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			data, _ := os.ReadFile(path)
			if collection, err := opentype.ParseCollection(data); err == nil {
				if f, err := collection.Font(0); err == nil {
					fonts = append(fonts, f)
				}
			}
		}
	}
	return fonts
})
