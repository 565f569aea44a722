package recorder

import (
	"io"
	"testing"
	"time"

	"github.com/bufbuild/protocompile"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/latelab/latelab/internal/avrorow"
	"github.com/latelab/latelab/lab/eventlog"
)

func FuzzProperties(f *testing.F) {
	f.Add("a=b\\\n c\\u00e9\\u12\nsasl.jaas.config=x username=\"a\" password='b\\'';\nschema.registry.url=http://a:b@c\n0=1,2")
	f.Fuzz(func(_ *testing.T, content string) {
		file, _ := parseProperties(content)
		_ = settings{file: file}.conceal(io.EOF) // it takes both logins apart
		_, _ = parseOffsets("", content)
		_, _, _ = parseTopic(content)
	})
}

// FuzzRecord holds that any record can be written, after any other.
func FuzzRecord(f *testing.F) {
	schema, err := avrorow.Parse(`{"type":"record","name":"R","fields":[
		{"name":"a","type":["null",{"type":"long","logicalType":"timestamp-micros"},{"type":"int","logicalType":"date"}]},
		{"name":"b","type":{"type":"bytes","logicalType":"decimal","precision":4,"scale":2}},
		{"name":"c","type":{"type":"map","values":"float"}}]}`)
	if err != nil {
		f.Fatal(err)
	}
	file, err := parseProto("a", &protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(map[string]string{"a": `
		syntax = "proto3"; import "google/protobuf/timestamp.proto"; import "gone.proto";
		message A { A a = 1; google.protobuf.Timestamp b = 2; map<int32, float> c = 3; Gone d = 4; repeated Gone e = 5; map<string, Gone> f = 6; oneof o { Gone g = 7; } }`})})
	if err != nil {
		f.Fatal(err)
	}
	f.Add([]byte("\x00\x00\x00\x00\x02\x00\x0a\x02\x20\x01\x12\x02\x08\x01\x1a\x00"), []byte("\x00\x00\x00\x00\x02\x00\x22\x00\x2a\x00\x32\x02\x12\x00\x3a\x00"))
	f.Add([]byte(`{"a":{"b":[1,{}]},"b":1e400,"c":"\ud800"}`), []byte("\x00\x00\x00\x00\x01\x02\x08\x02\x7f\x00"))
	f.Add([]byte(`{"a":-0,"b":0.001}`), []byte(`{"a":1.10000000000000000001,"b":1E2}`))
	f.Add([]byte("\x00\x00\x00\x00\x01\x02\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01\x08\x7f\x00\x00\x01\x00"), []byte("\xff"))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		rows, err := newSpool("", false)
		if err != nil {
			t.Fatal(err)
		}
		defer rows.close()
		d := decoder{rows: rows, registry: &registry{schemas: map[uint32]registered{1: {avro: schema}, 2: {proto: file}}}}
		for _, b := range [][]byte{first, second} {
			r := &kgo.Record{Key: b, Value: b, Headers: []kgo.RecordHeader{{Key: string(b), Value: b}}}
			if err := d.add(t.Context(), r, time.Time{}); err != nil {
				t.Fatal(err)
			}
		}
		if err := rows.writeParquet(io.Discard, eventlog.Topic{}); err != nil {
			t.Fatal(err)
		}
	})
}
