package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/atoll/atoll/internal/testkit"
)

var (
	// A block may be followed at once by what it prints, or by a table of messages in and out.
	codeBlock = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n|\n(\\| In \\| Out (?:[^\n]+\n)+))?")
	inAndOut  = regexp.MustCompile("(?m)^\\| `(.*?)` \\| `(.*?)` \\|")
	variable  = regexp.MustCompile(`\{\{Env\.(\w+)\}\}`)
	link      = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug = regexp.MustCompile(`[^\w -]`)
)

func eachPage(t *testing.T, check func(t *testing.T, path, text string)) {
	t.Helper()
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*.md", "examples/*/*.md"} {
		pages, _ := filepath.Glob(filepath.Join(testkit.Root(), pattern))
		for _, path := range pages {
			name, _ := filepath.Rel(testkit.Root(), path)
			t.Run(name, func(t *testing.T) { check(t, path, testkit.Read(t, path)) })
		}
	}
}

func TestDocsWork(t *testing.T) {
	eachPage(t, func(t *testing.T, _, text string) {
		for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
			switch language, code, prints, table := block[1], block[2], block[3], block[4]; {
			case language == "sh":
				runScript(t, testkit.Root(), code, prints)
			case language == "json":
				checkSpec(t, code, table)
			case language == "go" && strings.HasPrefix(code, "package main"):
				runAsOwnModule(t, code, prints)
			}
		}
	})
}

func runScript(t *testing.T, dir, script, want string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), testkit.Need(t, "sh"), "-ec", script)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(os.Environ(), "PATH="+filepath.Dir(testkit.Atoll(t))+string(filepath.ListSeparator)+os.Getenv("PATH"))
	got, err := cmd.Output()
	if err != nil || want != "" && string(got) != want {
		t.Errorf("%s%v %s\n got %s\nwant %s", script, err, &stderr, got, want)
	}
	return string(got)
}

func checkSpec(t *testing.T, spec, table string) {
	t.Helper()
	for _, name := range variable.FindAllStringSubmatch(spec, -1) {
		t.Setenv(name[1], "placeholder")
	}
	dir := folder(t, "doc.json", spec)
	succeeds(t, testkit.Run(t, dir, "", "check", "doc.json"), "doc.json: ok\n")
	for _, row := range inAndOut.FindAllStringSubmatch(table, -1) {
		if got := testkit.Run(t, dir, row[1], "run", "doc.json"); got.Stdout != row[2]+"\n" {
			t.Errorf("%s gives %+v, not %s", row[1], got, row[2])
		}
	}
}

// runAsOwnModule also holds that a user of the library links no driver unasked.
func runAsOwnModule(t *testing.T, program, want string) {
	t.Helper()
	const module = "github.com/atoll/atoll"
	ours := testkit.Read(t, filepath.Join(testkit.Root(), "go.mod"))
	dir := folder(t, "main.go", program, "go.sum", testkit.Read(t, filepath.Join(testkit.Root(), "go.sum")),
		"go.mod", strings.Replace(ours, module, "example.com/user", 1)+fmt.Sprintf("require %s v0.0.0\nreplace %[1]s => %q\n", module, testkit.Root()))
	runScript(t, dir, "go run .", want)
	if driver := regexp.MustCompile(`.*(franz-go|nats-io|paho|pgx|sqlite).*`).FindString(runScript(t, dir, "go list -deps .", "")); driver != "" {
		t.Errorf("it links %s", driver)
	}
}

func TestLinksInDocsLeadSomewhere(t *testing.T) {
	eachPage(t, func(t *testing.T, path, text string) {
		for _, to := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(text, ""), -1) {
			target := filepath.Join(filepath.Dir(path), cmp.Or(to[1], filepath.Base(path)))
			_, err := os.Stat(target)
			found := err == nil
			if found && to[2] != "" {
				found = false
				for _, h := range heading.FindAllStringSubmatch(testkit.Read(t, target), -1) {
					found = found || strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == to[2]
				}
			}
			if !found {
				t.Errorf("nothing is at %s", to[0])
			}
		}
	})
}
