// Package expression compiles and evaluates the expressions of the instance actor.
//
// expr-lang parses the operators. Its machine is not used, because that
// computes in floats and lets integers wrap: numbers here are exact decimals.
package expression

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"

	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/internal/settings"
	"github.com/atoll/atoll/internal/template"
)

// Expression is a compiled expression.
type Expression struct {
	root  *term
	terms int
}

// term is a node of an expression: a literal, a reference, a text with references, or an operation on args.
type term struct {
	literal []byte
	ref     *template.Ref
	text    *template.Template
	name    string
	apply   operation
	args    []*term
	slot    int // where a machine keeps its value
}

const maxLength = 16 << 10

// compiler reads one expression. References and numbers are taken out before
// expr-lang sees it: each becomes the name _, and is found again by its place.
type compiler struct {
	at       settings.Node
	refs     *template.Set
	masked   []rune
	offsets  []int // in the text, of each rune of masked
	operands map[int]*term
	terms    int
}

// Compile compiles the string n. After a problem, which it reports on n, it returns nil.
func Compile(n settings.Node, refs *template.Set) *Expression {
	c := &compiler{at: n, refs: refs, operands: map[int]*term{}}
	if len(n.Raw) > maxLength {
		n.Failf("an expression has at most %d bytes", maxLength)
		return nil
	}
	if !c.mask(n.Text()) {
		return nil
	}
	tree, err := parser.Parse(string(c.masked))
	if syntax, ok := errors.AsType[*file.Error](err); ok {
		c.fail(syntax.From, "bad expression: %s%s", strings.ReplaceAll(syntax.Message, `Identifier("_")`, "(an operator is missing before it)"), quoteHint)
		return nil
	} else if err != nil {
		n.Failf("bad expression: %v", err)
		return nil
	}
	if root := c.term(tree.Node); root != nil {
		return &Expression{root, c.terms}
	}
	return nil
}

const quoteHint = `; plain text goes in quotes, as in "'text'"`

var (
	number  = regexp.MustCompile(`^(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?`)
	kept    = regexp.MustCompile(`(?s)^(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[\pL_][\pL\d_]*|\|\||.)`)
	refused = regexp.MustCompile("^(?://|/\\*|[{\\[`;#]|\\|(?:[^|]|$))")
)

func (c *compiler) mask(text string) bool {
	for rest := text; rest != ""; {
		at := len(text) - len(rest)
		var operand *term
		switch digits := number.FindString(rest); {
		case template.Starts(rest):
			ref, after, err := c.refs.Cut(rest)
			if err != nil {
				c.at.Within(len(text)-len(after)).Failf("%v", err)
				return false
			}
			operand, rest = &term{ref: ref}, after
		case digits != "":
			operand, rest = &term{literal: []byte(digits)}, rest[len(digits):]
		case refused.MatchString(rest):
			c.at.Within(at).Failf("%q is not part of an expression; %s", rest[:1], syntax())
			return false
		default:
			token := kept.FindString(rest)
			for i, r := range token {
				c.masked, c.offsets = append(c.masked, r), append(c.offsets, at+i)
			}
			rest = rest[len(token):]
			continue
		}
		c.operands[len(c.masked)+1] = operand
		c.masked, c.offsets = append(c.masked, ' ', '_', ' '), append(c.offsets, at, at, at)
	}
	return true
}

func (c *compiler) fail(place int, format string, args ...any) *term {
	at := c.at
	if len(c.offsets) > 0 {
		at = at.Within(c.offsets[max(min(place, len(c.offsets)-1), 0)])
	}
	at.Failf(format, args...)
	return nil
}

func (c *compiler) term(n ast.Node) *term {
	t := c.convert(n, n.Location().From)
	if t == nil {
		return nil
	}
	placed := *t // a chain of comparisons uses one operand twice
	placed.slot = c.terms
	c.terms++
	return &placed
}

func (c *compiler) convert(n ast.Node, place int) *term {
	if c.terms > maxLength {
		return c.fail(place, "the expression is too complex")
	}
	switch n := n.(type) {
	case *ast.IdentifierNode:
		if n.Value == "null" {
			return &term{literal: null}
		}
		if c.operands[place] == nil {
			return c.fail(place, "unknown name %q; a field of the message is ${%s}%s", n.Value, n.Value, quoteHint)
		}
		return c.operands[place]
	case *ast.BoolNode:
		return &term{literal: fmt.Append(nil, n.Value)}
	case *ast.StringNode:
		if !strings.ContainsRune(n.Value, utf8.RuneError) { // as half of a surrogate pair becomes
			return &term{text: c.refs.Compile(c.at.Filled(rawjson.AppendString(nil, n.Value)))}
		}
	case *ast.UnaryNode:
		return c.operation(place, n.Operator, unary, n.Node)
	case *ast.BinaryNode:
		return c.operation(place, n.Operator, binary, n.Left, n.Right)
	case *ast.ConditionalNode:
		return c.operation(place, "?:", map[string]operation{"?:": choose}, n.Cond, n.Exp1, n.Exp2)
	case *ast.BuiltinNode:
		return c.call(place, n.Name, n.Arguments)
	case *ast.CallNode:
		if name, ok := n.Callee.(*ast.IdentifierNode); ok {
			return c.call(place, name.Value, n.Arguments)
		}
	}
	return c.fail(place, "this is not part of an expression; %s", syntax())
}

func (c *compiler) call(place int, name string, args []ast.Node) *term {
	f, known := functions[name]
	if !known {
		return c.fail(place, "%s", settings.Unknown("function", name, slices.Collect(maps.Keys(functions))))
	}
	if len(args) < 1 || len(args) > cmp.Or(f.most, 1) {
		return c.fail(place, "%s() cannot take %d arguments", name, len(args))
	}
	return c.operation(place, name+"()", map[string]operation{name + "()": f.apply}, args...)
}

func (c *compiler) operation(place int, name string, known map[string]operation, args ...ast.Node) *term {
	t := &term{name: name, apply: known[name]}
	if t.apply == nil {
		return c.fail(place, "the operator %s is not part of an expression; %s", name, syntax())
	}
	for _, arg := range args {
		if t.args = append(t.args, c.term(arg)); t.args[len(t.args)-1] == nil {
			return nil
		}
	}
	return t
}

func syntax() string {
	return "there are references, literals, + - * / %, comparisons, && || !, ?:, ?? and " +
		strings.Join(slices.Sorted(maps.Keys(functions)), "(), ") + "()"
}
