package system

import (
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/batch"
)

// Option is a setting for New.
type Option func(*options)

type options struct {
	file             string
	logger           *slog.Logger
	registry         prometheus.Registerer
	types            []actors.Type
	output           Output
	maxMessage       int
	noSinks, patient bool
}

// Output receives what comes out of a graph. Its functions are called one at a
// time, in the order of the input, and must copy what they keep. An error ends that input.
type Output struct {
	// Write gets the messages that actors with no outgoing link emit.
	Write func(b *batch.Batch) error
	// Reject gets the messages that were set aside. Without it, they are logged whole.
	Reject func(rejected []actors.Rejection) error
}

// WithFile names the file that the spec came from. Problems cite it, and relative paths start from its folder.
func WithFile(path string) Option { return func(o *options) { o.file = path } }

// WithLogger sets the logger, which is otherwise slog's default. Secrets are taken out of what it gets.
func WithLogger(l *slog.Logger) Option { return func(o *options) { o.logger = l } }

// WithRegistry registers the system's metrics with r until the system is closed.
func WithRegistry(r prometheus.Registerer) Option { return func(o *options) { o.registry = r } }

// WithTypes adds actor types to the built-in ones: connectors, or your own.
func WithTypes(types ...actors.Type) Option {
	return func(o *options) { o.types = append(o.types, types...) }
}

// WithOutput sets where the results of sources and of Tell go. Without it, a message that reaches the output is an error.
func WithOutput(out Output) Option { return func(o *options) { o.output = out } }

// WithMaxMessage sets the limit on the bytes of one message, which is otherwise 64 MiB. It can be at most 1 GiB.
func WithMaxMessage(bytes int) Option { return func(o *options) { o.maxMessage = bytes } }

// WithPatience suits a system that is to stay up: finite sources too wait out an
// unavailable map or sink, and an endless source that fails is started again.
func WithPatience() Option { return func(o *options) { o.patient = true } }

// WithoutSinks makes every sink pass its messages on and deliver nothing, for a dry run.
func WithoutSinks() Option { return func(o *options) { o.noSinks = true } }

// Output is what WithOutput set, made safe to share with other calls such as Feed.
func (s *System) Output() Output { return s.output }

// Logger is the system's logger, which hides the secrets of its specs.
func (s *System) Logger() *slog.Logger { return s.logger }

// MaxMessage is the limit on the bytes of one message.
func (s *System) MaxMessage() int { return s.maxMessage }
