package actors

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/internal/rawjson"
)

// buildURL fills in the url and adds the query. After a problem it returns nil.
func (s *httpSettings) buildURL(env *Env) *url.URL {
	first := true
	text := env.FixedText(s.URL, func(before, value string) (string, error) {
		opens := first && before == ""
		if first = false; opens {
			return strings.TrimSpace(value), nil
		}
		return escapeInURL(before, value)
	})
	query := encodeQuery(env.Fixed(s.Query))
	u, err := resolveURL(new(url.URL), text)
	if err != nil {
		s.URL.Failf("%v", err)
		return nil
	}
	if u.RawQuery != "" && query != "" {
		u.RawQuery += "&"
	}
	u.RawQuery += query
	return u
}

func encodeQuery(query Value) string {
	var pairs []string
	for name, member := range query.Members() {
		values := []Value{member}
		if rawjson.IsArray(member.Raw) {
			values = member.Elements()
		}
		for _, v := range values {
			if rawjson.IsObject(v.Raw) || rawjson.IsArray(v.Raw) {
				v.Failf("must be text, a number, true or false, not %s", rawjson.Kind(v.Raw))
			} else if !rawjson.IsNull(v.Raw) {
				pairs = append(pairs, escapeURLPart(name)+"="+escapeURLPart(v.Text()))
			}
		}
	}
	return strings.Join(pairs, "&")
}

// escapeURLPart leaves no character that has a meaning anywhere in a URL.
func escapeURLPart(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

var (
	pathStarted = regexp.MustCompile(`://[^/]*/`)
	hostAndPort = regexp.MustCompile(`^(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::\d+)?$`)
)

// escapeInURL escapes a value for its place in a URL, which the text before it tells.
func escapeInURL(before, value string) (string, error) {
	endsIn := func(ends ...string) bool {
		return slices.ContainsFunc(ends, func(end string) bool { return strings.HasSuffix(before, end) })
	}
	switch {
	case value == "" || strings.ContainsAny(before, "?#"):
	case pathStarted.MatchString(before):
		// Many servers decode %2F before they resolve dots, so escaping is not enough.
		segment := before[strings.LastIndexByte(before, '/')+1:] + value
		if segment == "." || slices.Contains(strings.Split(strings.ReplaceAll(segment, `\`, "/"), "/"), "..") {
			return "", errors.New("a value in the path must not be . or .., which would lead to another path")
		}
	case endsIn("://", "@") && hostAndPort.MatchString(value):
		return value, nil
	case !strings.Contains(before, "://") || !endsIn("/", "@", ":", ".", "-"):
		return "", errors.New("a value here would change the host; put a / before the reference")
	}
	return escapeURLPart(value), nil // an escape is good in a password, and makes a host invalid
}

var notInURL = regexp.MustCompile("[^!-~]|[\"<>\\\\^`{|}]")

// resolveURL reads a URL, which may be relative to base. Its errors quote none of it.
func resolveURL(base *url.URL, text string) (*url.URL, error) {
	// With a raw space in the path, net/url would encode it anew, and turn %2F into a slash.
	u, err := base.Parse(notInURL.ReplaceAllStringFunc(strings.TrimSpace(text), escapeURLPart))
	switch {
	case err != nil:
		return nil, errors.New("this is not a valid URL; check the host and port, and write % as %25 and a / in a password as %2F")
	case u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return nil, errors.New("a URL must start with http:// or https:// and a host")
	}
	u.Fragment, u.RawFragment = "", ""
	return u, nil
}

func urlOrigin(u *url.URL) string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return fmt.Sprintf("%s://%s:%s", u.Scheme, strings.ToLower(u.Hostname()), port)
}

var urlSecrets = regexp.MustCompile(`(?s)(//)[^/?#]*@|[?#].*`)

// urlName is a URL as the spec writes it, without credentials or query. References stay, as their values may be secret.
func urlName(written string) string { return urlSecrets.ReplaceAllString(written, "$1") }

const quotedText = `"(?:\\.|[^"\\])*"`

var (
	webLink      = regexp.MustCompile(`<([^>]*)>((?:` + quotedText + `|[^,"<])*)`)
	webLinkParam = regexp.MustCompile(`;\s*([^\s=;]+)\s*(?:=\s*(` + quotedText + `|[^;]*))?`)
)

// nextLink returns the target of the first link with the relation next, among the values of a Link header (RFC 8288).
func nextLink(values []string) (target string, found bool) {
	for _, link := range webLink.FindAllStringSubmatch(strings.Join(values, ","), -1) {
		for _, param := range webLinkParam.FindAllStringSubmatch(link[2], -1) {
			relations := strings.Fields(strings.ToLower(strings.Trim(param[2], `"' `)))
			if strings.EqualFold(param[1], "rel") && slices.Contains(relations, "next") {
				return link[1], true
			}
		}
	}
	return "", false
}
