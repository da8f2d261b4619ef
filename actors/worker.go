package actors

import (
	"bytes"

	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/internal/template"
	"github.com/atoll/atoll/lookup"
)

var workerType = Type{
	Name:     "lookup-worker",
	Doc:      "Takes the whole message as the key, and emits its value.",
	Settings: func() Settings { return new(workerSettings) },
}

type workerSettings struct {
	LookupTable  Value `json:"lookupTable" required:"true" kind:"object" doc:"The table, as {key: value}. The key is a string's text or any other message's JSON text, trimmed and case-sensitive."`
	DefaultValue Value `json:"defaultValue" doc:"A template to emit on a miss; without it, null."`
}

type worker struct {
	matching
	slot     int
	fallback *template.Template
}

func (s *workerSettings) Build(env *Env) Actor {
	a := &worker{matching: matching{whole: wholeKey}, slot: env.useTable(s.LookupTable, lookup.Keys{}, "")}
	if !s.DefaultValue.Present() {
		s.DefaultValue = s.DefaultValue.Filled([]byte("null"))
	}
	a.fallback = env.refs.Compile(s.DefaultValue)
	return Actor{Process: a.process, keyColumns: []string{}, trusted: true}
}

// wholeKey returns a JSON value whose text is the message's.
func wholeKey(message *rawjson.Value) []byte {
	if !lookup.IsKey(message.Data) {
		return rawjson.AppendString(nil, rawjson.AppendCompact(nil, message.Data))
	}
	text := rawjson.Text(message.Data)
	if trimmed := bytes.TrimSpace(text); len(trimmed) < len(text) {
		return rawjson.AppendString(nil, trimmed)
	}
	return message.Data
}

func (a *worker) process(j *Job, i int) error {
	if found := a.message(j, j.Tables[a.slot], i); found.Outcome == lookup.Hit {
		return j.put(i, append(j.out.Data, found.Row.JSON...), false)
	}
	return j.emitTemplate(i, a.fallback)
}
