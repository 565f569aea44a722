package temp

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestNothingIsLeftOver(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{prefix + "of-a-killed-run", "mine.txt"} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	f, err := Create(dir)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := f.Write([]byte("sorted")); err != nil {
		t.Fatal(err)
	}
	back := make([]byte, 3)
	if _, err := f.ReadAt(back, 3); err != nil || string(back) != "ted" || f.Size() != 6 {
		t.Errorf("read %q of %d bytes: %v", back, f.Size(), err)
	}
	if runtime.GOOS == "windows" {
		_ = f.Close()
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 || entries[0].Name() != "mine.txt" {
		t.Errorf("the folder holds %v", entries)
	}
	_ = f.Close()
}

func TestAShelfGivesBackEachItem(t *testing.T) {
	s := NewShelf(t.TempDir())
	defer s.Close()
	first, _ := s.PutBytes([]byte("first"))
	kept, err := Keep(s, &[]int{1, 2})
	if err != nil {
		t.Fatal(err)
	}
	if back, err := first.Bytes(); err != nil || string(back) != "first" {
		t.Errorf("read %q: %v", back, err)
	}
	if back, err := kept.Get(); err != nil || len(*back) != 2 || (*back)[1] != 2 {
		t.Errorf("read %v: %v", back, err)
	}
}

func TestErrorsNameTheFolderAndTheWayOut(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	if err := Check(missing); err == nil || !strings.Contains(err.Error(), missing) || !strings.Contains(err.Error(), "--temp-dir") {
		t.Errorf("a missing folder: %v", err)
	}
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		return // only Linux has a device that is always full
	}
	f := &File{file: full, dir: "/scratch"}
	defer f.Close() //nolint:errcheck // nothing was written
	if _, err := f.Write([]byte("x")); err == nil || !strings.Contains(err.Error(), "the disk is full: /scratch") {
		t.Errorf("a full disk: %v", err)
	}
}
