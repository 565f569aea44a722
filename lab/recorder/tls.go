package recorder

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"
)

// tls reads the ssl.* keys that follow prefix.
func (s settings) tls(prefix string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	trusted, err := s.pem(prefix, "truststore", []string{"ca.pem", "truststore.certificates"}, "ca.location")
	if err != nil {
		return nil, err
	}
	if len(trusted) > 0 {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(trusted) {
			return nil, fmt.Errorf("%sssl.ca.location or the truststore holds no certificate", prefix)
		}
	}
	own, err := s.pem(prefix, "keystore", []string{"certificate.pem", "key.pem", "keystore.certificate.chain", "keystore.key"}, "certificate.location", "key.location")
	if err != nil {
		return nil, err
	}
	if bytes.Contains(own, []byte("ENCRYPTED")) {
		return nil, errors.New("an encrypted key in PEM is not supported: decrypt it with openssl pkey, or use a PKCS #12 keystore")
	}
	if len(own) > 0 {
		pair, err := tls.X509KeyPair(own, own)
		if err != nil {
			return nil, fmt.Errorf("the client's certificate and key cannot be used: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	algorithm, stated := s.lookup(prefix + "ssl.endpoint.identification.algorithm")
	if strings.EqualFold(s.get(prefix+"enable.ssl.certificate.verification"), "false") {
		config.InsecureSkipVerify = true
	} else if stated && (algorithm == "" || strings.EqualFold(algorithm, "none")) {
		config.InsecureSkipVerify, config.VerifyConnection = true, verifyAnyName(config.RootCAs)
	}
	return config, nil
}

// verifyAnyName checks who signed a certificate, but not whose it is.
func verifyAnyName(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, c := range state.PeerCertificates[1:] { // a client always gets at least one
			options.Intermediates.AddCert(c)
		}
		_, err := state.PeerCertificates[0].Verify(options)
		return err
	}
}

var pemBoundary = regexp.MustCompile(`\s*(-----(?:BEGIN|END) [A-Z0-9 ]+-----)\s*`)

// pem gathers certificates and keys from the values of some ssl.* keys, from the
// files that others name, and from Java's truststore or keystore.
func (s settings) pem(prefix, store string, values []string, files ...string) (all []byte, err error) {
	get := func(key string) string { return s.get(prefix + "ssl." + key) }
	for _, key := range values {
		all = append(all, pemBoundary.ReplaceAllString(get(key), "\n$1\n")...) // a property has lost its line ends
	}
	for _, key := range append(files, store+".location") {
		path := get(key)
		if path == "" || path == "probe" { // kcat's word for the system's certificates
			continue
		}
		content, err := readSmall(path)
		if entries, dirErr := os.ReadDir(path); dirErr == nil && key == "ca.location" {
			for _, entry := range entries {
				file, _ := readSmall(filepath.Join(path, entry.Name())) // a folder of certificates holds other things too
				all = append(append(all, '\n'), file...)
			}
			all = append(all, '\n') // so that an empty folder is not taken for the system's trust
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("%sssl.%s: %w", prefix, key, err)
		}
		if !bytes.Contains(content, []byte("-----BEGIN")) {
			password := get(store + ".password")
			if content, err = storeAsPEM(content, password, cmp.Or(get("key.password"), password), store == "keystore"); err != nil {
				return nil, fmt.Errorf("cannot read %s as PEM, PKCS #12 or JKS (%w): check it, and %sssl.%s.password", path, err, prefix, store)
			}
		}
		all = append(append(all, '\n'), content...)
	}
	return all, nil
}

// storeAsPEM returns a store's key with its certificates, or else those that it trusts.
func storeAsPEM(content []byte, password, keyPassword string, wantKey bool) ([]byte, error) {
	read := readPKCS12
	if bytes.HasPrefix(content, []byte("\xfe\xed\xfe\xed")) {
		read = readJKS
	}
	key, certificates, err := read(content, password, keyPassword, wantKey)
	var all []byte
	if key != nil {
		all = pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
	}
	for _, c := range certificates {
		all = append(all, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c})...)
	}
	if err == nil && len(all) == 0 {
		err = errors.New("it is empty")
	}
	return all, err
}

func readPKCS12(content []byte, password, _ string, wantKey bool) (key []byte, certificates [][]byte, err error) {
	var chain []*x509.Certificate
	if wantKey {
		private, own, signers, err := pkcs12.DecodeChain(content, password)
		if err != nil {
			return nil, nil, err
		}
		if key, err = x509.MarshalPKCS8PrivateKey(private); err != nil {
			return nil, nil, err
		}
		chain = append([]*x509.Certificate{own}, signers...)
	} else {
		chain, err = pkcs12.DecodeTrustStore(content, password)
	}
	for _, c := range chain {
		certificates = append(certificates, c.Raw)
	}
	return key, certificates, err
}

func readJKS(content []byte, password, keyPassword string, wantKey bool) (key []byte, certificates [][]byte, err error) {
	store := keystore.New(keystore.WithOrderedAliases())
	if err := store.Load(bytes.NewReader(content), []byte(password)); err != nil {
		return nil, nil, err
	}
	for _, alias := range store.Aliases() {
		if wantKey && store.IsPrivateKeyEntry(alias) {
			entry, err := store.GetPrivateKeyEntry(alias, []byte(keyPassword))
			for _, c := range entry.CertificateChain {
				certificates = append(certificates, c.Content)
			}
			return entry.PrivateKey, certificates, err
		}
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil && !wantKey {
			certificates = append(certificates, entry.Certificate.Content)
		}
	}
	return nil, certificates, nil
}
