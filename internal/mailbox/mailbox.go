// Package mailbox hosts protoactor actors the one way that Atoll uses them.
package mailbox

import (
	"log/slog"
	"math"

	"github.com/asynkron/protoactor-go/actor"
)

// Host is a protoactor system. It runs no goroutine of its own, and needs no closing.
type Host struct{ root *actor.RootContext }

// NewHost starts an actor system that logs nothing, since its dead letters would show whole messages.
func NewHost() *Host {
	quiet := actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) })
	system := actor.NewActorSystem(quiet)
	// The registry starts as 32,768 maps, which would be most of every collection's work. One bucket of 32 is plenty.
	pids := system.ProcessRegistry.LocalPIDs
	pids.LocalPIDs = append(pids.LocalPIDs[:0:0], pids.GetBucket("eventstream"))
	return &Host{system.Root}
}

// Box is the mailbox of one actor.
type Box struct {
	root *actor.RootContext
	pid  *actor.PID
}

// inline has an idle actor handle a message on the sender's goroutine, which
// saves two goroutine switches for each ask. A busy actor queues it as usual.
var inline = actor.WithDispatcher(actor.NewSynchronizedDispatcher(math.MaxInt))

// Spawn starts an actor. Its mailbox is unbounded, so work must be bounded where it enters.
func (h *Host) Spawn(name string, receive actor.ReceiveFunc) *Box {
	return &Box{h.root, h.root.SpawnPrefix(actor.PropsFromFunc(receive, inline), "atoll-"+name)}
}

// Send posts a message. If nobody else is sending, it has been handled when Send returns.
func (b *Box) Send(message any) { b.root.Send(b.pid, message) }

// Stop ends the actor, and drops whatever is still queued.
func (b *Box) Stop() { b.root.Stop(b.pid) }
