package folder

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A tree maps the paths of files to their contents.
type tree map[string]string

func (files tree) write(t *testing.T, dir string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

func (files tree) and(more tree) tree {
	both := maps.Clone(files)
	maps.Copy(both, more)
	return both
}

// mustHold checks every file under dir but the records.
func mustHold(t *testing.T, dir string, want tree) {
	t.Helper()
	got := tree{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && entry.Name() != recordName {
			content, _ := os.ReadFile(filepath.Join(dir, name))
			got[name] = string(content)
		}
		return nil
	})
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the folder differs (-want +got):\n%s", diff)
	}
}

func ours(dir string) bool { return exists(filepath.Join(dir, "out.json")) }

func always(string) bool { return true }

func draft(t *testing.T, final string, ours func(string) bool, files tree) *Draft {
	t.Helper()
	d, err := Begin(final, ours)
	if err != nil {
		t.Fatal(err)
	}
	files.write(t, d.Dir)
	return d
}

func commit(t *testing.T, final string, ours func(string) bool, files tree) error {
	t.Helper()
	d := draft(t, final, ours, files)
	defer d.Discard()
	return d.Commit(t.Context())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWholeOrAbsent(t *testing.T) {
	parent, ctx := t.TempDir(), t.Context()
	final := filepath.Join(parent, "new", "run")
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	want := tree{}
	for i, ctx := range []context.Context{cancelled, ctx, cancelled, ctx} {
		text := strings.Repeat("x", i)
		d := draft(t, final, ours, tree{"out.json": text})
		if _, err := Begin(final, ours); err == nil || !strings.Contains(err.Error(), "another latelab") {
			t.Errorf("a second writer got %v", err)
		}
		if err := d.Commit(ctx); !errors.Is(err, ctx.Err()) {
			t.Errorf("commit %d: %v", i, err)
		} else if err == nil {
			want = tree{"new/run/out.json": text}
		}
		d.Discard()
		mustHold(t, parent, want)
	}
}

func TestOnlyOurFilesAreReplaced(t *testing.T) {
	final := filepath.Join(t.TempDir(), "run")
	must(t, commit(t, final, ours, tree{"out.json": "1", "plots/a.svg": "1", "plots/b.svg": "1", "rows/deep/c": "1"}))
	theirs := tree{"notes.md": "n", "mine/a.ipynb": "a", "plots/mine.svg": "m", "mine.json": "j", ".hidden": "h"}
	theirs.write(t, final)
	before, _ := os.Stat(final)

	second := tree{"out.json": "2", "plots/a.svg": "2"}
	must(t, commit(t, final, ours, second))
	mustHold(t, final, theirs.and(second))
	// A folder that is never renamed may be a mount point, or a shell's working folder.
	if after, _ := os.Stat(final); !os.SameFile(before, after) || exists(filepath.Join(final, "rows")) {
		t.Error("the folder itself was replaced, or one that we emptied was left")
	}

	// A name that is no longer ours is the user's to take.
	theirs["plots/b.svg"] = "now theirs"
	theirs.write(t, final)
	d, err := Amend(final, ours)
	must(t, err)
	tree{"plots/a.svg": "3", "plots/new.svg": "3"}.write(t, d.Dir)
	must(t, d.Commit(t.Context()))
	d.Discard()
	mustHold(t, final, theirs.and(tree{"out.json": "2", "plots/a.svg": "3", "plots/new.svg": "3"}))
	must(t, commit(t, final, ours, tree{"out.json": "4"}))
	mustHold(t, final, theirs.and(tree{"out.json": "4"}))
}

func TestAClashLosesNeitherFile(t *testing.T) {
	for theirs, clashing := range map[string]string{"sources.csv": "sources.csv", "rows": "rows/true.csv", "late.csv/a": "late.csv"} {
		final := filepath.Join(t.TempDir(), "run")
		must(t, commit(t, final, ours, tree{"out.json": "1"}))
		tree{theirs: "theirs"}.write(t, final)
		err := commit(t, final, ours, tree{"out.json": "2", clashing: "2"})
		aside, _ := filepath.Glob(filepath.Join(final, "latelab-output-*"))
		if err == nil || len(aside) != 1 || !strings.Contains(err.Error(), "is not a file that latelab wrote") || !strings.HasSuffix(err.Error(), filepath.Base(aside[0])) {
			t.Fatalf("got %v, and %v", err, aside)
		}
		kept := filepath.Base(aside[0]) + "/"
		mustHold(t, final, tree{"out.json": "1", theirs: "theirs", kept + "out.json": "2", kept + clashing: "2"})
	}
}

func TestNothingOutsideTheFolderIsRemoved(t *testing.T) {
	parent := t.TempDir()
	final := filepath.Join(parent, "run")
	tree{"thesis": "t", "elsewhere/a": "a", "run/out.json": "1", "run/" + recordName: `["out.json", "../thesis", "link/a"]`}.write(t, parent)
	if err := os.Symlink(filepath.Join(parent, "elsewhere"), filepath.Join(final, "link")); err != nil {
		t.Skip("needs symbolic links:", err)
	}
	must(t, commit(t, final, ours, tree{"out.json": "2"}))
	mustHold(t, parent, tree{"thesis": "t", "elsewhere/a": "a", "run/out.json": "2"})
}

func TestAnOutputWithNoRecordIsOnlyAmended(t *testing.T) {
	final := t.TempDir()
	tree{"out.json": "1", "report.html": "1", "notes.md": "n"}.write(t, final)
	if _, err := Begin(final, ours); err == nil || !strings.Contains(err.Error(), "has no list of the files") {
		t.Errorf("got %v", err)
	}
	d, err := Amend(final, ours)
	must(t, err)
	tree{"report.html": "2"}.write(t, d.Dir)
	must(t, d.Commit(t.Context()))
	d.Discard()
	mustHold(t, final, tree{"out.json": "1", "report.html": "2", "notes.md": "n"})
}

func TestAFailureLeavesNoPageThatLooksCurrent(t *testing.T) {
	final := filepath.Join(t.TempDir(), "run")
	first := tree{"out.json": "1", "report.html": "green"}
	must(t, commit(t, final, ours, first))
	Outdate(final, func(string) bool { return false }, errors.New("of another command"))
	mustHold(t, final, first)

	Outdate(final, ours, errors.New("once"))
	Outdate(final, ours, errors.New("no <b> at http://ann:hunter2@host"))
	page := fmt.Sprintf(failurePage, "no &lt;b&gt; at http://ann:***@host", earlierPageName)
	mustHold(t, final, tree{"out.json": "1", "report.html": page, earlierPageName: "green"})

	must(t, commit(t, final, ours, first))
	mustHold(t, final, first)
}

func TestWhatAKillLeavesIsCleared(t *testing.T) {
	parent := t.TempDir()
	tree{
		".run.lock": "", ".run.partial/new/a": "0", ".log.csv.lock": "", ".log.csv.partial": "half",
		// This writer died between two moves, when the old marker had left and the new one had not come.
		"run/.latelab.lock": "", "run/.latelab.partial/old/out.json": "1", "run/a": "1", "run/b": "2", "run/notes.md": "n",
		"run/" + recordName: `["a", "b", "out.json"]`,
	}.write(t, parent)
	must(t, commit(t, filepath.Join(parent, "run"), ours, tree{"out.json": "3"}))
	must(t, WriteFile(filepath.Join(parent, "log.csv"), func(io.Writer) error { return nil }))
	mustHold(t, parent, tree{"run/out.json": "3", "run/notes.md": "n", "log.csv": ""})
}

func TestAFailedMoveIsUndone(t *testing.T) {
	dir := t.TempDir()
	tree{"a": "1"}.write(t, dir)
	at := func(name string) string { return filepath.Join(dir, name) }
	if moveAll([]move{{at("a"), at("old/a")}, {at("absent"), at("a")}}) == nil {
		t.Error("an absent file was moved")
	}
	mustHold(t, dir, tree{"a": "1"})
}

func TestAFolderMadeInTheMeantime(t *testing.T) {
	parent := t.TempDir()
	d := draft(t, filepath.Join(parent, "run"), ours, tree{"out.json": "1"})
	tree{"run/.keep": ""}.write(t, parent)
	must(t, d.Commit(t.Context()))
	d.Discard()
	mustHold(t, parent, tree{"run/.keep": "", "run/out.json": "1"})
}

func TestRefusesWhatIsNoOutputOfItsKind(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "thesis.txt")
	if WriteFile(file, func(w io.Writer) error { _, _ = io.WriteString(w, "half"); return errors.New("full") }) == nil {
		t.Error("a failed write gave no error")
	}
	mustHold(t, dir, tree{})
	tree{"thesis.txt": ""}.write(t, dir)
	other := filepath.Join(dir, "other")
	must(t, commit(t, other, always, tree{"summary.json": ""}))
	for _, final := range []string{dir, file, other} {
		if _, err := Begin(final, ours); err == nil {
			t.Errorf("%s would be written in", final)
		}
	}
	mount := t.TempDir()
	must(t, os.Mkdir(filepath.Join(mount, "lost+found"), 0o700))
	must(t, commit(t, mount, ours, tree{"out.json": ""}))
}
