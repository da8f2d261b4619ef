package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/atoll/atoll/internal/testkit"
)

func TestExamplesGiveTheirExpectedOutput(t *testing.T) {
	root := filepath.Join(testkit.Root(), "examples")
	index := testkit.Read(t, filepath.Join(root, "README.md"))
	specs, _ := filepath.Glob(filepath.Join(root, "*", "spec.json"))
	if len(specs) == 0 {
		t.Fatal("there are no examples")
	}
	for _, spec := range specs {
		dir := filepath.Dir(spec)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			if !strings.Contains(index, "("+filepath.Base(dir)+")") {
				t.Error("examples/README.md does not list it")
			}
			if strings.Contains(testkit.Read(t, spec), `-consumer"`) { // the brokers' own tests run these
				succeeds(t, testkit.Run(t, dir, "", "check", spec), spec+": ok\n")
				return
			}
			inputs, _ := filepath.Glob(filepath.Join(dir, "input.*"))
			expected, _ := filepath.Glob(filepath.Join(dir, "expected.*"))
			args := append([]string{"run", spec}, inputs...)
			if filepath.Ext(expected[0]) == ".csv" {
				args = append(args, "--output-format", "csv")
			}
			succeeds(t, testkit.Run(t, t.TempDir(), "", args...), testkit.Read(t, expected[0]))
		})
	}
}
