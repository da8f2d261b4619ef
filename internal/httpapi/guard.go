package httpapi

import (
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// guard refuses a request that may not be served. With a token, private routes need that.
// Without one, the danger is a page from elsewhere in a browser on this machine.
func (s *Server) guard(r *http.Request, private bool) error {
	switch {
	case s.config.Token != "":
		if private && !s.hasToken(r) {
			return refuse(http.StatusUnauthorized, "send the server's token, as in Authorization: Bearer TOKEN")
		}
	case !isLocal(r.Host):
		return refuse(http.StatusForbidden, "the host name %q is not this machine's; use localhost, or set ATOLL_TOKEN to serve other names", r.Host)
	case isCrossOrigin(r) && (private || header(r, "Sec-Fetch-Mode") != "navigate"): // a link to the page is fine
		return refuse(http.StatusForbidden, "a page from another origin may not call this server")
	}
	return nil
}

func (s *Server) hasToken(r *http.Request) bool {
	scheme, token, _ := strings.Cut(header(r, "Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(strings.TrimSpace(token)), []byte(s.config.Token)) == 1
}

// isLocal reports whether a Host names this machine whatever DNS says.
func isLocal(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	if strings.EqualFold(name, "localhost") {
		return true
	}
	address, err := netip.ParseAddr(name)
	return err == nil && address.IsLoopback()
}

// isCrossOrigin is stricter than http.CrossOriginProtection, which lets any GET through: here a GET can load a map.
func isCrossOrigin(r *http.Request) bool {
	if site := header(r, "Sec-Fetch-Site"); site != "" && site != "same-origin" && site != "none" {
		return true
	}
	origin := header(r, "Origin")
	_, host, _ := strings.Cut(origin, "://")
	return origin != "" && !strings.EqualFold(host, r.Host)
}

// header is Header.Get for a name that is already canonical, which is most of that method's cost.
func header(r *http.Request, name string) string {
	if values := r.Header[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}
