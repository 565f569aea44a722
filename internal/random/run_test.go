package random

import "testing"

func TestSeekLandsWhereDrawingDoes(t *testing.T) {
	walker, leaper := New(7), New(7)
	for gap := range 300 {
		for range gap * gap {
			walker.Uint64()
		}
		if leaper.Seek(walker.Position()); leaper.Uint64() != walker.Uint64() {
			t.Fatalf("another word after a gap of %d", gap*gap)
		}
	}
	if leaper.Made() != 300 {
		t.Errorf("%d words were made, not 300", leaper.Made())
	}
}

func TestCountingInStretchesFindsEveryNumber(t *testing.T) {
	const start = 5
	for _, law := range []Law{Uniform, Exponential, Normal} {
		for _, length := range []uint64{1, 2, 3, 97} {
			var stretches []Stretch
			for from := uint64(start); from < 20_000; from += length {
				stretches = append(stretches, New(3).Count(law, from, from+length))
			}
			landmarks, whole := Survey(3, law, stretches), New(3)
			whole.Seek(start)
			for number := range int64(20_100) {
				s := New(3)
				if s.Reach(law, landmarks.Before(number), number); s.Position() != whole.Position() {
					t.Fatalf("law %d in stretches of %d: number %d begins at %d, not %d", law, length, number, whole.Position(), s.Position())
				}
				whole.Discard(law)
			}
		}
	}
}
