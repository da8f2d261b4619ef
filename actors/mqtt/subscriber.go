package mqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/internal/broker"
)

// subscriber is one connection to the session.
type subscriber struct {
	*consumerSettings
	feed  *broker.Feed[*packets.Publish]
	link  *link
	queue chan *packets.Publish
	deaf  chan struct{} // closed once nothing more is taken from queue
	stray sync.Once

	received, acknowledged atomic.Int64 // at QoS 1 or 2
}

func (s *consumerSettings) session(ctx context.Context, feed *broker.Feed[*packets.Publish]) (err error) {
	expiry := uint32(math.MaxUint32)
	if s.SessionExpiry > 0 {
		expiry = uint32(min(s.SessionExpiry/time.Second, math.MaxUint32))
	}
	// No maximum packet size is stated: the broker would drop a larger message in silence.
	hello := &paho.Connect{ClientID: s.ClientID, Properties: &paho.ConnectProperties{
		SessionExpiryInterval: &expiry, ReceiveMaximum: new(uint16(s.MaxInFlight)), RequestProblemInfo: true}}
	sub := &subscriber{consumerSettings: s, feed: feed, queue: make(chan *packets.Publish, s.MaxInFlight), deaf: make(chan struct{})}
	if sub.link, err = s.connect(ctx, hello, sub.receive); err != nil {
		return err
	}
	if s.connected && !sub.link.resumed {
		feed.Logger.Warn("the broker has forgotten the session, and any messages that it held", "clientId", s.ClientID)
	}
	s.connected = true
	defer sub.link.hangUp()
	defer close(sub.deaf)
	session, end := broker.While(ctx, sub.link.alive)
	// What the session already holds comes at once, and may stand before the answer to the subscription.
	var subscribing sync.WaitGroup
	subscribing.Go(func() {
		if err := sub.subscribe(session); err != nil {
			end(err)
		}
	})
	pumping, stop := session, end
	if s.UnsubscribeOnStop {
		pumping, stop = broker.While(context.WithoutCancel(ctx), sub.link.alive)
		subscribing.Go(func() {
			if <-session.Done(); ctx.Err() != nil {
				sub.leave(pumping)
			}
			stop(context.Cause(session))
		})
	}
	err = feed.Pump(pumping, sub.queue, sub.acknowledge)
	stop(err)
	end(err)
	subscribing.Wait()
	if ctx.Err() != nil {
		feed.Flush()
	}
	return err
}

func (s *subscriber) subscribe(ctx context.Context) error {
	const retainedOnlyIfNew = 1 // or each reconnection would repeat the retained messages
	answer, err := s.link.client.Subscribe(ctx, &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{
		{Topic: s.Topic, QoS: byte(s.QoS), RetainHandling: retainedOnlyIfNew}}})
	switch {
	case answer == nil || len(answer.Reasons) != 1:
		err = cmp.Or(err, errors.New("the broker's answer is malformed"))
	case err != nil:
		err = reason(answer.Reasons[0], answer.Packet().Reason(0))
	case answer.Reasons[0] == 0 && s.QoS > 0:
		err = errors.New(`the broker grants only QoS 0, which may lose messages; "qos": 0 accepts that`)
	default:
		s.feed.Connected(nil)
		return nil
	}
	if s.link.isClosed() {
		return nil // the link will say why
	}
	return fmt.Errorf("subscribing to %q: %w", s.Topic, err)
}

// receive queues a message. Only QoS 0, which the broker does not count, can find the queue full.
func (s *subscriber) receive(l *link, p *packets.Publish) {
	if !naming.Overlap(s.filter, p.Topic) {
		s.stray.Do(func() {
			s.feed.Logger.Warn("the session still has a subscription from an earlier spec; a new clientId starts without it", "topic", p.Topic)
		})
	}
	if p.QoS > 0 {
		s.received.Add(1)
	}
	l.pinger.PingResp() // the real answer may be far behind in the backlog, and a message shows as well that the broker lives
	select {
	case s.queue <- p:
		return
	default:
	}
	for tick := time.Tick(250 * time.Millisecond); ; {
		select {
		case s.queue <- p:
			return
		case <-s.deaf:
			return
		case <-l.wire.closed:
			return
		case <-tick:
			l.pinger.PingResp()
		}
	}
}

// acknowledge is called in the order of arrival, as the protocol demands.
func (s *subscriber) acknowledge(done []*packets.Publish) {
	for _, p := range done {
		if p.QoS > 0 {
			_ = s.link.Ack(p) // if the connection is gone, the message comes again
			s.acknowledged.Add(1)
		}
	}
}

// leave unsubscribes, and waits until the session is empty. That is when a round trip that
// began with nothing unacknowledged brings no message; twice, as a broker may answer before it sends.
func (s *subscriber) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, broker.LeaveLimit)
	defer cancel()
	for quiet := 0; quiet < 2; {
		before := s.acknowledged.Load()
		_, err := s.link.client.Unsubscribe(ctx, &paho.Unsubscribe{Topics: []string{s.Topic}})
		if quiet++; s.received.Load() != before {
			quiet = 0
		}
		if err = cmp.Or(err, actors.Sleep(ctx, 20*time.Millisecond)); err != nil {
			s.feed.Logger.Warn("the session may still hold messages; start this clientId again to get them", "clientId", s.ClientID, "error", err)
			return
		}
	}
}
