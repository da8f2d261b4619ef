package actors

import (
	"context"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/atoll/atoll/actors/batch"
	"github.com/atoll/atoll/internal/rawjson"
)

var generatorType = Type{
	Name:     "generator",
	Doc:      "Makes random messages, for trying a spec.",
	IO:       true,
	Settings: func() Settings { return new(generatorSettings) },
}

type generatorSettings struct {
	Format Value `json:"format" required:"true" doc:"The message to make. In it, the string N(mean, sd) becomes a normal random number, U(max) a uniform one from 0 to max, and ['x','y'] one of those texts."`
	Timer  struct {
		Rate  float64 `json:"rate" min:"0" doc:"Messages a second; unlimited if not given."`
		Times *int    `json:"times" min:"0" doc:"How many messages to make; without it, the generator never ends."`
		Delay float64 `json:"delay" min:"0" doc:"Seconds to wait before the first message."`
	} `json:"timer" doc:"When messages are made."`
	Seed *int64 `json:"seed" doc:"Makes each run give the same messages."`
}

// draw appends a part of a message.
type draw func(dst []byte, r *rand.Rand) []byte

type generator struct {
	*generatorSettings
	parts []draw
}

func (s *generatorSettings) Build(env *Env) Actor {
	g := &generator{generatorSettings: s}
	g.compile(env.Fixed(s.Format))
	return Actor{Source: g.run, Endless: s.Timer.Times == nil}
}

func (g *generator) literal(text []byte) {
	g.parts = append(g.parts, func(dst []byte, _ *rand.Rand) []byte { return append(dst, text...) })
}

func (g *generator) compile(n Value) {
	if !rawjson.IsObject(n.Raw) && !rawjson.IsArray(n.Raw) {
		if d := compileDraw(n); d != nil {
			g.parts = append(g.parts, d)
		} else {
			g.literal(n.Raw)
		}
		return
	}
	v, copied := n.Value(), 0
	for i := range v.Len() {
		start := rawjson.Offset(v.Data, v.At(i))
		g.literal(rawjson.AppendCompact(nil, v.Data[copied:start]))
		g.compile(n.Child(v, i))
		copied = start + len(v.At(i))
	}
	g.literal(rawjson.AppendCompact(nil, v.Data[copied:]))
}

var (
	distribution = regexp.MustCompile(`^([NU])\((.*)\)$`)
	choiceList   = regexp.MustCompile(`^\[\s*'[^']*'(\s*,\s*'[^']*')*\s*\]$`)
	choice       = regexp.MustCompile(`'([^']*)'`)
)

// compileDraw returns nil for a value that stands for itself.
func compileDraw(n Value) draw {
	text := strings.TrimSpace(n.Text())
	if choiceList.MatchString(text) {
		var choices [][]byte
		for _, found := range choice.FindAllStringSubmatch(text, -1) {
			choices = append(choices, rawjson.AppendString(nil, found[1]))
		}
		return func(dst []byte, r *rand.Rand) []byte { return append(dst, choices[r.IntN(len(choices))]...) }
	}
	if strings.HasPrefix(text, "['") {
		n.Failf("a list of choices looks like ['a', 'b']")
	}
	call := distribution.FindStringSubmatch(text)
	if call == nil {
		return nil
	}
	var args []float64
	for arg := range strings.SplitSeq(call[2], ",") {
		if x, err := strconv.ParseFloat(strings.TrimSpace(arg), 64); err == nil && math.Abs(x) < 1e300 {
			args = append(args, x)
		}
	}
	switch count := strings.Count(text, ",") + 1; {
	case call[1] == "N" && count == 2 && len(args) == 2 && args[1] >= 0:
		return func(dst []byte, r *rand.Rand) []byte { return appendFloat(dst, args[0]+r.NormFloat64()*args[1]) }
	case call[1] == "U" && count == 1 && len(args) == 1:
		return func(dst []byte, r *rand.Rand) []byte { return appendFloat(dst, r.Float64()*args[0]) }
	}
	n.Failf("a random number looks like N(100, 10), with a deviation of 0 or more, or U(100)")
	return nil
}

func appendFloat(dst []byte, x float64) []byte { return strconv.AppendFloat(dst, x, 'g', -1, 64) }

func (g *generator) run(ctx context.Context, in Inlet) error {
	seed, times := rand.Uint64(), math.MaxInt
	if g.Seed != nil {
		seed = uint64(*g.Seed)
	}
	if g.Timer.Times != nil {
		times = *g.Timer.Times
	}
	random, start := rand.New(rand.NewPCG(seed, 0)), time.Now()
	for made := 0; made < times; {
		if err := Sleep(ctx, g.due(made)-time.Since(start)); err != nil {
			return err
		}
		b := batch.New()
		for now := time.Since(start); made < times && g.due(made) <= now && !b.Full(); {
			from := len(b.Data)
			for _, part := range g.parts {
				b.Data = part(b.Data, random)
			}
			made++
			b.Mark(from, len(b.Data), made)
		}
		if err := in.Send(ctx, Delivery{Batch: b}); err != nil {
			return err
		}
	}
	return nil
}

// due is when the message with that many before it is to be made.
func (g *generator) due(made int) time.Duration {
	seconds := g.Timer.Delay
	if g.Timer.Rate > 0 {
		seconds += float64(made) / g.Timer.Rate
	}
	return time.Duration(min(seconds, 1e9) * float64(time.Second))
}
