package recorder_test

import (
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/latelab/latelab/lab/recorder"
)

const (
	placeProto = `syntax = "proto3"; package shop;
message Place { string city = 1; }`
	orderProto = `syntax = "proto3"; package shop;
import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto"; import "shop/place.proto";
import "confluent/meta.proto";
message Line { float price = 1; }
message Order {
  enum State { NEW = 0; PAID = 1; }
  uint64 id = 1 [(confluent.field_meta) = {doc: "x"}]; google.protobuf.Timestamp sent = 2; Place to = 3; State state = 4;
  repeated Line lines = 5; map<string, sint32> marks = 6; optional bool gift = 7; google.protobuf.DoubleValue tip = 8;
}`
	// fullOrder was encoded by Google's Python library.
	fullOrder = "0881808080808080808001120b08c0c9b5cd061080e59a771a060a044f736c6f20012a050dcdcccc3d32050a016110033800420909000000000000f83f"
)

// orders makes a topic of a full order, one with every field unset, and a tombstone.
func orders(t *testing.T, frame string) cluster {
	full, err := hex.DecodeString(fullOrder)
	check(t, err)
	c := start(t)
	c.produce(&kgo.Record{Value: append([]byte(frame), full...)}, &kgo.Record{Value: []byte(frame)}, &kgo.Record{})
	return c
}

func (r recording) hasOrders() {
	r.t.Helper()
	if r.err != nil || r.Doubts != nil {
		r.t.Errorf("it said %v and %v", r.Doubts, r.err)
	}
	r.hasColumns(map[string]string{
		"value.id": "9223372036854775809 0 ∅", "value.sent": "2026-03-08T12:00:00.25Z ∅ ∅", "value.to.city": "Oslo ∅ ∅", "value.state": "PAID NEW ∅",
		"value.lines": `[{"price":0.1}] [] ∅`, "value.marks": `{"a":-2} {} ∅`, "value.gift": "false ∅ ∅", "value.tip": "1.5 ∅ ∅",
	})
}

func TestProtobufValues(t *testing.T) {
	dir := t.TempDir()
	check(t, os.Mkdir(filepath.Join(dir, "shop"), 0o700))
	for name, content := range map[string]string{"order.proto": orderProto, "place.proto": placeProto, "two.proto": orderProto + "message Other {}"} {
		check(t, os.WriteFile(filepath.Join(dir, "shop", name), []byte(content), 0o600))
	}
	order, two := filepath.Join(dir, "shop", "order.proto"), filepath.Join(dir, "shop", "two.proto")
	framed, bare := orders(t, "\x00\x00\x00\x00\x05\x02\x02").topic, orders(t, "").topic
	for _, o := range []recorder.Options{
		{Topic: framed, SchemaRegistry: strings.Replace(startRegistry(t), "//", "//me:hunter2@", 1)},
		{Topic: framed, Proto: two},
		{Topic: orders(t, "\x00\x00\x00\x00\x05\x00").topic, Proto: two, ProtoMessage: "Order"},
		{Topic: bare, Proto: order},
		{Topic: bare, Proto: two, ProtoMessage: "shop.Order"},
	} {
		run(t.Context(), t, o).hasOrders()
	}
	for says, o := range map[string]recorder.Options{
		"if it is Protobuf, give --proto (1 record": {},
		"are not in its Protobuf schema":            {Proto: order, ProtoMessage: "Line"},
		"with --proto-message":                      {Proto: two},
		`did you mean "Order"`:                      {Proto: order, ProtoMessage: "Ordre"},
		"cannot read":                               {Proto: order + "x"},
	} {
		o.Topic = bare
		if r := run(t.Context(), t, o); !strings.Contains(fmt.Sprint(r.Doubts, r.err), says) {
			t.Errorf("want %q, got %v and %v", says, r.Doubts, r.err)
		}
	}
}
