package recorder

import (
	"io"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/avrorow"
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
	f.Add([]byte(`{"a":{"b":[1,{}]},"b":1e400,"c":"\ud800"}`), []byte("\x00\x00\x00\x00\x01\x02\x08\x02\x7f\x00"))
	f.Add([]byte(`{"a":-0,"b":0.001}`), []byte(`{"a":1.10000000000000000001,"b":1E2}`))
	f.Add([]byte("\x00\x00\x00\x00\x01\x02\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01\x08\x7f\x00\x00\x01\x00"), []byte("\xff"))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		rows, err := newSpool("", false)
		if err != nil {
			t.Fatal(err)
		}
		defer rows.close()
		d := decoder{rows: rows, registry: &registry{schemas: map[uint32]registered{1: {schema: schema}}}}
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
