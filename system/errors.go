package system

import (
	"errors"
	"strings"

	"github.com/atoll/atoll/internal/settings"
)

// The errors that a caller would handle apart; test for them with errors.Is. The others
// are *SpecError, *actors.Rejection and *actors.UnavailableError.
var (
	// ErrNotFound means that there is no actor or map of that name.
	ErrNotFound = errors.New("not found")
	// ErrNameTaken means that an actor of that name exists.
	ErrNameTaken = errors.New("the name is taken")
	// ErrForbidden means that a restricted spec asks for too much, or that an actor of the system's own spec was to be removed.
	ErrForbidden = errors.New("not allowed")
	// ErrTooMany means that restricted specs have reached their limits.
	ErrTooMany = errors.New("too many spawned actors")
	// ErrClosed means that the system is closing or closed.
	ErrClosed = errors.New("the system is closed")
)

// Problem is one fault in a spec, with its file, line, column and path.
type Problem = settings.Problem

// SpecError lists all that is wrong with a spec. It may also match ErrForbidden or ErrNameTaken.
type SpecError struct {
	Problems []Problem

	kind error
}

func (e *SpecError) Error() string {
	lines := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

func (e *SpecError) Unwrap() error { return e.kind }
