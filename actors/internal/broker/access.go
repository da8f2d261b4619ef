// Package broker holds what the Kafka, NATS and MQTT actors share: credentials, topic
// names, reconnection, batching and dead letters. Each of them adds only its protocol.
package broker

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/atoll/atoll/actors"
)

// Access are the settings with which every broker is reached.
type Access struct {
	Username string        `json:"username" doc:"The user to log in as."`
	Password string        `json:"password" secret:"true" doc:"The user's password."`
	TLS      *TLS          `json:"tls" doc:"Connect with TLS. {} trusts the system's certificate authorities."`
	Timeout  time.Duration `json:"timeout" default:"10s" doc:"How long the broker gets to accept a connection or confirm a write before it counts as unavailable."`
}

// TLS are the settings of an encrypted connection.
type TLS struct {
	CA         string `json:"ca" doc:"A PEM file of the certificate authorities to trust in place of the system's."`
	Cert       string `json:"cert" doc:"A PEM file with the client's certificate."`
	Key        string `json:"key" doc:"A PEM file with the private key of cert."`
	ServerName string `json:"serverName" doc:"The name that the broker's certificate must have, if it is not the host's."`
}

// Check reports the problems of the settings, and resolves their paths.
func (a *Access) Check(env *actors.Env) {
	if a.Timeout == 0 {
		env.Problem("timeout", "must be more than 0")
	}
	if a.TLS == nil {
		return
	}
	if (a.TLS.Cert == "") != (a.TLS.Key == "") {
		env.Problem("tls", `"cert" and "key" must be given together`)
	}
	for _, path := range []*string{&a.TLS.CA, &a.TLS.Cert, &a.TLS.Key} {
		if *path != "" {
			*path = env.Path(*path)
		}
	}
}

// ParseURL reads an address of the param "url", or reports a problem and returns nil.
// The scheme secure turns TLS on. Credentials in the address stay there, and become secrets.
func (a *Access) ParseURL(env *actors.Env, address, plain, secure string, others ...string) *url.URL {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Hostname() == "" || !slices.Contains(append(others, plain, secure), u.Scheme) {
		if address != "" { // the address is not quoted, since it may hold a password
			env.Problem("url", "an address looks like %s://host:port, or %s://host:port for TLS", plain, secure)
		}
		return nil
	}
	if password, given := u.User.Password(); given {
		env.Secret(password)
	}
	if u.User != nil && a.Username+a.Password != "" {
		env.Problem("url", `give credentials here or as "username" and "password", not both`)
	}
	if u.Scheme == secure && a.TLS == nil {
		a.TLS = new(TLS)
	}
	return u
}

// TLSConfig is nil without TLS. It reads the files anew, so that the next connection uses a renewed certificate.
func (a *Access) TLSConfig() (config *tls.Config, err error) {
	if a.TLS == nil {
		return config, nil
	}
	config = &tls.Config{ServerName: a.TLS.ServerName, MinVersion: tls.VersionTLS12}
	if a.TLS.CA != "" {
		pem, err := os.ReadFile(a.TLS.CA)
		if err != nil {
			return nil, fmt.Errorf("tls.ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("tls.ca: %s holds no PEM certificate", a.TLS.CA)
		}
	}
	if a.TLS.Cert != "" {
		pair, err := tls.LoadX509KeyPair(a.TLS.Cert, a.TLS.Key)
		if err != nil {
			return nil, fmt.Errorf("tls.cert and tls.key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// Open makes a TCP connection, with TLS if that is set.
func (a *Access) Open(ctx context.Context, address string) (net.Conn, error) {
	config, err := a.TLSConfig()
	switch {
	case err != nil:
		return nil, err
	case config == nil:
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	return (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address)
}
