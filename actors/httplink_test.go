package actors

import (
	"net/url"
	"strings"
	"testing"
)

func TestHTTPFindsTheNextLink(t *testing.T) {
	for header, want := range map[string]string{
		`<a>; rel="next"`: "a",
		`<a>;REL=Next`:    "a",
		`<a>; rel="prev", <b?x=1,2;3>; rel="last next"`:  "b?x=1,2;3",
		`<a>; title="x, <b>; rel=next", <c>; rel = next`: "c",
		`<a>; title="\"; rel=next"; rel=prev`:            "",
		`<a>; rel="next-archive"`:                        "",
		"<a>; rel=first\n<b>; rel=next":                  "b",
	} {
		if got, _ := nextLink(strings.Split(header, "\n")); got != want {
			t.Errorf("%s: got %q, want %q", header, got, want)
		}
	}
}

func FuzzHTTPLinkTextIsNeverTakenForALink(f *testing.F) {
	f.Add("/rows?a=1,2", `x", <b>; rel="next`)
	f.Fuzz(func(t *testing.T, target, title string) {
		nextLink([]string{target, title})
		if strings.Contains(target, ">") {
			return
		}
		title = strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(title)
		if got, _ := nextLink([]string{`<other>; title="` + title + `", <` + target + `>; rel="next"`}); got != target {
			t.Errorf("got %q", got)
		}
	})
}

func FuzzHTTPValueStaysInItsPlace(f *testing.F) {
	for _, value := range []string{"a b", "..", "../x", "@other.example", "a?b#c", "%2e%2e", "\xff"} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		for _, place := range [][2]string{{"http://h/é b/", "/rows"}, {"http://h/rows?q=", "&r=1"}, {"http://u:", "@h/rows"}, {"http://h", "/rows"}} {
			escaped, err := escapeInURL(place[0], value)
			if err != nil {
				continue
			}
			u, err := resolveURL(new(url.URL), place[0]+escaped+place[1])
			if err != nil {
				t.Fatalf("%v: %v", place, err)
			}
			password, _ := u.User.Password()
			inPath := strings.TrimSuffix(strings.TrimPrefix(strings.TrimSuffix(u.Path, "/rows"), "/é b/"), "/é b")
			if u.Host != "h" || password+u.Query().Get("q")+inPath != value || strings.Count(u.EscapedPath(), "/") > 3 {
				t.Errorf("%v gives %s", place, u)
			}
		}
	})
}
