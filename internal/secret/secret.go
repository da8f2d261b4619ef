// Package secret keeps passwords, tokens and the values of environment variables out of what is shown.
package secret

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/atoll/atoll/internal/rawjson"
)

// hidden stands in for a secret.
const hidden = "***"

// Set is the secrets that a system has met. The zero Set is empty.
type Set struct {
	mu       sync.Mutex
	labels   map[string]string
	replacer *strings.Replacer
}

// Add makes Text show label wherever value occurs, also escaped. A value of one
// or two bytes is left alone: it hides nothing, and occurs in every message.
func (s *Set) Add(value, label string) {
	if len(value) < 3 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.labels == nil {
		s.labels = map[string]string{}
	}
	quoted := strconv.Quote(value)
	for _, form := range []string{value, url.QueryEscape(value), url.PathEscape(value), quoted[1 : len(quoted)-1]} {
		if s.labels[form] == "" {
			s.labels[form], s.replacer = label, nil
		}
	}
}

const secretName = `[\w.-]*(?:pass|pwd|secret|token|auth|credential|api[_-]?key|access[_-]?key|signature)[\w.-]*`

// credentials are the places in a URL or connection string where a secret stands, known or not.
var credentials = []*regexp.Regexp{
	regexp.MustCompile(`(://[^/\s:@"]*:)[^\s"]*(@)`),
	regexp.MustCompile(`(://)[^/\s:@"]+(@)`),
	regexp.MustCompile(`(?i)([?&](?:` + secretName + `|key|sig|code)=)[^&\s"]+()`),
	regexp.MustCompile(`(?i)(\b\w*password\s*=\s*)(?:'(?:\\.|[^'])*'|[^&\s"]+)()`),
}

// Text returns text without its secrets.
func (s *Set) Text(text string) string {
	s.mu.Lock()
	if s.replacer == nil {
		var pairs []string
		for _, value := range slices.SortedFunc(maps.Keys(s.labels), func(a, b string) int { return len(b) - len(a) }) {
			pairs = append(pairs, value, s.labels[value])
		}
		s.replacer = strings.NewReplacer(pairs...)
	}
	replacer := s.replacer
	s.mu.Unlock()
	if text = replacer.Replace(text); strings.ContainsAny(text, "@=") {
		for _, pattern := range credentials {
			text = pattern.ReplaceAllString(text, "${1}"+hidden+"${2}")
		}
	}
	return text
}

// Error returns err, worded without its secrets.
func (s *Set) Error(err error) error {
	if err == nil {
		return nil
	}
	return &hiddenError{s.Text(err.Error()), err}
}

type hiddenError struct {
	text  string
	cause error
}

func (e *hiddenError) Error() string { return e.text }
func (e *hiddenError) Unwrap() error { return e.cause }

var (
	secretField = regexp.MustCompile(`(?i)^(?:` + secretName + `|headers|query|args)$`)
	onlyNames   = regexp.MustCompile(`^(?:Bearer |Basic )?\{\{[^{}]*\}\}$`)
)

// AppendSpec appends a part of a spec, compact and without its secrets.
func (s *Set) AppendSpec(dst, valid []byte) []byte { return s.appendSpec(dst, valid, false) }

func (s *Set) appendSpec(dst, valid []byte, hide bool) []byte {
	switch text := string(rawjson.Text(valid)); {
	case rawjson.IsObject(valid) || rawjson.IsArray(valid):
	case hide && !onlyNames.MatchString(text):
		return rawjson.AppendString(dst, hidden)
	case rawjson.IsString(valid):
		return rawjson.AppendString(dst, s.Text(text))
	default:
		return append(dst, valid...)
	}
	v := new(rawjson.Scanner).Read(valid)
	dst = append(dst, valid[0])
	for i := range v.Len() {
		inner := hide
		if dst = rawjson.Separate(dst); v.IsObject() {
			name := string(v.Name(i))
			dst = append(rawjson.AppendString(dst, name), ':')
			if slices.Contains([]string{"lookup", "lookupData", "lookupTable", "definition"}, name) && !hide {
				dst = rawjson.AppendCompact(dst, v.At(i)) // a table is data, which any lookup shows
				continue
			}
			inner = hide || secretField.MatchString(name) && (name != "query" || rawjson.IsObject(v.At(i)))
		}
		dst = s.appendSpec(dst, v.At(i), inner)
	}
	return append(dst, valid[len(valid)-1])
}
