package httpapi

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/atoll/atoll/internal/testkit"
)

// tab is a page in a real browser.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// browse starts a browser, and fails the test if a script throws or the security policy blocks anything.
func browse(t *testing.T) tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testkit.Need(t, "chromium", "chromium-browser", "google-chrome")),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WindowSize(1200, 800))
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, _ = chromedp.NewContext(ctx)
	p := tab{t, ctx}
	p.do(chromedp.Navigate("about:blank"))
	console, ended := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(ended)
		for message, err := range console {
			if err == nil && message.Type != "debug" && !strings.Contains(message.Text, "Failed to load resource") { // which is any status of 400 or more
				t.Errorf("in the console: %+v", message)
			}
		}
	}()
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx)
		<-ended
	})
	return p
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	must(p.t, chromedp.Do(p.ctx, steps...))
}

func (p tab) open(s *site, hash string) {
	p.t.Helper()
	p.do(chromedp.Navigate("about:blank"), chromedp.Navigate("http://"+s.address+"/"+hash))
}

func (p tab) until(condition string) {
	p.t.Helper()
	defer func() {
		if p.t.Failed() {
			text, _ := chromedp.Run(p.ctx, chromedp.Evaluate[string]("document.body.innerText"))
			p.t.Logf("the page says:\n%.2000s", text)
		}
	}()
	testkit.Until(p.t, condition, func() bool {
		holds, err := chromedp.Run(p.ctx, chromedp.Evaluate[bool]("!!("+condition+")"))
		must(p.t, err)
		return holds
	})
}

// sees waits until the visible text of an element holds each of some texts.
func (p tab) sees(selector string, texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		p.until(fmt.Sprintf("[...document.querySelectorAll(%q)].some((e) => e.checkVisibility() && e.innerText.includes(%q))", selector, text))
	}
}

// press goes to an element with the Tab key, and types there. Nothing in these tests uses the mouse.
func (p tab) press(selector, keys string) {
	p.t.Helper()
	p.until(fmt.Sprintf("document.querySelector(%q)", selector))
	for range 100 {
		there, err := chromedp.Run(p.ctx, chromedp.Evaluate[bool](fmt.Sprintf("document.activeElement.matches(%q)", selector)))
		if must(p.t, err); there {
			p.do(chromedp.KeyEvent(keys))
			return
		}
		p.do(chromedp.KeyEvent(kb.Tab))
	}
	p.t.Fatalf("the keyboard does not reach %s", selector)
}

func TestPage(t *testing.T) {
	browser := browse(t)
	for name, test := range map[string]func(*testing.T, tab){
		"ListsMapsByGroupAndTag":          listsMaps,
		"PagesAndSearchesValues":          pagesValues,
		"ShowsDataExactlyAndAsText":       showsData,
		"RefreshAndReloadAreApart":        refreshesMap,
		"DrawsActorsAndTriesAMessage":     drawsActors,
		"AsksForTheToken":                 asksForToken,
		"SaysWhenNothingIsThereOrAnswers": saysWhenEmpty,
	} {
		t.Run(name, func(t *testing.T) { test(t, tab{t, browser.ctx}) })
	}
}

func listsMaps(t *testing.T, p tab) {
	s := serve(t, testkit.Read(t, exampleFile))
	p.open(s, "")
	p.sees(".group", "Plant", "Sensors", "Where each site is.", "8 rows", "unloaded")
	p.press(`.chip[href$="=calibration"]`, kb.Enter)
	p.until(`document.querySelectorAll(".map-row").length === 1`)
	p.press(".map-row", kb.Enter)
	p.sees(".settings", "Expiration", "5m", "gains.csv")
	s.do("GET /api/maps/Gains", "").has(200, `"state":"unloaded"`)
	p.press(`.tabs a[href$="values"]`, kb.Enter)
	p.sees("table", "vibration", "0.125")
}

func pagesValues(t *testing.T, p tab) {
	var rows []string
	for i := range 120 {
		rows = append(rows, fmt.Sprintf(`{"k":"M-%03d","area":"Hall %d"}`, i, i%2))
	}
	p.open(serve(t, staticMap(`"k"`, rows...)), "#/maps/M/values")
	for _, step := range [][4]string{
		{"#search", kb.Escape, "1–50 of 120 rows", "M-000"},
		{"#next", kb.Enter, "51–100 of", "M-050"},
		{"#next", kb.Enter, "101–120 of", "M-119"},
		{"#previous", kb.Enter, "51–100 of", "M-099"},
		{"#search", "hall 1", "1–50 of 60 matches", "M-001"},
		{"#search", "x", "No row matches", "hall 1x"},
	} {
		p.press(step[0], step[1])
		p.sees("main", step[2], step[3])
	}
}

func showsData(t *testing.T, p tab) {
	const markup = "<img src=x onerror=alert(1)>"
	s := serve(t, strings.ReplaceAll(`{"name": "@", "maps": [{"name": "M", "description": "@", "group": "@", "tags": ["@"], "sourceType": "static", "primaryKey": "k",
		"definition": [{"k": "@", "@": {"2": [1.50, "a\",]"], "1": {}}, "n": 9007199254740993}]}],
		"actors": [{"name": "@", "type": "lookup", "params": {"key": "k", "map": "M", "function": "enrich", "default": {"n": 12345678901234567890}}}]}`, "@", markup))
	noMarkup := func() { p.until(`!document.querySelector("img[src=x]")`) }
	p.open(s, "")
	p.sees(".map-row", markup)
	noMarkup()
	p.open(s, "#/maps/M/values")
	p.sees("th", markup)
	p.sees("td", markup, "9007199254740993", `{"2":[1.50,"a\",]"],"1":{}}`)
	noMarkup()
	p.open(s, "#/actors")
	p.press("#message", `{"k":"`+markup+`!"}`)
	p.press("#send", kb.Enter)
	p.sees("#result", markup, `"n": 12345678901234567890`)
	p.sees(".ranking", markup+"!")
	p.press("summary", kb.Enter)
	p.sees("details", "12345678901234567890")
	noMarkup()
}

func refreshesMap(t *testing.T, p tab) {
	s := serve(t, slowSpec)
	p.open(s, "#/maps/M/values")
	p.sees("main", "Loading the values", "loading")
	s.origin.rows <- ""
	p.sees(".failure", "the origin is down")
	s.origin.rows <- `{"k":"a","v":"first"}`
	p.press("#reload", kb.Enter)
	p.sees("table", "first")

	s.origin.rows <- `{"k":"a","v":"second"}`
	s.do("POST /api/maps/M/refresh", "").has(200)
	p.press("#refresh", kb.Enter)
	p.sees("table", "second")
	s.do("GET /api/maps/M", "").has(200, `"loads":2,`, `"refreshing":false`)

	s.origin.rows <- ""
	p.press("#reload", kb.Enter)
	p.sees("main", "older values are served", "stale", "second")
}

func drawsActors(t *testing.T, p tab) {
	s := serve(t, testkit.Read(t, exampleFile))
	p.open(s, "#/actors")
	p.until(`document.querySelectorAll(".node").length === 5 && document.querySelectorAll(".link").length === 4`)
	p.press("#message", `{"asset_id":"MCH-008","code":"E40"}`)
	p.press("#send", kb.Enter)
	p.sees("#result", "rejected by scale", `"cause": "belt slipping"`)
	p.until(`document.querySelector(".rate.flowing")`)
	p.sees(".node", "100% hits", "1 rejected")
	p.press(`.node[href$="only-faults"]`, kb.Enter)
	p.sees("#actor h2", "only-faults")
	p.press("#message", kb.End+"}")
	p.press("#send", kb.Enter)
	p.sees("#result", "invalid JSON")
	s.do("POST /api/actors", echoActor).has(201)
	p.sees(".node", "echo")

	p.do(chromedp.EmulateViewport(360, 700))
	defer p.do(chromedp.EmulateReset())
	p.until("innerWidth === 360 && document.documentElement.scrollWidth <= 360")
}

func asksForToken(t *testing.T, p tab) {
	p.open(serve(t, testkit.Read(t, exampleFile), func(s *setup) { s.Token = "secret" }), "#/maps/Sites/values")
	p.press("#token", "wrong"+kb.Enter)
	p.sees("form", "not accepted")
	p.press("#token", "secret"+kb.Enter)
	p.sees("table", "Rotterdam")
	p.do(chromedp.Reload())
	p.sees("table", "Rotterdam")
	p.press("#sign-out", kb.Enter)
	p.until(`document.querySelector("#token") && sessionStorage.length === 0 && !document.querySelector("table")`)
}

func saysWhenEmpty(t *testing.T, p tab) {
	s := serve(t, "")
	for hash, text := range map[string]string{"#/maps": "No maps yet", "#/actors": "No actors yet", "#/maps/X": "no map called “X”", "#/%": "no such page"} {
		p.open(s, hash)
		p.sees("main", text)
	}
	p.open(s, "")
	p.sees("main", "No maps yet")
	s.stop()
	p.sees("#offline", "cannot be reached")
	p.press(`.top a[href="#/actors"]`, kb.Enter)
	p.sees(".failure", "cannot be reached", "Try again")
}

var screenshots = flag.String("screenshots", "", "write a picture of each view to this `folder`; docs/images/page.png is actors-light-1200.png")

func TestScreenshots(t *testing.T) {
	if *screenshots == "" {
		t.Skip("needs -screenshots")
	}
	p, s := browse(t), serve(t, testkit.Read(t, exampleFile))
	var load strings.Builder
	for i := range 500 {
		asset := 1 + i%8
		if i%25 == 0 {
			asset = []int{42, 42, 42, 42, 17, 17, 9}[i/25%7]
		}
		fmt.Fprintf(&load, `{"asset_id":"MCH-%03d","sensor":"current","raw":%d,"code":"E%d"}`+"\n", asset, i, i%50)
	}
	s.do("POST /api/actors/add-asset/trigger", load.String()).has(200)
	failed := serve(t, `{"maps": [{"name": "M", "sourceType": "dynamic", "primaryKey": "k", "preload": true, "pipeline": [{"type": "file", "params": {"path": "absent.csv"}}]}]}`)
	for name, view := range map[string]struct {
		site *site
		hash string
	}{
		"maps": {s, "#/maps"}, "map": {s, "#/maps/Gains"}, "values": {s, "#/maps/Assets/values"}, "actors": {s, "#/actors"},
		"failed": {failed, "#/maps/M/values"}, "empty": {failed, "#/actors"}, "token": {serve(t, "", func(s *setup) { s.Token = "secret" }), ""},
	} {
		p.open(view.site, view.hash)
		p.until(`document.querySelector("h1") && !document.querySelector(".spinner")`)
		if name == "actors" {
			p.press("#message", `{"asset_id": "MCH-008", "sensor": "vibration", "raw": 19}`)
			p.press("#send", kb.Enter)
			p.until(`document.activeElement.blur() || document.querySelector("#result pre")`)
		}
		for _, scheme := range []string{"light", "dark"} {
			_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
			must(t, err)
			for _, width := range []int64{1200, 390} {
				p.do(chromedp.EmulateViewport(width, 700))
				testkit.Until(t, "rates show", func() bool {
					s.do("POST /api/actors/add-asset/trigger", load.String()).has(200)
					idle, _ := chromedp.Run(p.ctx, chromedp.Evaluate[bool](`!!document.querySelector(".node") && !(document.body.innerText.includes("K/s") && (innerWidth < 520) === (document.querySelector(".node").offsetWidth < 200))`))
					return !idle
				})
				picture, err := chromedp.Run(p.ctx, chromedp.FullScreenshot(100))
				must(t, err)
				must(t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%s-%d.png", name, scheme, width)), picture, 0o644))
			}
		}
	}
}
