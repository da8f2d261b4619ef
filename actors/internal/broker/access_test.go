package broker_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/atoll/atoll/internal/testbroker"
	"github.com/atoll/atoll/internal/testkit"
)

func secure(t *testing.T) config {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	write := func(kind string, der []byte) string {
		return testkit.Write(t, t.TempDir(), "test.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	s := &testbroker.Secure{Cert: write("CERTIFICATE", cert), Key: write("PRIVATE KEY", private), Username: "ann", Password: "right-horse"}
	pair, err := tls.LoadX509KeyPair(s.Cert, s.Key)
	must(t, err)
	pool := x509.NewCertPool()
	pool.AddCert(pair.Leaf)
	s.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: pool, ClientCAs: pool, ClientAuth: tls.RequireAndVerifyClientCert, ServerName: "127.0.0.1"}
	return config{Secure: s}
}

// logins are the ways to give r a password.
func (r *rig) logins(password string) []params {
	ways := []params{{"password": password}}
	if r.kind == "kafka" {
		return append(ways, params{"password": password, "sasl": "SCRAM-SHA-256"}, params{"password": password, "sasl": "scram-sha-512"})
	}
	scheme := map[string]string{"nats": "tls", "mqtt": "mqtts"}[r.kind]
	return append(ways, params{"username": nil, "password": nil, "url": fmt.Sprintf("%s://ann:%s@%s", scheme, password, r.address)})
}

func TestTLSAndCredentialsWork(t *testing.T) {
	forEachBroker(t, secure(t), func(t *testing.T, r *rig) {
		for _, login := range r.logins("right-horse") {
			must(t, start(t, with(r.Producer("in"), login)).ask(`{"k":"a"}`))
			c, out := collect(t, with(r.consumer(0), login), enrich)
			out.awaitSaid(`{"k":"a","v":1}`)
			c.stop()
		}
	})
}

func TestARefusedLoginIsSaidWithoutThePassword(t *testing.T) {
	forEachBroker(t, secure(t), func(t *testing.T, r *rig) {
		for _, login := range r.logins("wrong-battery") {
			c := start(t, with(r.consumer(0), login))
			c.awaitSaid("not connected")
			err := start(t, with(r.Producer("in"), login)).ask(`{}`)
			said := fmt.Sprint(err, c.String(), string(c.Actors()[0].Spec()))
			if err == nil || strings.Contains(said, "wrong-battery") || !strings.Contains(strings.ToLower(err.Error()), "auth") {
				t.Errorf("got %s", said)
			}
			c.stop()
		}
	})
}

func TestAnUntrustedBrokerIsRefused(t *testing.T) {
	c := secure(t)
	forEachBroker(t, c, func(t *testing.T, r *rig) {
		for _, settings := range []params{{}, {"ca": c.Secure.Cert, "serverName": "another"}} {
			wantError(t, start(t, with(r.Producer("in"), params{"tls": settings})).ask(`{}`), "certificate")
		}
	})
}

func TestTLSIsNeverDroppedForABrokerWithoutIt(t *testing.T) {
	forEachBroker(t, config{}, func(t *testing.T, r *rig) {
		wantError(t, start(t, with(r.Producer("in"), params{"tls": params{}, "timeout": "2s"})).ask(`{}`), "cannot reach")
	})
}

func TestAConsumerWaitsForAFileThatItCannotRead(t *testing.T) {
	s := secure(t)
	forEachBroker(t, s, func(t *testing.T, r *rig) {
		ca := filepath.Join(t.TempDir(), "late.pem")
		c, out := collect(t, with(r.consumer(0), params{"tls": params{"ca": ca, "cert": s.Secure.Cert, "key": s.Secure.Key}}))
		c.awaitSaid("late.pem")
		c.awaitConnected(false)
		must(t, os.Link(s.Secure.Cert, ca))
		c.awaitConnected(true)
		must(t, start(t, r.Producer("in")).ask("42"))
		out.awaitSaid("42")
	})
}
