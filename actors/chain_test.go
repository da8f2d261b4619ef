package actors_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/system"
)

func through(t *testing.T, spec string, messages string) (out string) {
	t.Helper()
	in := batch.New()
	for message := range strings.Lines(messages) {
		in.Add([]byte(message))
	}
	input, _ := start(t, spec).Input()
	if err := input.AskBatch(t.Context(), in, system.Output{Write: func(b *batch.Batch) error {
		out += string(b.Lines())
		return nil
	}}); err != nil {
		t.Fatal(err)
	}
	return out
}

// Within a chain, actors reuse what earlier ones found out about a message. Run apart, they cannot.
func TestChainEqualsItsActorsOneAfterAnother(t *testing.T) {
	draw := rand.New(rand.NewPCG(3, 4))
	pick := func(choices ...string) string { return choices[draw.IntN(len(choices))] }
	name := func() string { return pick("a", "b", "c", "d", "e", "f", "g", "p_a", "p_b") }
	value := func() string { return pick(`"x"`, `"x"`, `"y"`, `"z"`, `null`, `{"a":"x"}`) }
	for range 150 {
		var messages string
		for range 4 {
			message := pick("{}", fmt.Sprintf(`{"k":%s,%q:%s}`, value(), name(), value()), fmt.Sprintf(`{"k":"x", %q:%s }`, name(), value()))
			messages += strings.Repeat(message+"\n", 6)
		}
		var chain []string
		want := messages
		for range 5 {
			key := pick("k", "k", name(), name()+".a")
			actor := fmt.Sprintf(`{"type":"lookup","params":{"key":%q,"lookup":{"x":{%q:%s},"y":{%q:%s}},%s}}`, key, name(), value(), name(), value(),
				pick(`"function":"filter","default":"${*}"`, `"function":"enrich"`, `"function":"enrich"`, `"function":"enrich"`+
					pick(`,"prefix":"p_"`, `,"target":"t"`, `,"target":"t.u","default":1`, `,"onConflict":"overwrite"`, fmt.Sprintf(`,"default":{%q:"y"}`, name()))))
			if draw.IntN(8) == 0 {
				actor = fmt.Sprintf(`{"type":"merge-read","params":{"sources":{%q:"${%s}"}}}`, name(), name())
			}
			chain, want = append(chain, actor), through(t, actor, want)
		}
		spec := "[" + strings.Join(chain, ",") + "]"
		if got := through(t, spec, messages); got != want {
			t.Fatalf("%s on\n%s got\n%s want\n%s", spec, messages, got, want)
		}
	}
}
