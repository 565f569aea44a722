package recorder

import (
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/latelab/latelab/internal/text"
)

// A protoLinker reads .proto files with their imports. It passes over an import that
// cannot be found, as the registry never lists Confluent's own, which hold mostly
// options. A field whose type is then unknown is not decoded.
type protoLinker struct {
	sources protocompile.Resolver
	files   protoregistry.Files
	begun   []string
}

func parseProto(name string, sources *protocompile.SourceResolver) (protoreflect.FileDescriptor, error) {
	l := protoLinker{sources: protocompile.WithStandardImports(sources)}
	if err := l.link(name); err != nil {
		return nil, err
	}
	return l.files.FindFileByPath(name)
}

func (l *protoLinker) link(name string) error {
	if slices.Contains(l.begun, name) {
		return nil
	}
	l.begun = append(l.begun, name)
	found, err := l.sources.FindFileByPath(name)
	switch {
	case err != nil:
		return nil
	case found.Desc != nil:
		return l.files.RegisterFile(found.Desc)
	}
	tree, err := parser.Parse(name, found.Source, reporter.NewHandler(nil))
	if err != nil {
		return err
	}
	parsed, err := parser.ResultFromAST(tree, true, reporter.NewHandler(nil))
	if err != nil {
		return err
	}
	for _, imported := range parsed.FileDescriptorProto().Dependency {
		if err := l.link(imported); err != nil {
			return err
		}
	}
	written, lenient := parsed.FileDescriptorProto(), protodesc.FileOptions{AllowUnresolvable: true}
	file, err := lenient.New(written, &l.files)
	if err == nil {
		typeUnknown(file.Messages(), written.MessageType)
		file, err = lenient.New(written, &l.files)
	}
	if err != nil {
		return err
	}
	return l.files.RegisterFile(file)
}

// typeUnknown makes each field whose type was not found a message with no known field.
func typeUnknown(linked protoreflect.MessageDescriptors, written []*descriptorpb.DescriptorProto) {
	for i, m := range written {
		for k, field := range m.Field {
			if !linked.Get(i).Fields().Get(k).Kind().IsValid() {
				field.Type = descriptorpb.FieldDescriptorProto_TYPE_MESSAGE.Enum()
			}
		}
		typeUnknown(linked.Get(i).Messages(), m.NestedType)
	}
}

// A protoFile is the schema that the user gave.
type protoFile struct {
	protoreflect.FileDescriptor
	// message is that of the values that do not name their own. If it is nil, unclear says why.
	message protoreflect.MessageDescriptor
	unclear error
	isNamed bool // by the user, whose word stands over a value's own
}

// loadProto looks for imports in the file's folder, and then in each one above it.
func loadProto(path, message string) (*protoFile, error) {
	if path == "" {
		return nil, nil
	}
	if _, err := readSmall(path); err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	sources := &protocompile.SourceResolver{Accessor: openSmall}
	for ; !slices.Contains(sources.ImportPaths, dir); dir = filepath.Dir(dir) {
		sources.ImportPaths = append(sources.ImportPaths, dir)
	}
	file, err := parseProto(filepath.Base(path), sources)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s as a .proto file: %w", path, err)
	}
	f := &protoFile{FileDescriptor: file, isNamed: message != ""}
	if f.message, f.unclear = chooseMessage(file, message); f.isNamed && f.unclear != nil {
		return nil, f.unclear
	}
	return f, nil
}

// chooseMessage returns the message of a name or, with none, the only one that is no other's field.
func chooseMessage(file protoreflect.FileDescriptor, name string) (protoreflect.MessageDescriptor, error) {
	all, used := messagesOf(file.Messages()), map[protoreflect.Descriptor]bool{}
	for _, m := range all {
		for i := range m.Fields().Len() {
			field := m.Fields().Get(i)
			if field.IsMap() {
				field = field.MapValue()
			}
			used[field.Message()] = used[field.Message()] || field.Message() != m
		}
	}
	var names []string
	var fitting []protoreflect.MessageDescriptor
	for _, m := range all {
		names = append(names, string(m.Name()))
		if name == string(m.Name()) || name == string(m.FullName()) || name == "" && !used[m] {
			fitting = append(fitting, m)
		}
	}
	switch {
	case len(fitting) == 1:
		return fitting[0], nil
	case len(all) == 0:
		return nil, fmt.Errorf("%s defines no message", file.Path())
	case name != "":
		return nil, fmt.Errorf("%s has no message %q: %s", file.Path(), name, text.Suggest(name, names))
	}
	return nil, fmt.Errorf("%s defines %s: name that of the values with --proto-message", file.Path(), text.List(names, "and"))
}

// messagesOf lists those that were written, and not the ones that stand for a map's entries.
func messagesOf(all protoreflect.MessageDescriptors) (written []protoreflect.MessageDescriptor) {
	for i := range all.Len() {
		if m := all.Get(i); !m.IsMapEntry() {
			written = append(written, m)
		}
	}
	return written
}

var errNoSuchMessage = errors.New("it names a message that its Protobuf schema does not have")

// cutMessage takes off what Confluent's serializer puts after the schema's id: a count,
// and so many indexes that lead to a message of the file. A count of 0 means the first.
func cutMessage(file protoreflect.FileDescriptor, b []byte) (m protoreflect.MessageDescriptor, payload []byte, err error) {
	next := func() int64 {
		n, size := binary.Varint(b)
		if size <= 0 {
			return -1
		}
		b = b[size:]
		return n
	}
	count, among := next(), messagesOf(file.Messages())
	if count == 0 && len(among) > 0 {
		return among[0], b, nil
	}
	for range count {
		i := next()
		if i < 0 || i >= int64(len(among)) {
			return nil, nil, errNoSuchMessage
		}
		m, among = among[i], messagesOf(among[i].Messages())
	}
	if m == nil {
		return nil, nil, errNoSuchMessage
	}
	return m, b, nil
}
