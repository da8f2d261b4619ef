package actors

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/internal/rows"
)

var httpType = Type{
	Name:     "http",
	Doc:      "Emits each row of the CSV or JSON at a URL and of its further pages, then ends.",
	IO:       true,
	Settings: func() Settings { return new(httpSettings) },
}

type httpSettings struct {
	URL      Value             `json:"url" required:"true" kind:"text" doc:"The http or https address to GET. A reference that opens it is taken as it is; any other is escaped."`
	Headers  map[string]string `json:"headers" secret:"true" doc:"Request headers, as {name: value}. They go only to the scheme, host and port of url."`
	Query    Value             `json:"query" kind:"object" doc:"Parameters to add to url, as {name: value}. A list repeats the name, and null leaves it out."`
	Timeout  time.Duration     `json:"timeout" doc:"The limit on each page, from its request to its last byte. Unset or 0, only the map's timeout applies."`
	MaxPages int               `json:"maxPages" default:"10000" min:"1" doc:"A table with more pages than this fails."`
	rows.Options
}

type httpSource struct {
	*httpSettings
	start  *url.URL    // without credentials
	header http.Header // with them
	name   string      // for errors and batches; holds no secret

	// read is the pages of the run that started last. It is empty unless that run ended well.
	read atomic.Pointer[[]httpPage]
}

func (s *httpSettings) Build(env *Env) Actor {
	checkReading(env, s.Options)
	h := &httpSource{httpSettings: s, start: s.buildURL(env), header: s.buildHeader(env), name: urlName(s.URL.Text())}
	if h.start != nil && h.start.User != nil {
		if password, _ := h.start.User.Password(); h.header.Get("Authorization") == "" {
			(&http.Request{Header: h.header}).SetBasicAuth(h.start.User.Username(), password)
		}
		h.start.User = nil
	}
	return Actor{Source: h.run}
}

var (
	headerName  = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")
	headerValue = regexp.MustCompile(`^[^\x00-\x08\x0a-\x1f\x7f]*$`)
)

func (s *httpSettings) buildHeader(env *Env) http.Header {
	header := http.Header{}
	for name, value := range s.Headers {
		switch value = strings.TrimSpace(value); {
		case !headerName.MatchString(name):
			env.Problem("headers", "a header's name is one word, with no space or colon")
		case !headerValue.MatchString(value):
			env.Problem("headers", "the value of %s holds a line break or another control character", name)
		case header.Values(name) != nil:
			env.Problem("headers", "%s is given twice", http.CanonicalHeaderKey(name))
		}
		header.Set(name, value)
	}
	return header
}

func (h *httpSource) run(ctx context.Context, in Inlet) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	client := newHTTPClient(ctx, h)
	mine := new([]httpPage)
	var known []httpPage
	if last := h.read.Swap(mine); last != nil && in.Reading().Current {
		known = *last
	}
	pages := known
	reply, err := client.firstPage(known)
	if err == nil {
		pages, err = h.sendPages(client, reply, in)
	}
	if err == nil || errors.Is(err, ErrUnchanged) {
		h.read.CompareAndSwap(mine, &pages) // a run that timed out must not speak for the one after it
	}
	return err
}

// sendPages sends the rows of reply, which is the first page, and of the pages after it.
func (h *httpSource) sendPages(client *httpClient, reply *httpReply, in Inlet) ([]httpPage, error) {
	var pages []httpPage
	seen := map[string]bool{}
	for {
		err := h.sendRows(reply, in)
		if reply.close(); err != nil {
			return nil, err
		}
		pages, seen[reply.page.asked.url], seen[reply.page.final.url] = append(pages, reply.page), true, true
		switch next := reply.page.next; {
		case next.url == "":
			return pages, nil
		case seen[next.url]:
			return nil, fmt.Errorf("%s: the next link leads back to a page that was read already", reply.name)
		case len(pages) >= h.MaxPages:
			return nil, fmt.Errorf("%s: there are more pages than maxPages (%d)", h.name, h.MaxPages)
		}
		if reply, err = client.get(reply.page.next, len(pages)+1, nil); err != nil {
			return nil, err
		}
	}
}

var (
	htmlPage = regexp.MustCompile(`(?i)^\x{feff}?\s*<(!doctype html|html)`)
	markup   = regexp.MustCompile(`^\x{feff}?\s*<`)
)

func (h *httpSource) sendRows(reply *httpReply, in Inlet) error {
	// The reader is given the real path, whose extension tells the format, and the name takes its place in what comes out.
	asked, _ := url.Parse(reply.page.asked.url) // it was requested
	config := tableConfig(in, asked.Path, h.Options)
	config.ContentType = reply.Header.Get("Content-Type")
	media, params, _ := mime.ParseMediaType(config.ContentType)
	// To htmlindex ASCII is windows-1252, which would misread UTF-8 in silence.
	if _, err := htmlindex.Get(params["charset"]); err == nil && config.Encoding == "" && !strings.Contains(strings.ToLower(params["charset"]), "ascii") {
		config.Encoding = params["charset"]
	}
	body := bufio.NewReader(reply)
	if _, err := body.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %w", reply.name, err)
	}
	// Scripts often serve tables as text/html, so the type alone does not tell.
	if start, _ := body.Peek(body.Buffered()); htmlPage.Match(start) || media == "text/html" && markup.Match(start) {
		return fmt.Errorf("%s: the answer is an HTML page, not a table; if it is a login page, check url and headers", reply.name)
	}
	reader := rows.NewReader(body, config)
	err := SendBatches(reply.ctx, in, func(b *batch.Batch) error {
		err := reader.Read(b)
		if b.Source = reply.name; err == nil || err == io.EOF { // a wrapped EOF is a stream that was cut
			return err
		}
		return errors.New(reply.name + strings.TrimPrefix(err.Error(), config.Name))
	})
	if err != nil && reply.ctx.Err() != nil {
		return fmt.Errorf("%s: %w", reply.name, context.Cause(reply.ctx))
	}
	return err
}
