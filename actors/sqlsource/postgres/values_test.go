package postgres

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/atoll/atoll/actors/sqlsource/internal/cell"
	"github.com/atoll/atoll/internal/rawjson"
)

func FuzzArrayGivesBackItsElements(f *testing.F) {
	f.Add(`a\",{NULL}`)
	f.Add(`[0:1]={"a\`)
	f.Fuzz(func(t *testing.T, text string) {
		a := &array{element: cell.AppendText}
		_, _ = a.append(nil, []byte(text)) // must not panic or hang
		quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text)
		got, err := a.append(nil, []byte(`{{"`+quoted+`"},{NULL}}`))
		if want := `[[` + string(rawjson.AppendString(nil, text)) + `],[null]]`; utf8.ValidString(text) != (err == nil) || err == nil && string(got) != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	})
}
