package recorder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/latelab/latelab/internal/avrorow"
)

// A registry fetches schemas from a Confluent Schema Registry, each once.
type registry struct {
	address  *url.URL // nil if there is none
	userInfo string
	client   *http.Client
	schemas  map[uint32]registered
	unknown  int // ids that it has been asked for and lacks
}

// registered is a schema, or why the values that name it cannot be decoded.
type registered struct {
	avro  *avrorow.Schema
	proto protoreflect.FileDescriptor
	why   error
}

func newRegistry(s settings) (r *registry, err error) {
	r = &registry{schemas: map[uint32]registered{}}
	if r.address, r.userInfo, err = s.registryLogin(); err != nil || r.address == nil {
		return r, err
	}
	config, err := s.tls(registryPrefix)
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true}
	r.client = &http.Client{Transport: transport, Timeout: 20 * time.Second}
	return r, err
}

// A registryEntry is what the registry says of one schema.
type registryEntry struct {
	Schema, SchemaType string
	References         []reference
}

type reference struct {
	Name, Subject string
	Version       int
}

var errNotRegistered = errors.New("the Schema Registry does not have its schema")

// find returns an error only if the registry cannot be asked.
func (r *registry) find(ctx context.Context, id uint32) (registered, error) {
	const mostUnknown = 100 // past that, the values only happen to start with a zero
	switch found, known := r.schemas[id]; {
	case known:
		return found, nil
	case r.address == nil:
		return registered{why: errors.New("it starts with the id of a schema; to have it decoded, give --schema-registry")}, nil
	case r.unknown >= mostUnknown:
		return registered{why: errNotRegistered}, nil
	}
	var found registered
	var references []referred
	entry, err := r.get(ctx, "schemas", "ids", strconv.FormatUint(uint64(id), 10))
	if err == nil {
		references, err = r.resolve(ctx, entry, nil, map[reference]bool{})
	}
	switch {
	case errors.Is(err, errNotRegistered):
		found.why = err
		r.unknown++
	case err != nil:
		return found, fmt.Errorf("cannot get schema %d from the Schema Registry at %s: %w", id, r.address, err)
	default:
		if found, err = entry.parse(references); err != nil {
			found = registered{why: fmt.Errorf("its schema cannot be used: %w", err)}
		}
	}
	r.schemas[id] = found
	return found, nil
}

// referred is the text of a schema, under the name by which another imports it.
type referred struct{ name, schema string }

func (e registryEntry) parse(references []referred) (found registered, err error) {
	const own = "schema"
	var texts []string
	named := map[string]string{own: e.Schema}
	for _, r := range references {
		texts, named[r.name] = append(texts, r.schema), r.schema
	}
	switch e.SchemaType {
	case "", "AVRO":
		found.avro, err = avrorow.Parse(e.Schema, texts...)
	case "PROTOBUF":
		found.proto, err = parseProto(own, &protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(named)})
	default:
		err = fmt.Errorf("it is %.20s, and the value is no whole JSON object", e.SchemaType)
	}
	return found, err
}

// resolve appends the schemas that an entry refers to, each after its own references.
func (r *registry) resolve(ctx context.Context, entry registryEntry, texts []referred, seen map[reference]bool) ([]referred, error) {
	const most = 1000
	for _, ref := range entry.References {
		if seen[ref] {
			continue
		}
		if seen[ref] = true; len(seen) > most {
			return nil, fmt.Errorf("it refers to more than %d others, which is the limit", most)
		}
		other, err := r.get(ctx, "subjects", url.PathEscape(ref.Subject), "versions", strconv.Itoa(ref.Version))
		if err == nil {
			texts, err = r.resolve(ctx, other, texts, seen)
		}
		if err != nil {
			return nil, err
		}
		texts = append(texts, referred{ref.Name, other.Schema})
	}
	return texts, nil
}

// get asks again, for about three seconds, while the registry is away or busy.
func (r *registry) get(ctx context.Context, path ...string) (registryEntry, error) {
	for pause := 200 * time.Millisecond; ; pause *= 2 {
		entry, mayPass, err := r.try(ctx, r.address.JoinPath(path...))
		if !mayPass || pause > 2*time.Second {
			return entry, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return entry, ctx.Err()
		}
	}
}

func (r *registry) try(ctx context.Context, address *url.URL) (entry registryEntry, mayPass bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return entry, false, err
	}
	if user, password, ok := strings.Cut(r.userInfo, ":"); ok {
		request.SetBasicAuth(user, password)
	}
	answer, err := r.client.Do(request)
	if err != nil {
		return entry, true, errors.Unwrap(err)
	}
	defer func() { _ = answer.Body.Close() }() // it was only read
	switch status := answer.StatusCode; {
	case status == http.StatusNotFound:
		return entry, false, errNotRegistered
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return entry, false, fmt.Errorf("it answered %d %s; set basic.auth.user.info to USER:PASSWORD", status, http.StatusText(status))
	case status != http.StatusOK:
		return entry, status >= 500 || status == http.StatusTooManyRequests, fmt.Errorf("it answered %d %s", status, http.StatusText(status))
	}
	if json.NewDecoder(io.LimitReader(answer.Body, 16<<20)).Decode(&entry) != nil || entry.Schema == "" {
		return entry, false, errors.New("its answer is not a schema")
	}
	return entry, false, nil
}
