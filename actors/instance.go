package actors

import (
	"fmt"

	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/internal/expression"
	"github.com/atoll/atoll/internal/rawjson"
)

var instanceType = Type{
	Name:     "instance",
	Doc:      "Computes attributes from expressions.",
	Settings: func() Settings { return new(instanceSettings) },
}

type instanceSettings struct {
	Attributes Value `json:"attributes" required:"true" kind:"object" doc:"The attributes, as {name: expression}; they may nest."`
	Merge      bool  `json:"merge" doc:"Emit the message with the attributes set, in place of the attributes alone."`
}

type instance struct {
	attributes []attribute
	closing    []byte          // the text after the last expression
	groups     map[string]bool // the dotted paths of nested attributes
	set        *setting        // nil unless it merges
}

// attribute is an expression, with the text of the result that comes before it.
type attribute struct {
	opening []byte
	path    string
	value   *expression.Expression
}

func (s *instanceSettings) Build(env *Env) Actor {
	a := &instance{groups: map[string]bool{}}
	if s.Attributes.Expect(rawjson.IsObject, "an object") {
		a.compile(env, s.Attributes, "")
	}
	sets := everyField
	if s.Merge {
		a.set = &setting{descend: func(path []byte) bool { return a.groups[string(path)] }}
		for name := range s.Attributes.Members() {
			a.set.names.Add(name)
		}
		sets = a.set.names.Has
	}
	return Actor{Process: a.process, sets: sets, trusted: true}
}

func (a *instance) compile(env *Env, n Value, path string) {
	comma := ""
	switch {
	case rawjson.IsString(n.Raw):
		a.attributes, a.closing = append(a.attributes, attribute{a.closing, path, expression.Compile(n, env.refs)}), nil
	case rawjson.IsObject(n.Raw):
		if a.groups[path], a.closing = true, append(a.closing, '{'); path != "" {
			path += "."
		}
		for name, member := range n.Members() {
			a.closing, comma = append(rawjson.AppendString(append(a.closing, comma...), name), ':'), ","
			a.compile(env, member, path+name)
		}
		a.closing = append(a.closing, '}')
	case rawjson.IsArray(n.Raw):
		a.closing = append(a.closing, '[')
		for i, element := range n.Elements() {
			a.closing, comma = append(a.closing, comma...), ","
			a.compile(env, element, fmt.Sprintf("%s[%d]", path, i))
		}
		a.closing = append(a.closing, ']')
	default:
		a.closing = append(a.closing, n.Raw...)
	}
}

func (a *instance) process(j *Job, i int) (err error) {
	result := j.buffers[0][:0]
	for _, attribute := range a.attributes {
		if result, err = j.machine.Append(append(result, attribute.opening...), attribute.value, &j.refs, i); err != nil {
			return fmt.Errorf("attribute %q: %w", attribute.path, err)
		}
		if len(result) > j.MaxMessage {
			return batch.TooLargeError{Limit: j.MaxMessage}
		}
	}
	result = append(result, a.closing...)
	if j.buffers[0] = result; a.set != nil {
		return a.set.emit(j, i, result)
	}
	return j.put(i, append(j.out.Data, result...), false)
}
