package main

import (
	"fmt"
	"strings"

	"github.com/atoll/atoll/bench/internal/workload"
)

// tool joins events.ndjson with table.csv into the file out, itself or through stdout.
type tool struct {
	name, stdout string
	command      []string
}

// tools returns Atoll and then its peers, each written the fastest way found.
func tools(atoll string, prefix bool) []tool {
	match, jqFind, millerFind := "exact", `$t[.device_id]`, ""
	if prefix {
		match = "startswith"
		jqFind = `(.device_id as $k | $t[$k[:8]] // $t[$k[:7]] // $t[$k[:6]] // $t[$k[:5]] // $t[$k[:4]] // $t[$k[:3]])`
		millerFind = `if (FILENUM == 1) { @t[$id] = mapexcept($*, "id") } else {
			for (int n = 8; n >= 3; n -= 1) { k = truncate($device_id, n); if (haskey(@t, k)) { $* = mapsum($*, @t[k]); break } } }
			filter FILENUM == 2`
	}
	miller := []string{"mlr", "--no-hash-records", "--jsonl", "join", "-i", "csv", "--ur", "-f", "table.csv", "-l", "id", "-r", "device_id", "-j", "device_id", "events.ndjson"}
	if prefix { // its join is exact only, and one run reads one format
		miller = []string{"sh", "-c", `mlr -S --icsv --ojsonl cat table.csv >t.jsonl && exec mlr --no-hash-records --jsonl put "$0" t.jsonl events.ndjson`, millerFind}
	}
	return []tool{
		{"Atoll", "", []string{atoll, "lookup", "--table", "table.csv", "--primary-key", "id", "--key", "device_id", "--match", match, "-o", "out", "events.ndjson"}},
		{"DuckDB", "", duckDB(prefix, false)},
		{"DuckDB, sorted", "", duckDB(prefix, true)},
		{"Miller", "out", miller},
		{"jq", "out", []string{"jq", "-nc", "--rawfile", "csv", "table.csv", `
			([$csv | split("\n")[1:-1][] | split(",") | {key: .[0], value: {site: .[1], owner: .[2], model: .[3], tier: .[4]}}] | from_entries) as $t
			| inputs | . + ` + jqFind, "events.ndjson"}},
	}
}

// duckDB never parses an event into columns: it pastes a row's ready-made text onto the raw
// line, with the table forced to be the side that is hashed. Only a sort keeps the order.
func duckDB(prefix, sorted bool) []string {
	joins, tails := "LEFT JOIN rendered r ON r.id = e.device", []string{"r.tail"}
	if prefix {
		joins, tails = "", nil
		for n := 8; n >= 3; n-- {
			joins += fmt.Sprintf(" LEFT JOIN (SELECT * FROM rendered WHERE length(id) = %[1]d) r%[1]d ON r%[1]d.id = left(e.device, %[1]d)", n)
			tails = append(tails, fmt.Sprintf("r%d.tail", n))
		}
	}
	var pairs []string
	for _, column := range workload.Columns {
		pairs = append(pairs, fmt.Sprintf("'%[1]s', %[1]s", column))
	}
	position, order := "", ""
	if sorted {
		position, order = ", row_number() OVER () AS place", "ORDER BY e.place"
	}
	return []string{"duckdb", "-c", fmt.Sprintf(`
		SET autoinstall_known_extensions = false;
		SET disabled_optimizers = 'join_order,build_side_probe_side';
		CREATE TABLE rendered AS
			SELECT id, ',' || substr(json_object(%s)::VARCHAR, 2) AS tail FROM read_csv('table.csv', header = true, all_varchar = true);
		COPY (
			SELECT CASE WHEN %[2]s IS NULL THEN e.line ELSE left(e.line, -1) || %[2]s END
			FROM (SELECT json::VARCHAR AS line, json->>'device_id' AS device %s FROM read_ndjson_objects('events.ndjson')) e %s %s
		) TO 'out' (FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER E'\x01')`,
		strings.Join(pairs, ", "), "coalesce("+strings.Join(tails, ", ")+")", position, joins, order)}
}
