package source

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// format picks the format by the content, then by the setting or the name. A
// name that promises a binary format which the content lacks is an error,
// unless the content is plain text.
func (in *input) format(s Settings) (format, error) {
	head, err := in.peek()
	if err != nil {
		return format{}, err
	}
	named := formatByEnding(in.name)
	if len(head) == 0 && named.magic != nil {
		return format{}, damaged(errors.New("it has no bytes"))
	}
	for _, f := range formats {
		hasMagic := slices.ContainsFunc(f.magic, func(m string) bool { return bytes.HasPrefix(head, []byte(m)) })
		if f.name == s.Format || s.Format == "" && hasMagic {
			return f, in.prepare(f, s)
		}
	}
	// A header of text may start with PARENT, but a module of encrypted Parquet starts with its length.
	if bytes.HasPrefix(head, []byte(encryptedMagic)) && (named.name == "parquet" || bytes.IndexByte(head[:min(len(head), 8)], 0) >= 0) {
		return format{}, errEncrypted
	}
	for _, other := range [...]struct{ magic, what string }{
		{"\xd0\xcf\x11\xe0", "an old or encrypted Excel workbook; save it as .xlsx, with no password"},
		{"\xfd7zXZ", "packed with xz; unpack it, or pipe it in: xzcat FILE | latelab ... -"},
		{"SQLite format 3", "an SQLite database; export the table as CSV"},
	} {
		if bytes.HasPrefix(head, []byte(other.magic)) {
			return format{}, fmt.Errorf("it is %s", other.what)
		}
	}
	if err := in.decode(s.Encoding); err != nil {
		if named.magic != nil {
			return format{}, damaged(fmt.Errorf("it does not start as %s files do", named.name))
		}
		return format{}, err
	}
	head, _ = in.peek()
	if layout, ok := sniffDump(head, in.isWhole(head), s.Separator); ok {
		return format{open: layout.open}, nil
	}
	switch {
	case looksLikeJSON(head):
		return formatByEnding(".jsonl"), nil
	case named.name == "" || named.magic != nil:
		return formatByEnding(".csv"), nil
	}
	return named, nil
}

func (in *input) prepare(f format, s Settings) error {
	if f.magic == nil {
		return in.decode(s.Encoding)
	}
	return in.makeSeekable(s.TempDir)
}

// formatByEnding returns the zero format for a name that tells nothing.
func formatByEnding(name string) format {
	name = strings.ToLower(name)
	for _, ending := range [...]string{".gz", ".gzip", ".zst", ".zstd", ".bz2"} {
		name = strings.TrimSuffix(name, ending)
	}
	for _, f := range formats {
		if slices.Contains(f.endings, filepath.Ext(name)) {
			return f
		}
	}
	return format{}
}
