package folder

import (
	"context"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"slices"

	"github.com/latelab/latelab/internal/text"
)

const pageName, earlierPageName = "report.html", "earlier-report.html"

// Outdate is for a command that has failed to write final, and has discarded its
// draft. If final holds an earlier output of its kind, the page of that gives way
// to one that states the failure, and links to it. Nothing is removed.
//
// It does what it can: the command has a failure of its own to report.
func Outdate(final string, ours func(dir string) bool, failure error) {
	written := Written(final)
	if !slices.Contains(written, pageName) {
		return
	}
	d, err := Amend(final, ours)
	if err != nil {
		return
	}
	defer d.Discard()
	if !slices.Contains(written, earlierPageName) {
		page, err := os.ReadFile(filepath.Join(final, pageName))
		if err != nil || os.WriteFile(filepath.Join(d.Dir, earlierPageName), page, 0o666) != nil {
			return
		}
	}
	page := fmt.Appendf(nil, failurePage, html.EscapeString(text.WithoutSecrets(failure.Error())), earlierPageName)
	if os.WriteFile(filepath.Join(d.Dir, pageName), page, 0o666) == nil {
		_ = d.Commit(context.Background())
	}
}

const failurePage = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark">
<title>No result: the last command failed</title>
<body style="font: 17px/1.5 system-ui, sans-serif; max-width: 46em; margin: 3em auto; padding: 0 1em">
<h1>No result: the last command failed</h1>
<pre style="white-space: pre-wrap; overflow-wrap: anywhere; border-left: 4px solid #c62828; padding: .5em 1em">%s</pre>
<p>The other files in this folder are from an earlier command, as is <a href="%s">its report</a>.</p>
</html>
`
