package eventlog_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/parquet-go/parquet-go"

	"github.com/latelab/latelab/internal/testenv"
	"github.com/latelab/latelab/lab/eventlog"
)

const accessKey, secretKey = "latelab-test", "latelab-test-secret"

// useS3 hides this computer's AWS settings, and points the reader at endpoint.
func useS3(t testing.TB, endpoint string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_ENDPOINT_URL", endpoint)
	t.Setenv("AWS_ACCESS_KEY_ID", accessKey)
	t.Setenv("AWS_SECRET_ACCESS_KEY", secretKey)
}

// cutOffFromS3 makes any s3:// path an error before a request is made.
func cutOffFromS3(t testing.TB) { useS3(t, "none") }

// A fakeS3 has one bucket, logs, which it lists three objects at a time.
type fakeS3 struct {
	mu             sync.Mutex
	objects        map[string]string
	requests, sent int
	// meddle may answer a request itself, and then returns true.
	meddle func(w http.ResponseWriter, r *http.Request) bool
}

func startFakeS3(t *testing.T, objects map[string]string) *fakeS3 {
	s := &fakeS3{objects: objects}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	useS3(t, server.URL)
	return s
}

func etag(content string) string { return fmt.Sprintf(`"%.8x"`, sha256.Sum256([]byte(content))) }

func (s *fakeS3) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.requests++; s.meddle != nil && s.meddle(w, r) {
		return
	}
	content, found := s.objects[strings.TrimPrefix(r.URL.Path, "/logs/")]
	switch query := r.URL.Query(); {
	case query.Has("list-type"):
		s.list(w, query.Get("prefix"), query.Get("continuation-token"))
	case !found:
		http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
	default:
		var from, to int
		if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &from, &to); err == nil {
			s.sent += to + 1 - from
		}
		w.Header().Set("ETag", etag(content))
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	}
}

func (s *fakeS3) list(w http.ResponseWriter, prefix, after string) {
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(s.objects)), func(key string) bool { return !strings.HasPrefix(key, prefix) || key <= after })
	fmt.Fprint(w, "<ListBucketResult>")
	if len(keys) > 3 {
		keys = keys[:3]
		fmt.Fprint(w, "<IsTruncated>true</IsTruncated><NextContinuationToken>")
		_ = xml.EscapeText(w, []byte(keys[2]))
		fmt.Fprint(w, "</NextContinuationToken>")
	}
	for _, key := range keys {
		fmt.Fprintf(w, "<Contents><Key>%s</Key><Size>%d</Size><ETag>%s</ETag></Contents>", html.EscapeString(key), len(s.objects[key]), etag(s.objects[key]))
	}
	fmt.Fprint(w, "</ListBucketResult>")
}

// lakeObjects has some of the tables, and the topic as a file and in parts.
func lakeObjects(t *testing.T) map[string]string {
	csv, _ := contentOf(t, "testdata/lake/topic.csv")
	header, body, _ := strings.Cut(csv, "\n")
	objects := map[string]string{"a b+c%/topic.csv": csv, "parts/_SUCCESS": "", "parts-old/0.csv": csv}
	for i, lines := range slices.Collect(slices.Chunk(slices.Collect(strings.Lines(body)), 10)) {
		objects[fmt.Sprintf("parts/%d/part-%d.csv", i%2, i)] = header + "\n" + strings.Join(lines, "")
	}
	for _, name := range []string{"delta", "delta_vectors", "iceberg", "iceberg_positions", "spark_json", "avro"} {
		dir := unpacked(t, name)
		check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, e fs.DirEntry, err error) error {
			if err == nil && !e.IsDir() {
				objects[name+"/"+path], _ = contentOf(t, filepath.Join(dir, path))
			}
			return err
		}))
	}
	return objects
}

func readsLakeObjects(t *testing.T) {
	for _, path := range []string{
		"a b+c%/topic.csv", "a b+c%", "parts", "parts/", "parts/*/part-*.csv", "parts/**/*.csv", "part?", "avro/snappy.avro",
		"delta", "delta/*/*.parquet", "delta_vectors/", "iceberg", "iceberg/data", "iceberg_positions", "spark_json",
	} {
		isTopic(t, "s3://logs/"+path)
	}
	for path, says := range map[string]string{
		"s3://logs/part": "there is no such file or folder", "s3://logs/*.tsv": "no file matches", "s3://": "names no bucket",
	} {
		if _, _, err := read(t, path, "", eventlog.Options{}); !strings.Contains(fmt.Sprint(err), says) {
			t.Errorf("%s: want %q, got %v", path, says, err)
		}
	}
}

func TestS3Paths(t *testing.T) {
	objects := lakeObjects(t)
	objects["parts/0/"] = "" // as a console makes a folder
	startFakeS3(t, objects)
	readsLakeObjects(t)
}

func TestS3ReadsOnlyWhatItNeeds(t *testing.T) {
	type row struct {
		N    int64
		Blob []byte
	}
	var file bytes.Buffer
	w, dice := parquet.NewGenericWriter[row](&file, parquet.MaxRowsPerRowGroup(10_000)), rand.NewChaCha8([32]byte{})
	for n := range int64(30_000) {
		r := row{n, make([]byte, 300)}
		_, _ = dice.Read(r.Blob)
		_, err := w.Write([]row{r})
		check(t, err)
	}
	check(t, w.Close())
	s := startFakeS3(t, map[string]string{"wide.parquet": file.String()})
	log, err := eventlog.Open(t.Context(), []string{"s3://logs/wide.parquet"}, eventlog.Options{})
	check(t, err)
	rows, _, err := scan(t, log, "N")
	check(t, err)
	size, _, err := log.Digest(t.Context())
	check(t, err)
	if len(rows) != 30_000 || rows[29_999] != "29999" || size != int64(file.Len()) || s.sent > file.Len()/4 || s.requests > 25 {
		t.Errorf("%d rows took %d requests, for %d of %d bytes", len(rows), s.requests, s.sent, size)
	}
}

func TestS3Retries(t *testing.T) {
	csv, _ := contentOf(t, "testdata/lake/topic.csv")
	s := startFakeS3(t, map[string]string{"day/topic.csv": csv})
	s.meddle = func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case !strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/"):
			w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
			w.WriteHeader(http.StatusMovedPermanently)
		case s.requests%2 == 1:
			return false
		case r.Header.Get("Range") == "":
			http.Error(w, "<Error><Code>SlowDown</Code></Error>", http.StatusServiceUnavailable)
		default: // the answer breaks off
			w.Header().Set("Content-Length", fmt.Sprint(len(csv)))
			fmt.Fprint(w, csv[:100])
		}
		return true
	}
	isTopic(t, "s3://logs/day/")

	t.Setenv("AWS_MAX_ATTEMPTS", "2")
	s.meddle = func(w http.ResponseWriter, r *http.Request) bool { return r.Method == http.MethodGet } // with no bytes
	if _, _, err := read(t, "s3://logs/day/topic.csv", "", eventlog.Options{}); !strings.Contains(fmt.Sprint(err), "broke off (EOF)") {
		t.Errorf("got %v", err)
	}
}

func TestS3ObjectThatChanges(t *testing.T) {
	long := "id,t\n" + strings.Repeat("old,"+strings.Repeat("x", 1000)+"\n", 10_000) // more than Open looks at
	s := startFakeS3(t, map[string]string{"log.csv": long})
	log, err := eventlog.Open(t.Context(), []string{"s3://logs/log.csv"}, eventlog.Options{})
	check(t, err)
	s.objects["log.csv"] = strings.ReplaceAll(long, "old", "new")
	if rows, _, err := scan(t, log, "id"); !errors.Is(err, eventlog.ErrChanged) || slices.Contains(rows, "new") {
		t.Errorf("got %d rows and %v", len(rows), err)
	}
}

func TestS3ReadCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	startFakeS3(t, nil).meddle = func(_ http.ResponseWriter, r *http.Request) bool {
		cancel()
		<-r.Context().Done()
		return true
	}
	if _, err := eventlog.Open(ctx, []string{"s3://logs/log.csv"}, eventlog.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestS3WithoutCredentials(t *testing.T) {
	s := startFakeS3(t, map[string]string{"log.csv": "id,t\na,1\n"})
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	if rows, _, err := read(t, "s3://logs/log.csv", "", eventlog.Options{}); err != nil || len(rows) != 1 {
		t.Errorf("a public bucket gave %q, %v", rows, err)
	}
	s.meddle = func(w http.ResponseWriter, _ *http.Request) bool {
		http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
		return true
	}
	if _, _, err := read(t, "s3://logs/log.csv", "", eventlog.Options{}); !strings.Contains(fmt.Sprint(err), "403 AccessDenied; no AWS credentials were found") {
		t.Errorf("a private bucket gave %v", err)
	}
}

func TestS3HeedsTheProfile(t *testing.T) {
	s := startFakeS3(t, map[string]string{"log.csv": "id,t\na,1\n"})
	profile := "[default]\nregion = eu-west-1\nendpoint_url = none\nservices = own\n[services own]\ns3 =\n  endpoint_url = " + os.Getenv("AWS_ENDPOINT_URL") + "\n"
	t.Setenv("AWS_CONFIG_FILE", save(t, t.TempDir(), "config", profile))
	check(t, os.Unsetenv("AWS_ENDPOINT_URL"))
	s.meddle = func(_ http.ResponseWriter, r *http.Request) bool {
		return !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/")
	}
	if rows, _, err := read(t, "s3://logs/log.csv", "", eventlog.Options{}); err != nil || len(rows) != 1 {
		t.Errorf("got %q, %v", rows, err)
	}
}

// startMinIO returns the address of a new server on loopback.
func startMinIO(t *testing.T) string {
	program := testenv.Program(t, "minio")
	port, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, port.Close())
	server := exec.Command(program, "server", "--quiet", "--address", port.Addr().String(), "--certs-dir", t.TempDir(), t.TempDir())
	server.Env = []string{"MINIO_ROOT_USER=" + accessKey, "MINIO_ROOT_PASSWORD=" + secretKey, "MINIO_BROWSER=off", "MINIO_UPDATE=off", "MINIO_CI_CD=on", "HOME=" + t.TempDir()}
	check(t, server.Start())
	t.Cleanup(func() {
		check(t, server.Process.Kill())
		_ = server.Wait() // it was killed
	})
	endpoint := "http://" + port.Addr().String()
	for start := time.Now(); put(t, endpoint, "logs", "") != nil; time.Sleep(100 * time.Millisecond) {
		if time.Since(start) > 2*time.Minute {
			t.Fatal("MinIO did not start")
		}
	}
	return endpoint
}

// put makes a bucket or an object.
func put(t *testing.T, endpoint, name, content string) (err error) {
	client := s3.New(s3.Options{BaseEndpoint: &endpoint, UsePathStyle: true, Region: "us-east-1", RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider(accessKey, secretKey, "")})
	bucket, key, isObject := strings.Cut(name, "/")
	if isObject {
		_, err = client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: &key, Body: strings.NewReader(content)})
	} else {
		_, err = client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &bucket})
	}
	return err
}

func TestMinIO(t *testing.T) {
	endpoint := startMinIO(t)
	useS3(t, endpoint)
	objects := lakeObjects(t)
	const many = 1005 // more than one page of a listing
	for n := range many {
		objects[fmt.Sprintf("many/%d.csv", n)] = fmt.Sprintf("id,t\na,%d\na,%[1]d\n", n)
	}
	for key, content := range objects {
		check(t, put(t, endpoint, "logs/"+key, content))
	}
	readsLakeObjects(t)
	if rows, _, err := read(t, "s3://logs/many", "t", eventlog.Options{}); err != nil || len(rows) != 2*many || rows[2*many-1] != "1004" {
		t.Errorf("a long listing gave %d rows, %v", len(rows), err)
	}
	if _, _, err := read(t, "s3://none/a.csv", "", eventlog.Options{}); !strings.Contains(fmt.Sprint(err), "NoSuchBucket") {
		t.Errorf("a wrong bucket gave %v", err)
	}

	t.Setenv("AWS_SECRET_ACCESS_KEY", "a-wrong-secret")
	_, _, err := read(t, "s3://logs/parts", "", eventlog.Options{})
	if says := fmt.Sprint(err); !strings.Contains(says, "SignatureDoesNotMatch") || strings.Contains(says, "a-wrong-secret") {
		t.Errorf("a wrong key gave %v", err)
	}

	dir := t.TempDir()
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	t.Setenv("AWS_PROFILE", "lake")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", save(t, dir, "credentials", "[lake]\naws_access_key_id = "+accessKey+"\naws_secret_access_key = "+secretKey+"\n"))
	isTopic(t, "s3a://logs/delta")
}
