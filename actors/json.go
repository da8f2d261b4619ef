package actors

import "github.com/atoll/atoll/internal/template"

var jsonType = Type{
	Name:     "json",
	Doc:      "Emits its template, filled in for the message.",
	Settings: func() Settings { return new(jsonSettings) },
}

type jsonSettings struct {
	Template Value `json:"template" required:"true" doc:"Any JSON value, with references."`
}

func (s *jsonSettings) Build(env *Env) Actor {
	t := env.refs.Compile(s.Template)
	return Actor{Process: func(j *Job, i int) error { return j.emitTemplate(i, t) }, sets: everyField, trusted: true}
}

func (j *Job) emitTemplate(i int, t *template.Template) error {
	out, err := j.refs.Append(j.out.Data, t, i)
	if err != nil {
		return err
	}
	return j.put(i, out, false)
}

func everyField(string) bool { return true }
