package mqtt

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/eclipse/paho.golang/packets"

	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/actors/internal/broker"
	"github.com/atoll/atoll/internal/rawjson"
)

// fields adds levels of the topic to messages. One goroutine uses it at a time.
type fields struct {
	pattern string
	filter  string   // the pattern, with + for each name
	names   []string // for each level; empty where it has none

	scanner        rawjson.Scanner
	merger         rawjson.Merger
	added, message []byte
}

func parseFields(pattern string) (*fields, error) {
	levels := strings.Split(pattern, "/")
	f := &fields{pattern: pattern, names: make([]string, len(levels))}
	for i, level := range levels {
		name := strings.TrimSuffix(strings.TrimPrefix(level, "{"), "}")
		switch {
		case level == "+" || level == "#" && i == len(levels)-1 || !strings.ContainsAny(level, "{}+#"):
			continue
		case name == "" || len(name) != len(level)-2 || strings.ContainsAny(name, "{}"):
			return nil, fmt.Errorf("a level is plain text, +, a last # or a {name}, and level %d is none of those", i+1)
		case name == "value":
			return nil, errors.New(`the name "value" is kept for the payload`)
		case slices.Contains(f.names, name):
			return nil, fmt.Errorf("the name of level %d is used twice", i+1)
		}
		f.names[i], levels[i] = name, "+"
	}
	if strings.Join(f.names, "") == "" {
		return nil, errors.New("the pattern names no level; it looks like plant/{sensor}/temp")
	}
	f.filter = strings.Join(levels, "/")
	return f, nil
}

func (f *fields) add(b *batch.Batch, p *packets.Publish) {
	if message, err := f.apply(p.Topic, p.Payload); err != nil {
		broker.Refuse(b, p.Payload, err)
	} else {
		b.Add(message)
	}
}

// apply returns a message that is good until the next call. As in a lookup, a field that the payload has is kept.
func (f *fields) apply(topic string, payload []byte) (message []byte, err error) {
	if !naming.Overlap(f.filter, topic) || !utf8.ValidString(topic) {
		return nil, fmt.Errorf("the topic %q does not fit %q", topic, f.pattern)
	}
	f.added = append(f.added[:0], '{')
	for _, name := range f.names {
		var level string
		if level, topic, _ = strings.Cut(topic, "/"); name != "" {
			f.added = rawjson.AppendString(rawjson.AppendName(f.added, name), level)
		}
	}
	var value rawjson.Value
	f.scanner.Reset()
	switch err = f.scanner.Scan(&value, payload); {
	case err == nil && value.IsObject():
		f.message, err = f.merger.Merge(f.message[:0], &value, nil, append(f.added, '}'))
		return f.message, err
	case err == nil:
		f.added = append(rawjson.AppendName(f.added, "value"), value.Data...)
	case isWord(payload):
		f.added = rawjson.AppendString(rawjson.AppendName(f.added, "value"), payload)
	default:
		return nil, err
	}
	f.added = append(f.added, '}')
	return f.added, nil
}

// isWord tells plain text, such as ON, from binary data and from JSON that is broken.
func isWord(payload []byte) bool {
	text := rawjson.Trim(payload)
	return len(text) > 0 && !bytes.ContainsAny(text[:1], `{["`) && utf8.Valid(text) && !bytes.ContainsFunc(text, func(r rune) bool { return !broker.Printable(r) })
}
