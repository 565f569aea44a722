package recorder

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/magiconair/properties"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/latelab/latelab/internal/small"
	"github.com/latelab/latelab/internal/text"
)

// settings are the properties of kcat or of a Java client. No error quotes a
// value of theirs other than a path, as any may be a secret in the wrong place.
type settings struct {
	file     map[string]string
	registry string // from the flag
}

func loadSettings(path, registry string) (settings, error) {
	s := settings{registry: registry}
	if path = cmp.Or(path, os.Getenv("KCAT_CONFIG")); path == "" {
		return s, nil
	}
	content, err := readSmall(path)
	if err != nil {
		return s, err
	}
	if content, err = small.Text(content); err == nil {
		s.file, err = parseProperties(string(content))
	}
	if err != nil {
		return s, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// readSmall reads a file of settings, keys or certificates.
func readSmall(path string) ([]byte, error) {
	const limit = 4 << 20
	content, err := small.ReadFile(path, limit)
	if errors.Is(err, small.ErrTooLarge) {
		return nil, fmt.Errorf("cannot read %s: it is larger than %d MiB, which is the limit", path, limit>>20)
	} else if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
	}
	return content, nil
}

// openSmall reads the file at once, since the parser of .proto files closes none.
func openSmall(path string) (io.ReadCloser, error) {
	content, err := os.ReadFile(path)
	return io.NopCloser(bytes.NewReader(content)), err
}

// lookup returns the first of some keys that is set, and whether any is. For
// sasl.username, the variable KAFKA_SASL_USERNAME overrules the file.
func (s settings) lookup(keys ...string) (value string, set bool) {
	for _, key := range keys {
		variable := strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
		value = os.Getenv("KAFKA_" + variable)
		if strings.HasPrefix(key, registryPrefix) {
			value = cmp.Or(value, os.Getenv(variable))
		}
		if value != "" {
			return value, true
		}
	}
	for _, key := range keys {
		if value, set = s.file[key]; set {
			break
		}
	}
	return strings.TrimSpace(value), set
}

func (s settings) get(keys ...string) string {
	value, _ := s.lookup(keys...)
	return value
}

// kcatLine matches the keys that only kcat has, to which a backslash is no escape.
var kcatLine = regexp.MustCompile(`(?m)^\s*(sasl\.(username|password)|ssl\.(ca|certificate|key)\.location)\s*=.*`)

func parseProperties(content string) (map[string]string, error) {
	content = strings.ReplaceAll(content, "\r\n", "\n")
	content = kcatLine.ReplaceAllStringFunc(content, func(line string) string { return strings.ReplaceAll(line, `\`, `\\`) })
	file, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes([]byte(content + "\n"))
	if err != nil {
		return nil, err
	}
	return file.Map(), nil
}

// jaasEscape undoes the escapes of a quoted option.
var jaasEscape = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`)

var jaasOption = regexp.MustCompile(`(\w+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))`)

// login returns the user and the password, from kcat's keys or from Java's one.
func (s settings) login() (user, password string) {
	options := map[string]string{}
	for _, match := range jaasOption.FindAllStringSubmatch(s.get("sasl.jaas.config"), -1) {
		options[match[1]] = jaasEscape.Replace(match[2]+match[3]) + match[4]
	}
	return cmp.Or(s.get("sasl.username"), options["username"]), cmp.Or(s.get("sasl.password"), options["password"])
}

// readsCommitted reads isolation.level. Its default is that of Java's consumer, and so of the jobs.
func (s settings) readsCommitted() (bool, error) {
	level := strings.ToLower(s.get("isolation.level"))
	if level != "" && level != "read_committed" && level != "read_uncommitted" {
		return false, errors.New("isolation.level must be read_uncommitted or read_committed")
	}
	return level == "read_committed", nil
}

// security returns the client's options for TLS and SASL.
func (s settings) security() ([]kgo.Opt, error) {
	protocol := strings.ToUpper(cmp.Or(s.get("security.protocol"), "PLAINTEXT"))
	if !slices.Contains([]string{"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"}, protocol) {
		return nil, errors.New("security.protocol must be PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL")
	}
	var options []kgo.Opt
	if strings.HasSuffix(protocol, "SSL") {
		config, err := s.tls("")
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(config))
	}
	user, password := s.login()
	if !strings.HasPrefix(protocol, "SASL") {
		if password != "" && s.get("security.protocol") == "" {
			return nil, errors.New("there is a SASL password but no security.protocol: set that to SASL_SSL, or to SASL_PLAINTEXT")
		}
		return options, nil
	}
	var mechanism sasl.Mechanism
	switch strings.ToUpper(s.get("sasl.mechanism", "sasl.mechanisms")) {
	case "PLAIN":
		mechanism = plain.Auth{User: user, Pass: password}.AsMechanism()
	case "SCRAM-SHA-256":
		mechanism = scram.Auth{User: user, Pass: password}.AsSha256Mechanism()
	case "SCRAM-SHA-512":
		mechanism = scram.Auth{User: user, Pass: password}.AsSha512Mechanism()
	default:
		return nil, errors.New("sasl.mechanism must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512; GSSAPI, OAUTHBEARER and AWS_MSK_IAM are not supported")
	}
	if user == "" || password == "" {
		return nil, errors.New("SASL needs a user and a password: set sasl.username and sasl.password, or sasl.jaas.config")
	}
	return append(options, kgo.SASL(mechanism)), nil
}

const registryPrefix = "schema.registry."

// registryLogin returns the registry's address, if there is one, and apart from
// it the user and the password, with a colon between them.
func (s settings) registryLogin() (address *url.URL, userInfo string, err error) {
	userInfo = s.get(registryPrefix+"basic.auth.user.info", "basic.auth.user.info")
	first, _, _ := strings.Cut(cmp.Or(s.registry, s.get(registryPrefix+"url")), ",http")
	if first == "" {
		return nil, userInfo, nil
	}
	address, err = url.Parse(first)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" || strings.Contains(address.Path+address.RawQuery+address.Fragment, "@") {
		return nil, userInfo, errors.New("the Schema Registry's address must look like https://HOST:PORT; a password in it must be URL-encoded")
	}
	if password, ok := address.User.Password(); ok {
		userInfo = address.User.Username() + ":" + password
	}
	address.User = nil
	return address, userInfo, nil
}

// conceal takes the secrets out of an error, as a server may repeat what it was sent.
func (s settings) conceal(err error) error {
	if err == nil {
		return nil
	}
	_, password := s.login()
	_, userInfo, _ := s.registryLogin()
	_, registryPassword, _ := strings.Cut(userInfo, ":")
	message := text.WithoutSecrets(err.Error())
	for _, secret := range []string{password, registryPassword, base64.StdEncoding.EncodeToString([]byte(userInfo))} {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "…")
		}
	}
	if message == err.Error() {
		return err
	}
	return errors.New(message)
}
