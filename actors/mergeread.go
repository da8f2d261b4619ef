package actors

import (
	"fmt"

	"github.com/atoll/atoll/internal/rawjson"
)

var mergeReadType = Type{
	Name:     "merge-read",
	Doc:      "Sets fields of the message from templates, such as a whole map.",
	Settings: func() Settings { return new(mergeReadSettings) },
}

type mergeReadSettings struct {
	Sources Value `json:"sources" required:"true" kind:"object" doc:"The fields to set, as {field: template}. A field that the message has is replaced."`
}

func (s *mergeReadSettings) Build(env *Env) Actor {
	set := &setting{descend: func([]byte) bool { return false }}
	for name := range s.Sources.Members() {
		set.names.Add(name)
	}
	t := env.refs.Compile(s.Sources)
	return Actor{trusted: true, sets: set.names.Has, Process: func(j *Job, i int) (err error) {
		if j.buffers[0], err = j.refs.Append(j.buffers[0][:0], t, i); err != nil {
			return err
		}
		return set.emit(j, i, j.buffers[0])
	}}
}

// setting is how an actor sets fields of a message, whatever they held.
type setting struct {
	names rawjson.NameSet
	// descend says at which dotted paths an object of the message keeps its other fields.
	descend func(path []byte) bool
}

// emit emits message i with the members of the object fields set.
func (s *setting) emit(j *Job, i int, fields []byte) error {
	message := &j.values[i]
	if !message.IsObject() {
		return fmt.Errorf("the message is %s, so it has no fields to set", rawjson.Kind(message.Data))
	}
	if !s.names.Meets(message) {
		return j.put(i, rawjson.AppendMembers(j.out.Data, message, rawjson.Inside(fields)), true)
	}
	j.merger.Overwrite, j.merger.Descend = true, s.descend
	out, err := j.merger.Merge(j.out.Data, message, nil, fields)
	if err != nil {
		return err
	}
	return j.put(i, out, false)
}
