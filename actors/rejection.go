package actors

import (
	"context"
	"encoding/base64"
	"fmt"
	"log/slog"
	"time"
	"unicode/utf8"

	"github.com/atoll/atoll/internal/rawjson"
	"github.com/atoll/atoll/internal/secret"
	"github.com/atoll/atoll/lookup"
)

// Rejection is a message that was set aside, with its place and the cause.
type Rejection struct {
	// Source is the file, URL or topic, if there is one.
	Source string
	// Line is the line in the source or, for a batch filled with Add, the position from 1.
	Line int
	// Actor is the actor that failed on it; it is empty if the input itself was bad.
	Actor string
	// Input is the message as it entered. A handler that keeps it must copy it.
	Input []byte
	Err   error
}

// Cause says what went wrong, and in which actor.
func (r *Rejection) Cause() string {
	if r.Actor == "" {
		return r.Err.Error()
	}
	return fmt.Sprintf("%s: %v", r.Actor, r.Err)
}

func (r *Rejection) Error() string {
	return fmt.Sprintf("%s: %s", lookup.Place{Source: r.Source, Line: r.Line}, r.Cause())
}

func (r *Rejection) Unwrap() error { return r.Err }

// Log writes the rejection as a warning with the whole input, as the last resort for keeping
// it. So it is written at any log level, the input is not altered, and a failure is returned.
func (r *Rejection) Log(ctx context.Context, to *slog.Logger, message string) error {
	record := slog.NewRecord(time.Now(), slog.LevelWarn, message, 0)
	record.Add("source", r.Source, "line", r.Line, "error", r.Cause(), "input", secret.Verbatim(r.Input))
	if !utf8.Valid(r.Input) {
		record.Add("inputBase64", secret.Verbatim(base64.StdEncoding.EncodeToString(r.Input)))
	}
	return to.Handler().Handle(ctx, record)
}

// AppendJSON appends the rejection as an object with source, line, error and input.
// Input that is not UTF-8 is also given exactly, as inputBase64.
func (r *Rejection) AppendJSON(dst []byte) []byte {
	dst = rawjson.AppendString(append(dst, `{"source":`...), r.Source)
	dst = rawjson.AppendString(fmt.Appendf(dst, `,"line":%d,"error":`, r.Line), r.Cause())
	dst = rawjson.AppendString(append(dst, `,"input":`...), r.Input)
	if !utf8.Valid(r.Input) {
		dst = append(base64.StdEncoding.AppendEncode(append(dst, `,"inputBase64":"`...), r.Input), '"')
	}
	return append(dst, '}')
}
