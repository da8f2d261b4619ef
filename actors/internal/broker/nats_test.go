package broker_test

import (
	"context"
	"reflect"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/atoll/atoll/internal/testbroker"
	"github.com/atoll/atoll/internal/testkit"
)

func (r *rig) jetStream() jetstream.JetStream {
	js, err := r.Broker.(*testbroker.NATS).JetStream()
	must(r.t, err)
	r.t.Cleanup(js.Conn().Close)
	return js
}

func TestJetStreamUsesAnExistingDurableAsItIs(t *testing.T) {
	r := only(t, "nats", config{})
	durable, err := r.jetStream().CreateConsumer(t.Context(), "in", jetstream.ConsumerConfig{Durable: "atoll", MaxDeliver: 5,
		MaxAckPending: 7, MaxRequestBatch: 3, MaxRequestExpires: 200 * time.Millisecond, MaxRequestMaxBytes: 4096})
	must(t, err)
	before, out := durable.CachedInfo().Config, r.read("out")
	r.send(200)
	c := start(t, r.relay(0))
	out.awaitAll(r.sent)
	c.awaitSaid("maxDeliver=5")
	if after, err := durable.Info(t.Context()); err != nil || !reflect.DeepEqual(after.Config, before) {
		t.Errorf("the durable is now %+v, %v", after, err)
	}
}

func TestJetStreamRefusesADurableThatWouldLoseOrLoop(t *testing.T) {
	r := only(t, "nats", config{})
	must(t, r.Prepare("all.*", ""))
	js := r.jetStream()
	for want, durable := range map[string]jetstream.ConsumerConfig{
		"explicit":         {Durable: "none", AckPolicy: jetstream.AckNonePolicy},
		"only headers":     {Durable: "headers", HeadersOnly: true},
		"own dead letters": {Durable: "unfiltered"},
	} {
		_, err := js.CreateConsumer(t.Context(), "all", durable)
		must(t, err)
		wantError(t, start(t, with(r.Consumer("all.in", durable.Durable, 0), params{"deadLetter": "all.dead"})).Wait(t.Context()), want)
	}
	start(t, with(r.consumer(0), params{"subject": "typo"})).awaitSaid("nothing would arrive")
	wantError(t, start(t, with(r.Producer("in"), params{"subject": "typo"})).ask("1"), "stores only")
}

func TestJetStreamGoesOnAfterItsStreamIsMadeAnew(t *testing.T) {
	r := only(t, "nats", config{})
	c, out := collect(t, r.consumer(0))
	c.awaitConnected(true)
	must(t, r.jetStream().DeleteStream(t.Context(), "in"))
	c.awaitConnected(false)
	must(t, r.Prepare("in", ""))
	r.publish("in", "42")
	out.awaitSaid("42")
}

func TestJetStreamPullsOnlySoMuchWhileItWaits(t *testing.T) {
	r := only(t, "nats", config{})
	r.send(12000)
	c := start(t, []actor{r.consumer(0), newRig(t, "nats", config{}).Producer("out")})
	c.awaitSaid("attempt=4")
	durable, err := r.jetStream().Consumer(t.Context(), "in", "atoll")
	must(t, err)
	if held := durable.CachedInfo().NumAckPending; held > 5000 {
		t.Errorf("the copy holds %d messages", held)
	}
}

func TestCoreNATSCopiesShareAQueue(t *testing.T) {
	r := only(t, "nats", config{})
	out := r.read("out")
	core := params{"stream": nil, "durable": nil}
	spec := []actor{with(with(r.consumer(0), core), params{"queue": "q"}), enrich, with(r.Producer("out"), core)}
	copies := []running{start(t, spec), start(t, spec)}
	for _, c := range copies {
		c.awaitConnected(true)
	}
	r.send(1000)
	out.awaitAll(r.sent)
	for _, c := range copies {
		c.awaitTaken()
		c.stop()
	}
	out.exactly(r.sent)
}

func TestCoreNATSSendsOnWhatItHoldsAtAStop(t *testing.T) {
	r := only(t, "nats", config{})
	out, loaded := r.read("out"), make(chan struct{})
	finishLoad := sync.OnceFunc(func() { close(loaded) })
	defer finishLoad()
	c := r.slowly(with(r.consumer(0), params{"stream": nil, "durable": nil}), func(context.Context) error {
		<-loaded
		return nil
	})
	c.awaitConnected(true)
	r.send(20000) // more than the batches in flight hold
	finishLoad()
	c.stop()
	out.awaitAll(r.sent)
}

func TestNATSSaysThatASubjectIsForbidden(t *testing.T) {
	t.Parallel()
	r := newRig(t, "nats", secure(t))
	denied := &server.SubjectPermission{Deny: []string{"in"}}
	r.Broker.(*testbroker.NATS).Adjust = func(o *server.Options) {
		o.Users[0].Permissions = &server.Permissions{Publish: denied, Subscribe: denied}
	}
	r.open()
	core := params{"stream": nil, "durable": nil}
	wantError(t, start(t, r.Producer("in")).ask("1"), "Permissions Violation")
	wantError(t, start(t, with(r.Producer("in"), core)).ask("1"), "Permissions Violation")
	start(t, with(r.consumer(0), core)).awaitSaid("Permissions Violation")
}

func TestNATSTakesATokenOrACredentialsFile(t *testing.T) {
	t.Parallel()
	user, err := nkeys.CreateUser()
	must(t, err)
	account, _ := nkeys.CreateAccount()
	operator, _ := nkeys.CreateOperator()
	public := func(pair nkeys.KeyPair) string {
		key, _ := pair.PublicKey()
		return key
	}
	accountJWT, _ := jwt.NewAccountClaims(public(account)).Encode(operator)
	userJWT, _ := jwt.NewUserClaims(public(user)).Encode(account)
	seed, _ := user.Seed()
	file, err := jwt.FormatUserConfig(userJWT, seed)
	must(t, err)
	accounts := new(server.MemAccResolver)
	must(t, accounts.Store(public(account), accountJWT))

	for _, c := range []struct {
		login  params
		adjust func(*server.Options)
	}{
		{params{"token": "open-sesame"}, func(o *server.Options) { o.Authorization = "open-sesame" }},
		{params{"credentials": testkit.Write(t, t.TempDir(), "user.creds", string(file))}, func(o *server.Options) {
			o.JetStream, o.TrustedKeys, o.AccountResolver = false, []string{public(operator)}, accounts
		}},
	} {
		r := newRig(t, "nats", config{})
		r.Broker.(*testbroker.NATS).Adjust = c.adjust
		must(t, r.Start())
		producer := with(r.Producer("out"), params{"stream": nil})
		wantError(t, start(t, producer).ask("1"), "Authorization")
		must(t, start(t, with(producer, c.login)).ask("1"))
	}
}
