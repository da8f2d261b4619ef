package secret

import (
	"context"
	"log/slog"
)

// Logger returns a logger that writes to l, without the set's secrets.
func (s *Set) Logger(l *slog.Logger) *slog.Logger { return slog.New(handler{l.Handler(), s}) }

// Verbatim is a value that a logger must not alter, because the log has the only copy.
type Verbatim string

type handler struct {
	slog.Handler
	secrets *Set
}

func (h handler) Handle(ctx context.Context, r slog.Record) error {
	clean := slog.NewRecord(r.Time, r.Level, h.secrets.Text(r.Message), r.PC)
	r.Attrs(func(a slog.Attr) bool {
		clean.AddAttrs(h.attr(a))
		return true
	})
	return h.Handler.Handle(ctx, clean)
}

func (h handler) attr(a slog.Attr) slog.Attr {
	if data, ok := a.Value.Any().(Verbatim); ok {
		return slog.String(a.Key, string(data))
	}
	if v := a.Value.Resolve(); v.Kind() == slog.KindString || v.Kind() == slog.KindAny {
		return slog.String(a.Key, h.secrets.Text(v.String()))
	}
	return a
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	clean := make([]slog.Attr, len(attrs))
	for i, a := range attrs {
		clean[i] = h.attr(a)
	}
	return handler{h.Handler.WithAttrs(clean), h.secrets}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.Handler.WithGroup(name), h.secrets}
}
