package workload

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// Shape is a way to write events.
type Shape struct {
	// Rows is the number of lookups in one event, if that is not one.
	Rows   int
	header string
	// piece, if set, gives the parts with which an event is filled to its size, between open and shut.
	piece      func(r *rand.Rand, i int) string
	open, shut string
	spaced     bool
	layout     func(e event) string
}

type event struct {
	w      Workload
	r      *rand.Rand
	seq    int
	filler string
}

var notes = []string{"ok", "door closed", `set to \"auto\"`, `D:\\logs`, "Malmö ställverk", "圧力低下"}

// fields returns the members of the usual event, with key written by keyFormat.
func (e event) fields(keyFormat string) string {
	key, row := e.w.probe(e.r)
	if e.w.Keys == "composite" {
		keyFormat = `"zone":"` + zone(row) + `",` + keyFormat
	}
	return fmt.Sprintf(`"seq":%d,"time":"2026-03-14T09:%02d:%02dZ",`+keyFormat+`,"kind":"sample","value":%d.75,"valid":true,`+
		`"trace":"%012x","link":{"ip":"198.51.100.%d","dbm":-%d},"note":"%s"`,
		e.seq, e.seq/60%60, e.seq%60, key, e.r.IntN(10_000), e.r.Int64N(1<<48), e.r.IntN(256), 30+e.r.IntN(70), notes[e.r.IntN(len(notes))])
}

func usual(e event) string { return "{" + e.fields(`"device_id":"%s"`) + e.filler + "}" }

func frame(e event) string {
	rows := make([]string, 100)
	for i := range rows {
		rows[i] = usual(e)
	}
	return "[" + strings.Join(rows, ",") + "]"
}

func flatField(r *rand.Rand, i int) string {
	return fmt.Sprintf([]string{`,"field_%d":%d`, `,"label_%d":"value %d"`, `,"f%d":%d.5`}[i%3], i, r.IntN(100_000))
}

func nestedField(r *rand.Rand, _ int) string {
	return fmt.Sprintf(`{"id":%d,"at":{"x":%d,"tags":["a","bc"],"in":{"ok":null}}},`, r.IntN(1000), r.IntN(100))
}

func oneOf(pieces ...string) func(*rand.Rand, int) string {
	return func(r *rand.Rand, _ int) string { return pieces[r.IntN(len(pieces))] }
}

// Shapes are the ways to write events, by name.
var Shapes = map[string]Shape{
	"event":         {layout: usual},
	"flat":          {layout: usual, piece: flatField},
	"flat spaced":   {layout: usual, piece: flatField, spaced: true},
	"nested":        {layout: usual, piece: nestedField, open: `,"parts":[`, shut: `0]`},
	"nested spaced": {layout: usual, piece: nestedField, open: `,"parts":[`, shut: `0]`, spaced: true},
	"numbers":       {layout: usual, piece: oneOf("0,", "7,", "42,", "-3,", "1.5,", "318,", "2e-3,"), open: `,"samples":[`, shut: `0]`},
	"text":          {layout: usual, piece: oneOf("pump ", "the ", "pressure ", "is ", "within range. "), open: `,"text":"`, shut: `"`},
	"unicode":       {layout: usual, piece: oneOf("давление ", "в норме ", "圧力は正常", "é", "🙂"), open: `,"text":"`, shut: `"`},
	"escapes":       {layout: usual, piece: oneOf(`\u5727\u529b`, `\"a\":`, `\n`, `\\`, `\ud83d\ude42`, "ab"), open: `,"text":"`, shut: `"`},
	"nested key":    {layout: func(e event) string { return "{" + e.fields(`"device":{"rev":2,"id":"%s"}`) + "}" }},
	"conflict":      {layout: func(e event) string { return "{" + e.fields(`"device_id":"%s","site":"here"`) + "}" }},
	"frame":         {layout: frame, Rows: 100},
	"frames":        {layout: func(e event) string { return "[" + frame(e) + `,[{"name":"limit","value":80}]]` }, Rows: 100},
	"tiny": {layout: func(e event) string {
		key, _ := e.w.probe(e.r)
		return fmt.Sprintf(`{"seq":%d,"device_id":"%s","v":%d}`, e.seq, key, e.r.IntN(1000))
	}},
	"key": {layout: func(e event) string {
		key, _ := e.w.probe(e.r)
		return `"` + key + `"`
	}},
	"csv": {header: "seq,time,device_id,kind,value,trace,note\n", layout: func(e event) string {
		key, _ := e.w.probe(e.r)
		return fmt.Sprintf("%d,2026-03-14T09:00:%02dZ,%s,sample,%d.75,%012x,%s", e.seq, e.seq%60, key, e.r.IntN(10_000), e.r.Int64N(1<<48),
			[]string{"ok", "door closed", `"set to ""auto"", again"`, "Malmö"}[e.r.IntN(4)])
	}},
}

var spacer = strings.NewReplacer(`":`, `": `, `,"`, `, "`, `,{`, `, {`)

// filler draws enough different fillings that a processor cannot learn them by heart.
func (w Workload) filler(r *rand.Rand, s Shape) []string {
	if s.piece == nil {
		return []string{""}
	}
	fillings := make([]string, max(64, 2<<20/w.Size))
	for n := range fillings {
		var text strings.Builder
		for i := 0; 190+text.Len() < w.Size; i++ {
			text.WriteString(s.piece(r, i))
		}
		if text.Len() > 0 {
			fillings[n] = s.open + text.String() + s.shut
		}
	}
	return fillings
}

func (s Shape) write(w Workload, r *rand.Rand, seq int, fillings []string) string {
	text := s.layout(event{w, r, seq, fillings[seq%len(fillings)]})
	if s.spaced {
		return spacer.Replace(text)
	}
	return text
}
