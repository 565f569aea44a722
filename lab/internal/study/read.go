package study

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/charmap"

	"github.com/latelab/latelab/internal/small"
)

const maxBytes = 1 << 20

// pastedSpace matches where text from a web page has no-break spaces that YAML needs plain.
var pastedSpace = regexp.MustCompile(`(?m)(^|[:,-])[ \x{a0}]+`)

// Read reads a study file, and makes its paths absolute.
func Read(path string) (*Study, error) {
	switch source, err := small.ReadFile(path, maxBytes); {
	case err == nil:
		return Parse(path, source)
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no study file %s: check the path, or make one with 'latelab init LOG > %s'", path, path)
	case errors.Is(err, small.ErrTooLarge):
		return nil, tooLarge(path)
	default:
		return nil, fmt.Errorf("cannot read the study file: %w", err)
	}
}

func tooLarge(file string) error {
	return fmt.Errorf("%s is larger than the limit of 1 MiB for a study file; if it is a log, make a study of it with 'latelab init'", file)
}

// Parse reads the text of a study file. file names it in messages, and its
// folder is where relative paths start. [Study.Resolve] comes next.
func Parse(file string, source []byte) (*Study, error) {
	if len(source) > maxBytes {
		return nil, tooLarge(file)
	}
	root, err := document(source)
	if err != nil {
		return nil, fmt.Errorf("%s %w", file, err)
	}
	s := &Study{file: file, lines: map[string]int{}}
	if err := (&decoder{study: s}).decode("", root, reflect.ValueOf(s).Elem(), field{}); err != nil {
		return nil, err
	}
	if err := s.checkLogOrSources(); err != nil {
		return nil, err
	}
	s.Name = cmp.Or(s.Name, strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)))
	dir, err := filepath.Abs(filepath.Dir(file))
	for _, file := range s.files() {
		for i, path := range file.Value.Path {
			file.Value.Path[i] = Absolute(dir, path)
		}
	}
	if s.Model != nil && s.Model.Path != "" {
		s.Model.Path = Absolute(dir, s.Model.Path)
	}
	return s, err
}

// Absolute returns a path that starts in dir. Standard input and URLs stay as they are.
func Absolute(dir, path string) string {
	if path == "-" || filepath.IsAbs(path) || strings.Contains(path, "://") {
		return path
	}
	return filepath.Join(dir, path)
}

// document returns the one mapping that source holds, however an editor saved it.
func document(source []byte) (*yaml.Node, error) {
	source, err := small.Text(source)
	if err == nil && !utf8.Valid(source) { // format 1 allows it, and a study file has no place to state its encoding
		source, err = charmap.Windows1252.NewDecoder().Bytes(source)
	}
	if err != nil {
		return nil, fmt.Errorf("is not text: %w", err)
	}
	source = pastedSpace.ReplaceAllFunc(source, func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("\u00a0"), []byte(" ")) })
	var root *yaml.Node
	for stream := yaml.NewDecoder(bytes.NewReader(bytes.TrimRight(source, "\x1a"))); ; {
		var doc yaml.Node
		switch err := stream.Decode(&doc); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errors.New("is empty: make a study with 'latelab init LOG'")
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, fmt.Errorf("is not valid YAML: %s; look there and on the next line. Indent with spaces, and put 'single quotes' round a value that holds : , ? [ or {", strings.TrimPrefix(err.Error(), "yaml: "))
		case len(doc.Content) == 0 || isNull(doc.Content[0]):
		case root != nil:
			return nil, fmt.Errorf("line %d: a second document begins here, but a file holds one study", doc.Line)
		case doc.Content[0].Kind != yaml.MappingNode:
			return nil, errors.New("is not a study, which is YAML with the keys log, features and watermarks; if it is a log, make a study of it with 'latelab init'")
		default:
			root = doc.Content[0]
		}
	}
}

// Paths returns the paths of every file that the study names.
func (s *Study) Paths() (paths []string) {
	for _, file := range s.files() {
		paths = append(paths, file.Value.Path...)
	}
	if s.Model != nil && s.Model.Path != "" {
		paths = append(paths, s.Model.Path)
	}
	return paths
}

// files lists every table that the study names, by key. The event logs come first.
func (s *Study) files() (all Ordered[*Source]) {
	for _, log := range s.Logs() {
		all = append(all, Named[*Source]{log.Name, &log.Value.Source})
	}
	if s.Rows != nil {
		all = append(all, Named[*Source]{"rows", &s.Rows.Source})
	}
	if s.Label != nil && s.Label.Path != nil {
		all = append(all, Named[*Source]{"label", &s.Label.Source})
	}
	var visit func(key string, d *Delay)
	visit = func(key string, d *Delay) {
		for i := range d.Chain {
			visit(item(key, i), &d.Chain[i])
		}
		if d.Resample != nil {
			all = append(all, Named[*Source]{key + ".resample", &d.Resample.Source})
		}
		if d.By != nil {
			for i := range d.By.Values {
				visit(key+".by.values."+d.By.Values[i].Name, &d.By.Values[i].Value)
			}
			if d.By.Other != nil {
				visit(key+".by.other", d.By.Other)
			}
		}
	}
	for i := range s.Delays {
		visit("delays."+s.Delays[i].Name, &s.Delays[i].Value)
	}
	for _, source := range s.Sources {
		for i, d := range source.Value.Delays {
			visit(ownDelayKey(source.Name, d.Name), &source.Value.Delays[i].Value)
		}
	}
	return all
}

// Errorf returns an error about a dotted key, which names the file and the line.
func (s *Study) Errorf(key, format string, args ...any) error {
	return s.errorAt(key, key, fmt.Errorf(format, args...))
}

// errorAt reports err of key, at the line of lineOf or else of its nearest parent.
func (s *Study) errorAt(lineOf, key string, err error) error {
	place := s.file
	for ; lineOf != ""; lineOf = lineOf[:max(0, strings.LastIndex(lineOf, "."))] {
		if line, ok := s.lines[lineOf]; ok {
			place = fmt.Sprintf("%s line %d", s.file, line)
			break
		}
	}
	if key == "" {
		return fmt.Errorf("%s: %w", place, err)
	}
	return fmt.Errorf("%s: %s: %w", place, key, err)
}

// Clone returns a copy that shares nothing with s that can change.
func (s *Study) Clone() *Study {
	clone := *s
	deepCopy(reflect.ValueOf(&clone).Elem())
	return &clone
}

// deepCopy replaces whatever v's exported parts point to with copies.
func deepCopy(v reflect.Value) {
	switch {
	case !v.CanSet() || v.IsZero():
	case v.Kind() == reflect.Pointer:
		target := reflect.New(v.Type().Elem())
		target.Elem().Set(v.Elem())
		v.Set(target)
		deepCopy(target.Elem())
	case v.Kind() == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		for i := range v.Len() {
			deepCopy(v.Index(i))
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			deepCopy(v.Field(i))
		}
	}
}
