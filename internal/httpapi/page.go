package httpapi

import (
	"cmp"
	"embed"
	"net/http"
	"path"
)

var (
	//go:embed page
	page embed.FS
	//go:embed openapi.json
	description []byte
)

// policy lets the page load only its own files, and turn no text into markup or script.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// pageTypes does not ask package mime, whose answers depend on the machine.
var pageTypes = map[string]string{".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

func sendPage(c *call) error {
	name := cmp.Or(c.r.PathValue("file"), "index.html")
	content, err := page.ReadFile("page/" + name)
	if err != nil {
		return noRoute(c)
	}
	c.send(http.StatusOK, http.Header{
		"Content-Type":            {pageTypes[path.Ext(name)] + "; charset=utf-8"},
		"Content-Security-Policy": {policy},
		"Cache-Control":           {"no-cache"},
		"Referrer-Policy":         {"no-referrer"},
		"X-Content-Type-Options":  {"nosniff"},
	}, content)
	return nil
}

func sendDescription(c *call) error {
	c.send(http.StatusOK, jsonHeaders, description)
	return nil
}
