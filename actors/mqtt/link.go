package mqtt

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	"github.com/eclipse/paho.golang/paho/session/state"
)

// link is one connection, with packet ids of its own. So an id is never acknowledged
// on a later connection, where it may mean another message.
type link struct {
	*state.State
	wire   *wire
	client *paho.Client
	pinger *paho.DefaultPinger
	// resumed says that the broker had a session for this client.
	resumed bool
	limits  *paho.ConnackProperties
	// receive gets each message, on the goroutine that reads the connection or, at QoS 0, on another.
	receive func(l *link, p *packets.Publish)
	// alive ends with the reason why the connection did.
	alive context.Context
}

// PacketReceived takes messages before the client would acknowledge them. Its own manual
// acknowledgement is sent on a timer, and is dropped if the connection closes first.
func (l *link) PacketReceived(received *packets.ControlPacket, to chan<- *packets.Publish) error {
	if p, ok := received.Content.(*packets.Publish); ok {
		l.receive(l, p)
		return nil
	}
	return l.State.PacketReceived(received, to)
}

func (s *server) connect(ctx context.Context, hello *paho.Connect, receive func(*link, *packets.Publish)) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	conn, err := s.Open(ctx, s.address)
	if err != nil {
		return nil, fmt.Errorf("cannot reach MQTT at %s: %w", s.address, err)
	}
	alive, end := context.WithCancelCause(context.Background())
	l := &link{State: state.NewInMemory(), wire: newWire(conn), pinger: paho.NewDefaultPinger(), receive: receive, alive: alive}
	lost := func(err error) {
		end(fmt.Errorf("the connection to MQTT at %s ended: %w", s.address, err))
		_ = l.Close() // wakes those who wait for an answer
	}
	l.client = paho.NewClient(paho.ClientConfig{Conn: l.wire, Session: l, PingHandler: l.pinger, PacketTimeout: s.Timeout,
		OnClientError:      lost,
		OnServerDisconnect: func(d *paho.Disconnect) { lost(reason(d.ReasonCode, d.Packet().Reason())) },
		OnPublishReceived: []func(paho.PublishReceived) (bool, error){func(r paho.PublishReceived) (bool, error) {
			receive(l, r.Packet.Packet())
			return true, nil
		}},
	})
	hello.KeepAlive = uint16(s.KeepAlive / time.Second)
	hello.Username, hello.UsernameFlag = s.Username, s.Username != ""
	hello.Password, hello.PasswordFlag = []byte(s.Password), s.Password != ""
	answer, err := l.client.Connect(ctx, hello)
	switch {
	case err == nil:
		l.resumed, l.limits = answer.SessionPresent, answer.Properties
		return l, nil
	case answer != nil:
		err = reason(answer.ReasonCode, (&packets.Connack{ReasonCode: answer.ReasonCode}).Reason())
	}
	end(err)
	return nil, fmt.Errorf("the broker at %s did not accept an MQTT 5 connection: %w", s.address, err)
}

// reason words a reason code. The client's text for it goes on with a paragraph of the standard.
func reason(code byte, text string) error {
	name, _, _ := strings.Cut(text, " - ")
	return fmt.Errorf("%s (reason code 0x%02X)", strings.ToLower(name), code)
}

func (l *link) isClosed() bool {
	select {
	case <-l.wire.closed:
		return true
	default:
		return false
	}
}

// hangUp waits a moment for the broker to close first. Closing on unread input would reset the connection, and lose the last acknowledgements.
func (l *link) hangUp() {
	defer time.AfterFunc(time.Second, func() { _ = l.wire.Close() }).Stop()
	_, _ = new(packets.Disconnect).WriteTo(l.wire)
	<-l.alive.Done()
}
