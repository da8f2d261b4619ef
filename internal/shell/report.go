package shell

import (
	"fmt"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/atoll/atoll/actors"
	"github.com/atoll/atoll/system"
)

// Sprintf is fmt.Sprintf with thousands separators.
func Sprintf(format string, args ...any) string {
	return message.NewPrinter(language.English).Sprintf(format, args...)
}

func plural[N int | uint64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return Sprintf("%d %s", n, many)
}

// report prints the statistics if they are wanted, and always what may mean that the result is not the intended one.
func (r *run) report(whole bool, took time.Duration) {
	all := r.sys.Actors()
	in, out := uint64(r.read.Load()), uint64(r.out.written.Load())
	for _, a := range all {
		if a.Role == system.Source || a.Role == system.EndlessSource {
			in += a.In
		} else if a.Role == system.Sink && len(a.Links) == 0 {
			out += a.Out
		}
	}
	if r.Stats && (whole || out > 0) {
		r.console.printf("%s\n", Sprintf("%d in, %d out, %d rejected, in %s", in, out, r.rejects.Count(), took.Round(time.Millisecond)))
	}
	if r.rejects.notJSON.Load() == int64(in) && in > 1 {
		r.console.printf("No line was JSON. If the input is CSV or plain text, say so with --input-format.\n")
	}
	for _, a := range all {
		if a.Lookups != nil {
			r.reportLookups(a.Name, a.Key, a.Lookups)
		}
	}
}

func (r *run) reportLookups(name string, key []string, l *actors.LookupCounts) {
	total := l.Hits + l.Misses + l.NoKey
	if r.Stats && total > 0 {
		rate := float64(l.Hits*1000/total) / 10 // rounded down, so that 100% means all
		r.console.printf("%s: %s\n", name, Sprintf("%.1f%% hit (%d hit, %d missed, %d without a key)", rate, l.Hits, l.Misses, l.NoKey))
		if len(l.MissedKeys) > 0 {
			r.console.printf("%s: most missed: %s\n", name, listCounts(l.MissedKeys, 5))
		}
	}
	switch {
	case l.Hits > 0 || total == 0:
	case l.Misses == 0:
		r.console.printf("warning: %s had no hit: no message has a key at %q. Check key (--key) and the input's shape.\n", name, strings.Join(key, ", "))
	default:
		r.console.printf("warning: %s had no hit in %s, such as %q. Check key and primaryKey (--key, --primary-key), match and ignoreCase (--match, --ignore-case).\n",
			name, plural(total, "lookup", "lookups"), l.MissedKeys[0].Key)
	}
	if len(l.Conflicts) > 0 {
		r.console.printf("warning: %s: the message and the table differed in %s. onConflict (--on-conflict) keep or overwrite says which wins; target or prefix (--target, --prefix) keeps both.\n",
			name, listCounts(l.Conflicts, len(l.Conflicts)))
	}
}

func listCounts(counts []actors.Count, most int) string {
	var parts []string
	for _, c := range counts[:min(len(counts), most)] {
		parts = append(parts, fmt.Sprintf("%q (%s)", c.Key, Sprintf("%d", c.Count)))
	}
	return strings.Join(parts, ", ")
}
