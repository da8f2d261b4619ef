package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"
)

const maxRedirects = 10

// httpClient makes the requests of one run. It follows redirects itself, since
// http.Client lets headers through to another port and adds a Referer.
type httpClient struct {
	source    *httpSource
	ctx       context.Context
	transport *http.Transport
}

// newHTTPClient returns a client whose connections all end with ctx.
func newHTTPClient(ctx context.Context, source *httpSource) *httpClient {
	dial := func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: 30 * time.Second}).DialContext(ctx, network, address)
		if err == nil {
			context.AfterFunc(ctx, func() { _ = conn.Close() })
		}
		return conn, err
	}
	return &httpClient{source, ctx, &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: dial, ForceAttemptHTTP2: true, TLSHandshakeTimeout: 30 * time.Second}}
}

// httpTarget is a URL to ask for.
type httpTarget struct {
	url string
	// abroad means that the way here has left the spec's origin. A server there
	// could aim the next request, so none after it carries the spec's headers.
	abroad bool
}

// httpReply is the answer for one page. Reading it gives the body.
type httpReply struct {
	*http.Response
	page   httpPage
	name   string
	ctx    context.Context // ends at the page's timeout
	cancel context.CancelFunc
}

func (r *httpReply) close() {
	if r.cancel(); r.Response != nil {
		_ = r.Body.Close()
	}
}

func (r *httpReply) Read(p []byte) (int, error) {
	n, err := r.Body.Read(p)
	if err != nil && err != io.EOF { // a wrapped EOF is a stream that was cut
		err = cmp.Or(context.Cause(r.ctx), fmt.Errorf("the download was cut short: %w", err))
	}
	return n, err
}

// get fetches the page with that number. If known is set, the request is conditional, and the status may be 304.
func (c *httpClient) get(target httpTarget, number int, known *httpPage) (*httpReply, error) {
	r := &httpReply{page: httpPage{asked: target}, name: c.source.name}
	if number > 1 {
		r.name = fmt.Sprintf("%s (page %d)", r.name, number)
	}
	if limit := c.source.Timeout; limit > 0 {
		r.ctx, r.cancel = context.WithTimeoutCause(c.ctx, limit, fmt.Errorf("the request took longer than its timeout of %s", limit))
	} else {
		r.ctx, r.cancel = context.WithCancel(c.ctx)
	}
	if err := c.follow(r, known); err != nil {
		err = fmt.Errorf("%s: %w", r.name, cmp.Or(context.Cause(r.ctx), err))
		r.close()
		return nil, err
	}
	return r, nil
}

// follow fills in r from the response at the end of the redirects.
func (c *httpClient) follow(r *httpReply, known *httpPage) error {
	target := r.page.asked
	for range maxRedirects + 1 {
		var condition http.Header
		if known != nil && known.final == target { // validators mean nothing at another URL
			condition = known.condition()
		}
		response, err := c.request(r.ctx, target, condition)
		if err != nil {
			return err
		}
		location := response.Header.Get("Location")
		if location == "" || !slices.Contains([]int{301, 302, 303, 307, 308}, response.StatusCode) {
			r.Response, r.page.final = response, target
			return c.accept(r, condition != nil)
		}
		_ = response.Body.Close()
		if target, err = c.step(response, target, location); err != nil {
			return fmt.Errorf("bad redirect: %w", err)
		}
	}
	return fmt.Errorf("it redirects in a loop, or more than %d times", maxRedirects)
}

func (c *httpClient) request(ctx context.Context, target httpTarget, condition http.Header) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.url, nil)
	if err != nil {
		return nil, errors.New("this is not a valid URL")
	}
	request.Header.Set("User-Agent", "atoll")
	if !target.abroad {
		maps.Copy(request.Header, c.source.header)
		request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	}
	maps.Copy(request.Header, condition)
	response, err := c.transport.RoundTrip(request)
	if errors.Is(err, io.EOF) {
		err = errors.New("the server closed the connection without an answer")
	}
	return response, err
}

// step returns where a redirect or link leads from the response for a target.
func (c *httpClient) step(response *http.Response, from httpTarget, link string) (httpTarget, error) {
	u, err := resolveURL(response.Request.URL, link)
	if err != nil {
		return httpTarget{}, err
	}
	u.User = nil
	return httpTarget{u.String(), from.abroad || urlOrigin(u) != urlOrigin(c.source.start)}, nil
}

// accept checks the last response, and notes what it says about its page.
func (c *httpClient) accept(r *httpReply, conditional bool) (err error) {
	status := strings.TrimSpace(fmt.Sprintf("the server answered %d %s", r.StatusCode, http.StatusText(r.StatusCode)))
	switch packing := strings.ToLower(r.Header.Get("Content-Encoding")); {
	case r.StatusCode == http.StatusNotModified && conditional:
	case r.StatusCode/100 != 2 && r.page.final.abroad:
		return fmt.Errorf("%s at %s, where the request went without headers or credentials, since it had left the origin of url", status, urlOrigin(r.Request.URL))
	case r.StatusCode/100 != 2:
		return errors.New(status)
	case r.StatusCode == http.StatusPartialContent:
		return errors.New(status + ", which is not the whole table")
	case slices.Contains([]string{"br", "deflate", "zstd"}, packing):
		return fmt.Errorf("the body is packed with %s, and only gzip is read; leave Accept-Encoding out of headers", packing)
	}
	r.page.noteVersion(r.Header)
	if link, found := nextLink(r.Header.Values("Link")); found {
		if r.page.next, err = c.step(r.Response, r.page.final, link); err != nil {
			return fmt.Errorf("bad next link: %w", err)
		}
	}
	return nil
}
