package mqtt

import (
	"encoding/json"
	"testing"
	"unicode/utf8"
)

func TestTopicFieldsJoinThePayload(t *testing.T) {
	f, err := parseFields("plant/{site}/+/{sensor}/#")
	if err != nil {
		t.Fatal(err)
	}
	for payload, want := range map[string]string{
		`21.50`:                      `{"site":"a\"b","sensor":"007","value":21.50}`,
		`[1]`:                        `{"site":"a\"b","sensor":"007","value":[1]}`,
		`ON`:                         `{"site":"a\"b","sensor":"007","value":"ON"}`,
		`{}`:                         `{"site":"a\"b","sensor":"007"}`,
		`{"site":"x","sensor":null}`: `{"site":"x","sensor":"007"}`,
		`{"cut":`:                    "", ``: "", "\x01\x02": "", "\xff": "",
	} {
		if got, err := f.apply(`plant/a"b/any/007`, []byte(payload)); string(got) != want || (err != nil) != (want == "") {
			t.Errorf("%q gave %s, %v; want %s", payload, got, err, want)
		}
	}
	if got, err := f.apply("plant/a", []byte("1")); err == nil {
		t.Errorf("a topic that does not fit gave %s", got)
	}
}

func FuzzTopicFieldsMakeAnObjectOrFail(f *testing.F) {
	f.Add("a/{b}/#", "a/x/y", []byte(`{"b":1}`))
	f.Add("{a}/{b}", "/", []byte(`ON`))
	f.Add("{a}/{a}", "x/y", []byte(`1`))
	f.Fuzz(func(t *testing.T, pattern, topic string, payload []byte) {
		fields, err := parseFields(pattern)
		if err != nil || !utf8.ValidString(pattern) {
			return
		}
		if got, err := fields.apply(topic, payload); err == nil && (!json.Valid(got) || got[0] != '{') {
			t.Errorf("got %q", got)
		}
	})
}
