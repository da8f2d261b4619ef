package expression

import (
	"fmt"

	"github.com/cockroachdb/apd/v3"

	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/internal/template"
)

// Machine evaluates expressions. One goroutine uses it at a time. The zero Machine is ready.
type Machine struct {
	refs    *template.Run
	message int
	values  []value
}

// value is JSON text, or with none a computed number.
type value struct {
	raw    []byte
	number apd.Decimal
	buffer []byte
}

var null, yes, no = []byte("null"), []byte("true"), []byte("false")

// Append appends the value of e for message i of refs.
func (m *Machine) Append(dst []byte, e *Expression, refs *template.Run, i int) ([]byte, error) {
	if m.refs, m.message = refs, i; len(m.values) < e.terms {
		m.values = make([]value, e.terms)
	}
	v, err := m.eval(e.root)
	if err == nil {
		dst = append(dst, v.json()...)
	}
	for k := range e.terms { // keep no message or table alive
		if v := &m.values[k]; cap(v.buffer) > 1<<10 {
			*v = value{}
		} else {
			v.raw = nil
		}
	}
	return dst, err
}

func (m *Machine) eval(t *term) (v *value, err error) {
	v = &m.values[t.slot]
	switch {
	case t.apply != nil:
		v.raw = nil
		return t.apply(m, t, v)
	case t.text != nil:
		v.buffer, err = m.refs.Append(v.buffer[:0], t.text, m.message)
		v.raw = v.buffer
	case t.ref != nil:
		if v.raw, err = m.refs.Value(t.ref, m.message); v.raw == nil {
			v.raw = null
		}
	default:
		v.raw = t.literal
	}
	return v, err
}

func (v *value) json() []byte {
	if v.raw != nil {
		return v.raw
	}
	v.number.Reduce(&v.number)
	v.buffer = v.number.Append(v.buffer[:0], 'f')
	return v.buffer
}

func (v *value) set(raw []byte) (*value, error) {
	v.raw = raw
	return v, nil
}

func (v *value) setBool(b bool) (*value, error) {
	if b {
		return v.set(yes)
	}
	return v.set(no)
}

func (v *value) setText(text []byte) (*value, error) {
	v.buffer = rawjson.AppendString(v.buffer[:0], text)
	return v.set(v.buffer)
}

// number evaluates argument i of t, which must be a number.
func (m *Machine) number(t *term, i int) (*apd.Decimal, error) {
	v, err := m.eval(t.args[i])
	switch {
	case err != nil:
		return nil, err
	case v.raw == nil:
		return &v.number, nil
	case rawjson.IsString(v.raw):
		return nil, fmt.Errorf(`%s needs a number, not the text %s; convert it with number(), or read the column as one with "types"`, t.name, rawjson.Excerpt(v.raw))
	case !rawjson.IsNumber(v.raw):
		return nil, mismatch(t, "a number", v)
	}
	return &v.number, parse(&v.number, v.raw)
}

// truth evaluates argument i of t, which must be a boolean.
func (m *Machine) truth(t *term, i int) (bool, error) {
	v, err := m.eval(t.args[i])
	if err != nil {
		return false, err
	}
	if raw := string(v.raw); raw != "true" && raw != "false" {
		return false, mismatch(t, "true or false", v)
	}
	return v.raw[0] == 't', nil
}

func mismatch(t *term, want string, v *value) error {
	if rawjson.IsNull(v.json()) {
		return fmt.Errorf("%s needs %s, but the value is null or absent; ?? gives it a default", t.name, want)
	}
	return fmt.Errorf("%s needs %s, not %s", t.name, want, rawjson.Excerpt(v.json()))
}
