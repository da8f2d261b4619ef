package actors

import "context"

// Func returns an actor type with no settings that calls f for each message, on many
// goroutines at once. f returns the message to emit, or nil for none, and keeps neither.
func Func(name string, f func(message []byte) ([]byte, error)) Type {
	return plainType(name, false, Actor{Process: func(job *Job, i int) error {
		out, err := f(job.In.At(i))
		if err != nil || out == nil {
			return err
		}
		return job.Emit(i, out)
	}})
}

// Rows returns a source type with no settings whose messages come from a Go function.
// As the pipeline of a map, f is called for each load, and passes each row to emit as JSON.
func Rows(name string, f func(ctx context.Context, emit func(row []byte) error) error) Type {
	return plainType(name, true, Actor{Source: func(ctx context.Context, in Inlet) error {
		return SendRows(ctx, in, "", func(emit func([]byte) error) error { return f(ctx, emit) })
	}})
}

type noSettings struct{ actor Actor }

func (s *noSettings) Build(*Env) Actor { return s.actor }

func plainType(name string, io bool, a Actor) Type {
	return Type{Name: name, IO: io, Settings: func() Settings { return &noSettings{a} }}
}
