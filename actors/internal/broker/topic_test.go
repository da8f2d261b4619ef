package broker

import (
	"regexp"
	"strings"
	"testing"
)

// A name that passes for plain matches just the filters that a regular expression says it does, and holds no wildcard.
func FuzzOverlapAgreesWithARegularExpression(f *testing.F) {
	for _, filter := range []string{"a", "a/+", "a/#", "#", "+/b", "a//b", "+", "a/+/#"} {
		for _, name := range []string{"a", "a/", "a/b", "a/b/c", "/b", "a//b"} {
			f.Add(filter, name, true)
			f.Add(filter, name, false)
		}
	}
	f.Fuzz(func(t *testing.T, filter, name string, mayBeEmpty bool) {
		n := Naming{Separator: "/", One: "+", Rest: "#", RestMayBeEmpty: mayBeEmpty, EmptyLevels: true, MaxBytes: 100, Allows: Printable}
		if n.check(filter, true) != nil || n.check(name, false) != nil {
			return
		}
		rest := map[bool]string{true: "(/.*)?", false: "/.*"}[mayBeEmpty]
		want := regexp.MustCompile("^" + strings.NewReplacer("/#", rest, "#", ".*", `\+`, "[^/]*").Replace(regexp.QuoteMeta(filter)) + "$").MatchString(name)
		if n.Overlap(filter, name) != want || n.Overlap(name, filter) != want || strings.ContainsAny(name, "+#") {
			t.Errorf("%q and %q: want %v", filter, name, want)
		}
	})
}
