package expression

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/cockroachdb/apd/v3"

	"github.com/atoll/atoll/internal/rawjson"
)

// operation evaluates the arguments of t that it needs, and returns one of them or result.
type operation func(m *Machine, t *term, result *value) (*value, error)

var unary = map[string]operation{
	"-": numeric((*apd.Decimal).Neg), "+": numeric((*apd.Decimal).Set), "!": negate, "not": negate,
}

var binary = map[string]operation{
	"+": arithmetic(exact.Add), "-": arithmetic(exact.Sub), "*": arithmetic(exact.Mul), "/": arithmetic(divide), "%": arithmetic(exact.Rem),
	"<": order(-1, -1), "<=": order(-1, 0), ">": order(1, 1), ">=": order(0, 1), "==": equal(true), "!=": equal(false),
	"&&": logic(false), "and": logic(false), "||": logic(true), "or": logic(true), "??": coalesce,
}

type function struct {
	apply operation
	most  int // arguments, if more than one
}

var functions = map[string]function{
	"number": {apply: toNumber}, "string": {apply: toString},
	"round": {arithmetic(round), 2}, "abs": {apply: numeric((*apd.Decimal).Abs)},
	"min": {extreme(-1), maxLength}, "max": {extreme(1), maxLength},
	"lower": {apply: textual(bytes.ToLower)}, "upper": {apply: textual(bytes.ToUpper)}, "trim": {apply: textual(bytes.TrimSpace)},
}

var zero apd.Decimal

// pair evaluates the two numbers of t. A second that is left out is zero.
func (m *Machine) pair(t *term) (a, b *apd.Decimal, err error) {
	if a, err = m.number(t, 0); err != nil || len(t.args) == 1 {
		return a, &zero, err
	}
	b, err = m.number(t, 1)
	return a, b, err
}

func numeric(f func(result, a *apd.Decimal) *apd.Decimal) operation {
	return func(m *Machine, t *term, result *value) (*value, error) {
		a, err := m.number(t, 0)
		if err == nil {
			f(&result.number, a)
		}
		return result, err
	}
}

func arithmetic(f calculation) operation {
	return func(m *Machine, t *term, result *value) (*value, error) {
		a, b, err := m.pair(t)
		if err != nil {
			return nil, err
		}
		return result, calculate(f, &result.number, a, b)
	}
}

// order is true if comparing its numbers gives a sign from least to most.
func order(least, most int) operation {
	return func(m *Machine, t *term, result *value) (*value, error) {
		a, b, err := m.pair(t)
		if err != nil {
			return nil, err
		}
		sign := a.Cmp(b)
		return result.setBool(sign >= least && sign <= most)
	}
}

func extreme(sign int) operation {
	return func(m *Machine, t *term, result *value) (*value, error) {
		for i := range t.args {
			n, err := m.number(t, i)
			if err != nil {
				return nil, err
			}
			if i == 0 || n.Cmp(&result.number) == sign {
				result.number.Set(n)
			}
		}
		return result, nil
	}
}

func equal(want bool) operation {
	return func(m *Machine, t *term, result *value) (*value, error) {
		a, err := m.eval(t.args[0])
		if err != nil {
			return nil, err
		}
		b, err := m.eval(t.args[1])
		if err != nil {
			return nil, err
		}
		return result.setBool(rawjson.Equal(a.json(), b.json()) == want)
	}
}

func negate(m *Machine, t *term, result *value) (*value, error) {
	b, err := m.truth(t, 0)
	if err != nil {
		return nil, err
	}
	return result.setBool(!b)
}

// logic looks at its second argument only if the first is not decisive.
func logic(decisive bool) operation {
	return func(m *Machine, t *term, result *value) (*value, error) {
		b, err := m.truth(t, 0)
		if err == nil && b != decisive {
			b, err = m.truth(t, 1)
		}
		if err != nil {
			return nil, err
		}
		return result.setBool(b)
	}
}

func choose(m *Machine, t *term, _ *value) (*value, error) {
	b, err := m.truth(t, 0)
	switch {
	case err != nil:
		return nil, err
	case b:
		return m.eval(t.args[1])
	}
	return m.eval(t.args[2])
}

func coalesce(m *Machine, t *term, _ *value) (*value, error) {
	if v, err := m.eval(t.args[0]); err != nil || !bytes.Equal(v.raw, null) {
		return v, err
	}
	return m.eval(t.args[1])
}

var numeral = regexp.MustCompile(`^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$`)

func toNumber(m *Machine, t *term, result *value) (*value, error) {
	v, err := m.eval(t.args[0])
	if err != nil || v.raw == nil || rawjson.IsNumber(v.raw) {
		return v, err
	}
	if !rawjson.IsString(v.raw) {
		return nil, mismatch(t, "text or a number", v)
	}
	text := bytes.TrimSpace(rawjson.Text(v.raw))
	if !numeral.Match(text) {
		return nil, fmt.Errorf("number() cannot read the text %s", rawjson.Excerpt(v.raw))
	}
	return result, parse(&result.number, bytes.TrimPrefix(text, []byte("+")))
}

func toString(m *Machine, t *term, result *value) (*value, error) {
	v, err := m.eval(t.args[0])
	if err != nil || rawjson.IsString(v.raw) {
		return v, err
	}
	if bytes.Equal(v.raw, null) {
		return result.setText(nil) // as a reference inside text does
	}
	return result.setText(v.json())
}

func textual(f func([]byte) []byte) operation {
	return func(m *Machine, t *term, result *value) (*value, error) {
		v, err := m.eval(t.args[0])
		if err != nil {
			return nil, err
		}
		if !rawjson.IsString(v.raw) {
			return nil, mismatch(t, "text", v)
		}
		return result.setText(f(rawjson.Text(v.raw)))
	}
}
