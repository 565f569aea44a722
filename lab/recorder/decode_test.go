package recorder_test

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/latelab/latelab/internal/testenv"
	"github.com/latelab/latelab/lab/recorder"
)

func (r recording) hasColumns(want map[string]string) {
	r.t.Helper()
	for name, cells := range want {
		if got := strings.Join(r.column(name), " "); got != cells {
			r.t.Errorf("%s is %s, not %s", name, got, cells)
		}
	}
}

func TestJSONValues(t *testing.T) {
	c := start(t)
	headers := []kgo.RecordHeader{{Key: "trace", Value: []byte("old")}, {Key: "trace", Value: []byte("t1")}, {Key: "none"}}
	c.produce(
		&kgo.Record{Timestamp: second(0), Key: []byte("007"), Headers: headers, Value: []byte(`{"id":9007199254740993,"x":1,"at":{"city":"Z\u00fcrich"},"ok":true,"mix":1}`)},
		&kgo.Record{Timestamp: second(1), Key: []byte("007")}, // a tombstone
		&kgo.Record{Timestamp: second(2), Value: []byte(`{"id":2,"x":2.5,"at":null,"tags":[1,"a"],"mix":"one"}`)},
		&kgo.Record{Timestamp: second(3), Value: []byte(`{"id":3,"x":`)},
		&kgo.Record{Timestamp: second(4), Value: []byte("\x00\x00\x00\x00\x07" + `{"id":4}`)}, // from the JSON Schema serializer
	)
	r := run(t.Context(), t, recorder.Options{Topic: c.topic})
	var columns []string
	for _, c := range r.open().Columns() {
		columns = append(columns, c.Name)
	}
	if got := strings.Join(columns, " "); got != "timestamp timestamp_type topic partition offset key headers.trace value value.at.city value.id value.mix value.ok value.tags value.x" {
		t.Errorf("the columns are %s", got)
	}
	r.hasColumns(map[string]string{
		"timestamp_type": "CreateTime CreateTime CreateTime CreateTime CreateTime", "offset": "0 1 2 3 4",
		"key": "007 007 ∅ ∅ ∅", "headers.trace": "t1 ∅ ∅ ∅ ∅", "value": `∅ ∅ ∅ {"id":3,"x": ∅`,
		"value.id": "9007199254740993 ∅ 2 ∅ 4", "value.x": "1 ∅ 2.5 ∅ ∅", "value.at.city": "Zürich ∅ ∅ ∅ ∅",
		"value.ok": "true ∅ ∅ ∅ ∅", "value.mix": "1 ∅ one ∅ ∅", "value.tags": `∅ ∅ [1,"a"] ∅ ∅`,
	})
	if said := fmt.Sprint(r.Doubts.Sentences()); !r.CreateTime || !strings.Contains(said, "not valid JSON (1 record, first at partition 0, offset 3)") {
		t.Errorf("it said %s", said)
	}
}

func TestFieldsThatAreData(t *testing.T) {
	c := start(t)
	var records []*kgo.Record
	for n := range 21 {
		fields := map[string]int{}
		for i := range 100 {
			fields[fmt.Sprint("k", n, "_", i)] = i
		}
		value, err := json.Marshal(fields)
		check(t, err)
		records = append(records, &kgo.Record{Value: value})
	}
	c.produce(records...)
	r := run(t.Context(), t, recorder.Options{Topic: c.topic})
	if got := r.column("value")[20]; got != string(records[20].Value) || !slices.Equal(r.codes(), []string{"value_not_decoded"}) {
		t.Errorf("the last value is %s, and it said %v", got, r.Doubts)
	}
}

const (
	placeSchema = `{"type":"record","name":"Place","fields":[{"name":"city","type":"string"}]}`
	orderFields = `{"name":"sent","type":{"type":"long","logicalType":"timestamp-millis"}},
		{"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":38,"scale":18}}`
	oldOrder = `{"type":"record","name":"Order","fields":[` + orderFields + `]}`
	newOrder = `{"type":"record","name":"Order","fields":[` + orderFields + `,{"name":"to","type":["null","Place"]}]}`
)

// startRegistry wants the login me:hunter2, and is busy at its first request.
func startRegistry(t *testing.T) string {
	quoted := func(s string) string { return fmt.Sprintf("%q", s) }
	answers := map[string]string{
		"/schemas/ids/1":               `{"schema":` + quoted(oldOrder) + `}`,
		"/schemas/ids/2":               `{"schema":` + quoted(newOrder) + `,"references":[{"name":"Place","subject":"a/place","version":3}]}`,
		"/subjects/a/place/versions/3": `{"schema":` + quoted(placeSchema) + `}`,
		"/schemas/ids/3":               `{"schema":` + quoted(placeSchema) + `}`,
		"/schemas/ids/4":               `{"schemaType":"PROTOBUF","schema":"message A {"}`,
		"/schemas/ids/5":               `{"schemaType":"PROTOBUF","schema":` + quoted(orderProto) + `,"references":[{"name":"shop/place.proto","subject":"place","version":1}]}`,
		"/subjects/place/versions/1":   `{"schemaType":"PROTOBUF","schema":` + quoted(placeProto) + `}`,
		"/schemas/ids/250":             `{"schema":` + quoted(placeSchema) + `}`,
	}
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case requests.Add(1) == 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case password != "hunter2":
			http.Error(w, "wrong password "+password, http.StatusUnauthorized)
		case answers[r.URL.Path] == "":
			http.NotFound(w, r)
		default:
			fmt.Fprint(w, answers[r.URL.Path])
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAvroValues(t *testing.T) {
	var schemas avro.SchemaCache
	framed := func(id byte, schema string, value map[string]any) []byte {
		parsed, err := schemas.Parse(schema)
		check(t, err)
		b, err := parsed.AppendEncode([]byte{0, 0, 0, 0, id}, value)
		check(t, err)
		return b
	}
	price, _ := new(big.Rat).SetString("1.000000000000000001")
	old := framed(1, oldOrder, map[string]any{"sent": noon, "price": price})
	schemas = avro.SchemaCache{}
	key := framed(3, placeSchema, map[string]any{"city": "Oslo"})
	c, registry := start(t), startRegistry(t)
	c.produce(
		&kgo.Record{Key: key, Value: old},
		&kgo.Record{Value: framed(2, newOrder, map[string]any{"sent": second(1), "price": "-2.5", "to": map[string]any{"city": "Bern"}})},
		&kgo.Record{Value: old[:8]},
		&kgo.Record{Value: []byte("\x00\x00\x00\x00\x04\x00\x08")},
		&kgo.Record{Value: []byte("\x00\x00\x00\x00\x09\x00")},
	)
	login := func(password string) string { return strings.Replace(registry, "//", "//me:"+password+"@", 1) }
	r := run(t.Context(), t, recorder.Options{Topic: c.topic, SchemaRegistry: login("hunter2")})
	r.hasColumns(map[string]string{
		"key": `{"city":"Oslo"} ∅ ∅ ∅ ∅`, "value.to.city": "∅ Bern ∅ ∅ ∅", "value.price": "1.000000000000000001 -2.5 ∅ ∅ ∅",
		"value.sent": "2026-03-08T12:00:00Z 2026-03-08T12:00:01Z ∅ ∅ ∅",
	})
	if said := fmt.Sprint(r.Doubts.Sentences()); !regexp.MustCompile(`cut off.*offset 2.*syntax error.*offset 3.*does not have its schema.*offset 4`).MatchString(said) {
		t.Errorf("it said %s", said)
	}

	r = run(t.Context(), t, recorder.Options{Topic: c.topic})
	if said := fmt.Sprint(r.Doubts.Sentences()); len(r.column("value")) != 5 || !strings.Contains(said, "give --schema-registry (5 records") {
		t.Errorf("with no registry it said %s", said)
	}
	r = run(t.Context(), t, recorder.Options{Topic: c.topic, SchemaRegistry: login("hunter3")})
	if said := fmt.Sprint(r.err); r.Written || !strings.Contains(said, "401") || strings.Contains(said, "hunter") {
		t.Errorf("with a wrong password it said %s", said)
	}
}

func TestLongKeysAreNoSchemaIDs(t *testing.T) {
	c := start(t)
	var records []*kgo.Record
	for n := range uint64(300) {
		key := binary.BigEndian.AppendUint64(nil, (n+3)<<24|0x04_61_62) // the first fits schema 3
		records = append(records, &kgo.Record{Key: key, Value: []byte{0, 0, 0, 0, []byte{3, 250}[n/150], 2, 'x'}})
	}
	c.produce(records...)
	r := run(t.Context(), t, recorder.Options{Topic: c.topic, SchemaRegistry: strings.Replace(startRegistry(t), "//", "//me:hunter2@", 1)})
	keys := r.column("key")
	if cities := slices.Compact(r.column("value.city")); !slices.Equal(cities, []string{"x"}) || r.Doubts != nil || strings.Contains(keys[0], "city") || len(slices.Compact(keys)) != 300 {
		t.Errorf("the cities are %v, the first key is %q, and it said %v", cities, keys[0], r.Doubts)
	}
}

// TestLibrdkafkasMockCluster reads from the broker that kcat can run inside itself.
func TestLibrdkafkasMockCluster(t *testing.T) {
	kcat := testenv.Program(t, "kcat")
	mock := exec.Command(kcat, "-F", os.DevNull, "-b", "127.0.0.1:0", "-X", "test.mock.num.brokers=3", "-C", "-t", "idle")
	log, err := mock.StderrPipe()
	check(t, err)
	check(t, mock.Start())
	t.Cleanup(func() {
		check(t, mock.Process.Kill())
		_ = mock.Wait() // it was killed
	})
	var brokers string
	for lines := bufio.NewScanner(log); brokers == "" && lines.Scan(); {
		_, brokers, _ = strings.Cut(lines.Text(), "replaced with ")
	}
	if !strings.HasPrefix(brokers, "127.0.0.1:") {
		t.Fatalf("kcat's brokers are at %q", brokers)
	}
	send := func(from, to int, codec string) {
		var input strings.Builder
		for n := from; n < to; n++ {
			fmt.Fprintf(&input, "k%d|{\"n\":%d}\n", n%7, n)
		}
		producer := exec.Command(kcat, "-F", os.DevNull, "-b", brokers, "-P", "-t", "events", "-K", "|", "-H", "codec="+codec, "-z", codec)
		producer.Stdin = strings.NewReader(input.String())
		if output, err := producer.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	codecs := []string{"none", "gzip", "snappy", "lz4", "zstd"}
	for i, codec := range codecs {
		send(100+100*i, 200+100*i, codec)
	}
	topic := "kafka://" + brokers + "/events"
	r := run(t.Context(), t, recorder.Options{Topic: topic})
	ns, keys, headers := r.column("value.n"), r.column("key"), r.column("headers.codec")
	for i := range ns {
		var n int
		if _, err := fmt.Sscan(ns[i], &n); err != nil || keys[i] != fmt.Sprint("k", n%7) || headers[i] != codecs[n/100-1] {
			t.Fatalf("%s has the key %s and the header %s", ns[i], keys[i], headers[i])
		}
	}
	if slices.Sort(ns); r.err != nil || !slices.Equal(ns, numbers(100, 600)) {
		t.Errorf("got %d records, and %v", len(ns), r.err)
	}
	from := time.Now().Add(time.Millisecond) // this broker cannot look a time up
	time.Sleep(2 * time.Millisecond)
	send(700, 720, "none")
	ns = run(t.Context(), t, recorder.Options{Topic: topic, From: from}).column("value.n")
	if slices.Sort(ns); !slices.Equal(ns, numbers(700, 720)) {
		t.Errorf("from a time on, got %v", ns)
	}
	ns = follow(t, topic, 50, func(<-chan int64) { send(600, 650, "none") }).column("value.n")
	if slices.Sort(ns); !slices.Equal(ns, numbers(600, 650)) {
		t.Errorf("live, got %v", ns)
	}
}
