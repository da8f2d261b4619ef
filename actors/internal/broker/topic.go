package broker

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/internal/rawjson"
)

// Naming is a protocol's rules for topics.
type Naming struct {
	// Noun is what the protocol calls a topic, and the name of the param.
	Noun string
	// Separator stands between levels. One and Rest are the wildcards for a level, and for all that follow.
	Separator, One, Rest string
	// RestMayBeEmpty means that Rest also stands for no level.
	RestMayBeEmpty bool
	// EmptyLevels means that a level may be empty.
	EmptyLevels bool
	// MaxBytes is the longest name.
	MaxBytes int
	// Allows says which characters a level may have, wildcards aside.
	Allows func(r rune) bool
}

// Printable reports whether every broker takes r in text. Some close the connection over a control character or a noncharacter.
func Printable(r rune) bool {
	return !unicode.IsControl(r) && (r < 0xFDD0 || !unicode.Is(unicode.Noncharacter_Code_Point, r))
}

// CheckName reports a problem on field unless name is empty, or can be published to.
func (n *Naming) CheckName(env *actors.Env, field, name string) {
	if err := n.check(name, false); err != nil && name != "" {
		env.Problem(field, "%v", err)
	}
}

// CheckFilter is CheckName for a name that may have wildcards.
func (n *Naming) CheckFilter(env *actors.Env, field, filter string) {
	if err := n.check(filter, true); err != nil && filter != "" {
		env.Problem(field, "%v", err)
	}
}

func (n *Naming) check(name string, wildcards bool) error {
	if len(name) > n.MaxBytes {
		return fmt.Errorf("a %s has at most %d bytes, not %d", n.Noun, n.MaxBytes, len(name))
	}
	if strings.Trim(name, ".") == "" {
		return fmt.Errorf("%q is not a %s", name, n.Noun)
	}
	for rest, more := name, true; more; {
		var level string
		switch level, rest, more = n.cut(rest); {
		case level == "" && !n.EmptyLevels:
			return fmt.Errorf("the %s %q has an empty level", n.Noun, name)
		case wildcards && (level == n.One || level == n.Rest && !more):
		default:
			if err := n.checkLevel(level); err != nil {
				return err
			}
		}
	}
	return nil
}

func (n *Naming) cut(name string) (level, rest string, more bool) {
	if n.Separator == "" {
		return name, "", false
	}
	return strings.Cut(name, n.Separator)
}

// checkLevel does not quote the level: it may be part of a secret, and only whole ones are hidden.
func (n *Naming) checkLevel(level string) error {
	for _, r := range level {
		if r == utf8.RuneError || !n.Allows(r) || strings.ContainsRune(n.Separator, r) || strings.ContainsRune(n.One, r) || strings.ContainsRune(n.Rest, r) {
			return fmt.Errorf("%q cannot stand there in a %s", r, n.Noun)
		}
	}
	return nil
}

// checkPart accepts the text of a reference only if it adds no level or wildcard.
func (n *Naming) checkPart(text []byte) error {
	if len(text) == 0 {
		return errors.New("a reference in the " + n.Noun + " is missing or empty")
	}
	if err := n.checkLevel(string(text)); err != nil {
		return fmt.Errorf("a reference gives %q: %w", rawjson.Excerpt(text), err)
	}
	return nil
}

// Overlap reports whether two filters have a topic in common. Either may be a plain name.
func (n *Naming) Overlap(a, b string) bool {
	for {
		levelA, restA, moreA := n.cut(a)
		levelB, restB, moreB := n.cut(b)
		switch {
		case n.Separator == "":
			return a == b
		case levelA == n.Rest || levelB == n.Rest:
			return true
		case levelA != levelB && levelA != n.One && levelB != n.One:
			return false
		case !moreA || !moreB:
			return moreA == moreB || n.RestMayBeEmpty && restA+restB == n.Rest
		}
		a, b = restA, restB
	}
}

// CheckDeadLetter reports a problem if the param "deadLetter" is no topic, or one that the consumer of filter would read back.
func (n *Naming) CheckDeadLetter(env *actors.Env, name, filter string) {
	n.CheckName(env, "deadLetter", name)
	if name != "" && n.Overlap(name, filter) {
		env.Problem("deadLetter", "the consumer's %s takes in %q, so it would read its own dead letters for ever", n.Noun, name)
	}
}
