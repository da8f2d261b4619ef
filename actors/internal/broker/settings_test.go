package broker_test

import (
	"strings"
	"testing"

	"github.com/atoll/atoll/internal/testbroker"
	"github.com/atoll/atoll/system"
)

func TestSettingsThatCannotWorkAreSpecErrors(t *testing.T) {
	c := config{Address: "127.0.0.1:1"}
	k, n, m := &testbroker.Kafka{Config: c}, &testbroker.NATS{Config: c}, &testbroker.MQTT{Config: c}
	kafka, nats, mqtt := k.Consumer("in", "g", 0), n.Consumer("in.*", "g", 0), m.Consumer("in/#", "g", 0)
	for _, c := range []struct {
		actor   actor
		changes params
		want    string
	}{
		{kafka, params{"group": nil}, `"group" is required`},
		{kafka, params{"deadLetter": "in"}, "its own dead letters"},
		{kafka, params{"topic": "a b"}, "cannot stand there"},
		{kafka, params{"brokers": "kafka://ann:hunter2@host"}, "no scheme or credentials"},
		{kafka, params{"sasl": "plain"}, "SASL needs"},
		{kafka, params{"tls": params{"cert": "a.pem"}}, "together"},
		{kafka, params{"timeout": "0"}, "more than 0"},
		{kafka, params{"sessionTimeout": "5ms"}, "at least 1s"},
		{kafka, params{"maxRecordBytes": "4GiB"}, "at most"},
		{k.Producer(""), nil, "must not be empty"},
		{k.Producer(".."), nil, "is not a topic"},
		{k.Producer("out"), params{"key": 5}, "text"},
		{nats, params{"durable": nil}, `"durable" is required`},
		{nats, params{"stream": nil}, `"stream" is required`},
		{nats, params{"stream": ""}, "must be a name"},
		{nats, params{"stream": nil, "durable": nil, "subject": nil}, `"subject" is required`},
		{nats, params{"queue": "q"}, "Core NATS"},
		{nats, params{"deadLetter": "in.dead"}, "its own dead letters"},
		{nats, params{"subject": "in.>.x"}, "cannot stand there"},
		{nats, params{"url": "http://ann:hunter2@host"}, "nats://host:port"},
		{nats, params{"url": "nats://ann:hunter2@host", "username": "bo"}, "not both"},
		{n.Producer("out"), params{"stream": ""}, "must be a name"},
		{n.Producer("out.*"), nil, "cannot stand there"},
		{n.Producer("out..${a}"), nil, "empty level"},
		{mqtt, params{"clientId": nil}, `"clientId" is required`},
		{mqtt, params{"qos": 3}, "0, 1 or 2"},
		{mqtt, params{"deadLetter": "in"}, "its own dead letters"},
		{mqtt, params{"topic": "$share/g/in/+", "deadLetter": "in/dead"}, "its own dead letters"},
		{mqtt, params{"topic": "$share/in"}, "$share/GROUP/TOPIC"},
		{mqtt, params{"topicFields": "other/{a}"}, "fits this pattern"},
		{mqtt, params{"topicFields": "in/x{a}"}, "a level is"},
		{mqtt, params{"sessionExpiry": "0"}, "at least 1s"},
		{mqtt, params{"maxInFlight": 70000}, "at most"},
		{mqtt, params{"keepAlive": "2d"}, "between"},
		{m.Producer("out/#"), nil, "cannot stand there"},
	} {
		err := system.Check(encode(t, with(c.actor, c.changes)), connectors)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v with %v: got %v, want %q", c.actor, c.changes, err, c.want)
		}
	}
}

func TestASpecErrorQuotesNoPartOfAVariable(t *testing.T) {
	c := config{Address: "127.0.0.1:1"}
	n, m := &testbroker.NATS{Config: c}, &testbroker.MQTT{Config: c}
	t.Setenv("DEAD", "hunter2/dead")
	const variable = "{{Env.HIDDEN}}"
	for value, a := range map[string]actor{
		"a.hunter2 x":         with(n.Producer("out"), params{"subject": variable}),
		"a/hunter2+":          with(m.Consumer("in", "g", 0), params{"topic": variable}),
		"$share/g/hunter2/#":  with(m.Consumer("in", "g", 0), params{"topic": variable, "topicFields": "in/{a}"}),
		"$share/g/hunter2/+":  with(m.Consumer("in", "g", 0), params{"topic": variable, "deadLetter": "{{Env.DEAD}}"}),
		"a/hunter2{b}":        with(m.Consumer("in", "g", 0), params{"topicFields": variable}),
		"{hunter2}/{hunter2}": with(m.Consumer("in", "g", 0), params{"topicFields": variable}),
	} {
		t.Setenv("HIDDEN", value)
		if err := system.Check(encode(t, a), connectors); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", value, err)
		}
	}
}
