package main

import "fmt"

// draw returns a bar chart of events a second, in colours that suit a light or a dark page.
func draw(results []result) []byte {
	const left, longest, step = 190, 420, 20
	fastest := results[0].seconds
	for _, r := range results {
		fastest = min(fastest, r.seconds)
	}
	var body []byte
	y := 24
	for i, r := range results {
		colour := "#8b949e"
		if i == 0 || r.workload != results[i-1].workload {
			y, colour = y+step/2, "#0f9d8f"
			body = fmt.Appendf(body, `<text x="0" y="%d" font-weight="bold">%s</text>`+"\n", y+12, r.workload)
		}
		width := longest * fastest / r.seconds
		body = fmt.Appendf(body, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%.1f" height="15" fill="%s"/><text x="%.1f" y="%[2]d">%.2[9]f</text>`+"\n",
			left-8, y+12, r.tool, left, y, width, colour, left+width+6, float64(*events)/r.seconds/1e6)
		y += step
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="680" height="%d" font-family="sans-serif" font-size="13" fill="#768390">
<text x="0" y="14">Million events a second, with the table's load included</text>
%s</svg>
`, y+4, body)
}
