package mqtt

import (
	"math"
	"strings"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/actors/internal/broker"
)

type consumerSettings struct {
	server
	Topic             string        `json:"topic" required:"true" doc:"The topic to read, wildcards allowed. Copies share the messages of $share/GROUP/TOPIC."`
	ClientID          string        `json:"clientId" required:"true" doc:"Names the session in which the broker keeps messages. Each copy needs its own, and the same one at each start."`
	TopicFields       string        `json:"topicFields" doc:"A pattern such as plant/{sensor}/temp, whose named levels are added to the message. A payload that is not an object goes under value."`
	DeadLetter        string        `json:"deadLetter" doc:"The topic for rejected messages. Without it they go to the --rejects file, or to the log."`
	SessionExpiry     time.Duration `json:"sessionExpiry" doc:"How long the broker keeps the session of a stopped consumer; for ever if not given."`
	MaxInFlight       int           `json:"maxInFlight" default:"2048" min:"1" doc:"How many unacknowledged messages the broker may send."`
	UnsubscribeOnStop bool          `json:"unsubscribeOnStop" doc:"On a clean stop or a reload, end the subscription and finish what the session holds. For copies that may not come back."`

	connected bool   // at least once
	filter    string // Topic without its $share/GROUP/
}

func (s *consumerSettings) Build(env *actors.Env) actors.Actor {
	s.check(env)
	s.filter = s.Topic
	if shared, ok := strings.CutPrefix(s.Topic, "$share/"); ok {
		var group string
		if group, s.filter, _ = strings.Cut(shared, "/"); group == "" || s.filter == "" || strings.ContainsAny(group, "+#") {
			env.Problem("topic", "a shared subscription looks like $share/GROUP/TOPIC")
		}
	}
	naming.CheckFilter(env, "topic", s.Topic)
	naming.CheckDeadLetter(env, s.DeadLetter, s.filter)
	if s.MaxInFlight > math.MaxUint16 {
		env.Problem("maxInFlight", "must be at most %d", math.MaxUint16)
	}
	if env.Param("sessionExpiry").Present() && s.SessionExpiry < time.Second {
		env.Problem("sessionExpiry", "must be at least 1s, or the session would not outlast its connection")
	}
	add := func(b *batch.Batch, p *packets.Publish) { b.Add(p.Payload) }
	if s.TopicFields != "" {
		fields, err := parseFields(s.TopicFields)
		if err != nil {
			env.Problem("topicFields", "%v", err)
		} else if add = fields.add; !naming.Overlap(fields.filter, s.filter) {
			env.Problem("topicFields", "no topic of %q fits this pattern", s.Topic)
		}
	}
	return broker.Consumer[*packets.Publish]{
		Access: &s.Access, Topic: s.Topic, Session: s.session, Add: add,
		DeadLetter: s.DeadLetter, Dial: s.dial(s.ClientID+"-dead", writer{qos: 1, heard: true}),
		Size:     func(p *packets.Publish) int { return len(p.Payload) },
		Original: func(p *packets.Publish) broker.Message { return broker.Message{Topic: p.Topic, Value: p.Payload} },
	}.Build(env)
}
