package actors

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// httpPage is what a run keeps of one page, so that the next can tell whether it has changed.
type httpPage struct {
	asked, final, next httpTarget // final is asked after its redirects; next may be empty
	etag, modified     string
	// fresh means that the page was changed so recently that a further change could get the same Last-Modified.
	fresh    bool
	hasLinks bool
}

func (p *httpPage) noteVersion(header http.Header) {
	p.etag, p.modified, p.hasLinks = header.Get("ETag"), header.Get("Last-Modified"), header.Get("Link") != ""
	modified, err1 := http.ParseTime(p.modified)
	now, err2 := http.ParseTime(header.Get("Date"))
	// Both are cut to the second, and the body may have been read just before Date was.
	p.fresh = err1 != nil || err2 != nil || now.Sub(modified) < 2*time.Second
	if err1 == nil && p.fresh && strings.Contains(p.etag, strconv.FormatInt(modified.Unix(), 16)) {
		p.etag = "" // nginx makes its ETag of that same second
	}
}

// condition returns the header that asks for the page only if it has changed, or nil if none can.
func (p *httpPage) condition() http.Header {
	switch {
	case p.etag != "":
		return http.Header{"If-None-Match": {p.etag}}
	case !p.fresh:
		return http.Header{"If-Modified-Since": {p.modified}}
	}
	return nil
}

// unchangedIn reports whether a reply shows the page as it was.
func (p *httpPage) unchangedIn(r *httpReply) bool {
	now := &r.page
	if r.StatusCode != http.StatusNotModified {
		return *now == *p || p.etag != "" && now.etag == p.etag && now.final == p.final && now.next == p.next
	}
	// A 304 need not repeat the headers. One that does may show a new link, or a file put back with an older time.
	return (!now.hasLinks || now.next == p.next) && (p.etag != "" || now.modified == "" || now.modified == p.modified)
}

// firstPage returns the reply for the first page, or ErrUnchanged if every known page is as it was.
func (c *httpClient) firstPage(known []httpPage) (*httpReply, error) {
	start := httpTarget{url: c.source.start.String()}
	if len(known) == 0 || slices.ContainsFunc(known, func(p httpPage) bool { return p.condition() == nil }) {
		return c.get(start, 1, nil)
	}
	for i := range known {
		page, ask := &known[i], &known[i]
		// A last page may gain a next link and keep its rows, and only a full answer is sure to show that.
		if i == len(known)-1 && (i > 0 || page.hasLinks) {
			ask = nil
		}
		reply, err := c.get(page.asked, i+1, ask)
		switch {
		case err != nil && i == 0:
			return nil, err
		case err != nil: // the table may have become shorter
			return c.get(start, 1, nil)
		case page.unchangedIn(reply) && (ask == nil || reply.StatusCode == http.StatusNotModified):
			reply.close()
		case i == 0 && reply.StatusCode != http.StatusNotModified:
			return reply, nil
		default:
			reply.close()
			return c.get(start, 1, nil)
		}
	}
	return nil, ErrUnchanged
}
