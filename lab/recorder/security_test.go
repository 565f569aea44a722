package recorder_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/latelab/latelab/lab/recorder"
)

// An identity is a certificate that signs itself, saved in each way under dir.
type identity struct {
	tls.Certificate
	dir string
}

const storePassword = "hunter2-store"

func newIdentity(t *testing.T, address net.IP) identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{address}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(t, err)
	leaf, err := x509.ParseCertificate(der)
	check(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	trust, err := pkcs12.Modern2023.EncodeTrustStore([]*x509.Certificate{leaf}, storePassword)
	check(t, err)
	own, err := pkcs12.Modern2023.Encode(key, leaf, nil, storePassword)
	check(t, err)
	var jks bytes.Buffer
	store, stored := keystore.New(), keystore.Certificate{Type: "X.509", Content: der}
	check(t, store.SetTrustedCertificateEntry("ca", keystore.TrustedCertificateEntry{Certificate: stored}))
	check(t, store.SetPrivateKeyEntry("me", keystore.PrivateKeyEntry{PrivateKey: keyDER, CertificateChain: []keystore.Certificate{stored}}, []byte(storePassword)))
	check(t, store.Store(&jks, []byte(storePassword)))
	id := identity{tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}, filepath.ToSlash(t.TempDir())}
	for name, content := range map[string][]byte{
		"cert.pem": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), "trust.p12": trust, "own.p12": own,
		"key.pem": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), "both.jks": jks.Bytes(),
	} {
		check(t, os.WriteFile(filepath.Join(id.dir, name), content, 0o600))
	}
	return id
}

// tryConfig checks that properties let it in, or else that the error has says and no secret.
func tryConfig(t *testing.T, c cluster, properties, says string) {
	t.Helper()
	r := run(t.Context(), t, recorder.Options{Topic: c.topic, Config: config(t, properties)})
	if said := fmt.Sprint(r.err); r.Written != (says == "") || !strings.Contains(said, says) || strings.Contains(said, "hunter") {
		t.Errorf("with\n%s\nwant %q, got %v", properties, says, r.err)
	}
}

func TestSASL(t *testing.T) {
	const password = `hunter2 "\=`
	c := start(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "me", password),
		kfake.Superuser("SCRAM-SHA-256", "me", password), kfake.Superuser("SCRAM-SHA-512", "me", password))
	const kcat = "security.protocol=sasl_plaintext\nsasl.username=me\n"
	const java = "\ufeff# a comment\r\nsecurity.protocol : SASL_PLAINTEXT\r\nsasl.mechanism SCRAM-SHA-512\r\n" +
		"sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\\r\n  username='m\\u0065' \\\r\n" +
		`  password="hunter2 \\"\\\\=";`
	tryConfig(t, c, kcat+"sasl.mechanisms=PLAIN\nsasl.password="+password, "")
	tryConfig(t, c, kcat+"sasl.mechanisms=SCRAM-SHA-256\nsasl.password="+password, "")
	tryConfig(t, c, java, "")
	tryConfig(t, c, kcat+"sasl.mechanisms=PLAIN\nsasl.password=hunter3", "password")
	tryConfig(t, c, kcat+"sasl.mechanisms=hunter2", "sasl.mechanism must be")
	tryConfig(t, c, kcat+`ssl.key.password=hunter2\u12`, "Line 3: invalid unicode literal")
	tryConfig(t, c, "sasl.password=hunter2", "no security.protocol")
	t.Setenv("KAFKA_SASL_PASSWORD", password)
	t.Setenv("KAFKA_SASL_MECHANISM", "PLAIN")
	tryConfig(t, c, kcat+"sasl.password=hunter3", "")
}

func TestNoErrorRepeatsAPassword(t *testing.T) {
	c, registry := start(t), startRegistry(t)
	c.produce(&kgo.Record{Value: []byte("\x00\x00\x00\x00\x01\x00")})
	for _, o := range []recorder.Options{
		{Topic: c.topic + "?password=hunter3"},
		{Topic: c.topic, SchemaRegistry: registry + "?token=hunter3"},
		{Topic: c.topic, SchemaRegistry: strings.Replace(registry, "//", "//hunter3@", 1)},
		{Topic: c.topic, SchemaRegistry: strings.Replace(registry, "//", "//me:hunter3/x@", 1)},
		{Topic: c.topic, Config: "sasl.password=hunter3"},
	} {
		if r := run(t.Context(), t, o); r.err == nil || strings.Contains(r.err.Error(), "hunter") {
			t.Errorf("got %v", r.err)
		}
	}
}

func TestTLS(t *testing.T) {
	broker, client := newIdentity(t, net.IPv4(127, 0, 0, 1)), newIdentity(t, net.IPv4(127, 0, 0, 2))
	clients := x509.NewCertPool()
	clients.AddCert(client.Leaf)
	c := start(t, kfake.TLS(&tls.Config{Certificates: []tls.Certificate{broker.Certificate}, ClientCAs: clients, ClientAuth: tls.RequireAndVerifyClientCert}))
	inline, err := os.ReadFile(broker.dir + "/cert.pem")
	check(t, err)
	fill := strings.NewReplacer("$B", broker.dir, "$C", client.dir, "$P", storePassword, "$I", strings.ReplaceAll(strings.TrimSpace(string(inline)), "\n", " \\\n"), ";", "\nssl.")
	try := func(c cluster, keys, says string) {
		t.Helper()
		tryConfig(t, c, "security.protocol=SSL"+fill.Replace(";"+keys), says)
	}
	const own = ";certificate.location=$C/cert.pem;key.location=$C/key.pem"
	try(c, "ca.location=$B/cert.pem"+own, "")
	try(c, "ca.location=$B"+own, "")
	try(c, "ca.location="+filepath.ToSlash(t.TempDir())+own, "holds no certificate")
	try(c, "truststore.certificates=$I"+own, "")
	try(c, "truststore.location=$B/trust.p12;truststore.password=$P;keystore.location=$C/own.p12;keystore.password=$P", "")
	try(c, "truststore.location=$B/both.jks;truststore.password=$P;keystore.location=$C/both.jks;keystore.password=$P", "")
	try(c, "truststore.location=$B/trust.p12;truststore.password=hunter3", "check it, and ssl.truststore.password")
	try(c, "ca.location=$C/cert.pem"+own, "name the authority's certificate")

	misnamed := start(t, kfake.TLS(&tls.Config{Certificates: []tls.Certificate{client.Certificate}}))
	try(misnamed, "ca.location=$C/cert.pem", "certificate is valid for")
	try(misnamed, "ca.location=$C/cert.pem;endpoint.identification.algorithm=", "")
	try(misnamed, "ca.location=$B/cert.pem;endpoint.identification.algorithm=none", "unknown authority")
}
