// The Values tab: a row per entry and a column per field, paged and searchable.
import { call, path } from "./api.js";
import { empty, failure, h, loading } from "./dom.js";
import { count, plural } from "./format.js";
import { children, elements, kind, plain } from "./json.js";

const pageSize = 50, mostColumns = 200, mostText = 2000;

export function valuesPanel(url, map, signal) {
  const key = [map.primaryKey].flat();
  const first = () => [{ after: "", skipped: 0 }];
  let pages = first(), following = null, pending, typing;

  const search = h("input", { type: "search", id: "search", placeholder: "Search keys and values", "aria-label": "Search keys and values" });
  const range = h("span", { class: "muted", id: "range", role: "status" });
  const body = h("div", {}, loading("Loading the values…"));
  // aria-disabled, since a disabled button would lose the focus on the last page.
  const pager = (label, move) => h("button", { id: label.toLowerCase(), "aria-disabled": "true", onclick: ({ target }) => {
    if (target.ariaDisabled === "true" || body.ariaBusy) return;
    move();
    load();
  } }, label);
  const previous = pager("Previous", () => pages.pop()), next = pager("Next", () => pages.push(following));

  async function load() {
    pending?.abort();
    const mine = (pending = new AbortController()), { after, skipped } = pages.at(-1), q = search.value;
    body.ariaBusy = "true";
    try {
      const { text } = await call(url + path`/values?limit=${pageSize}&q=${q}&after=${after}`, { signal: AbortSignal.any([signal, mine.signal]) });
      const page = children(text), entries = elements(page.get("entries")), total = +page.get("total"), last = JSON.parse(page.get("next"));
      if (entries.length === 0 && pages.length > 1) { // the map has shrunk
        pages = first();
        return load();
      }
      following = last === null ? null : { after: last, skipped: skipped + entries.length };
      range.textContent = total ? `${count(skipped + 1)}–${count(skipped + entries.length)} of ${q ? plural(total, "match", "matches") : plural(total, "row")}` : "";
      if (total) body.replaceChildren(table(key, JSON.parse(page.get("columns")), entries));
      else body.replaceChildren(q ? empty("No row matches", `No key or value holds “${q}”.`) : empty("This map is empty", "Its source gave no rows."));
    } catch (error) {
      if (error.name === "AbortError") return;
      [following, range.textContent] = [null, ""];
      body.replaceChildren(failure("The values could not be loaded", error, load));
    }
    [body.ariaBusy, previous.ariaDisabled, next.ariaDisabled] = [null, pages.length === 1, !following];
  }

  search.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(() => {
      pages = first();
      load();
    }, 200);
  });
  const element = h("div", { class: "card" }, h("div", { class: "toolbar" }, search, range, h("div", { class: "actions" }, previous, next)), body);
  return { element, load };
}

function table(key, all, entries) {
  const columns = [...key, ...all.filter((name) => !key.includes(name))].slice(0, mostColumns);
  const rows = entries.map((entry) => children(children(entry).get("row")));
  const isNumeric = (name) => rows.every((row) => /^[-\dn]/.test(row.get(name) ?? "null"));
  const classes = columns.map((name) => (key.includes(name) ? "key" : isNumeric(name) ? "right" : ""));
  return h("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": "Values" }, h("table", {},
    all.length > mostColumns && h("caption", {}, `The first ${mostColumns} of ${count(all.length)} columns`),
    h("thead", {}, h("tr", {}, columns.map((name, i) => h("th", { scope: "col", class: classes[i] }, name, key.includes(name) && h("span", { class: "tag" }, "key"))))),
    h("tbody", {}, rows.map((row) => h("tr", {}, columns.map((name, i) => h("td", { class: classes[i] }, cell(row.get(name)))))))));
}

function cell(text) {
  if (text === undefined) return null;
  const shown = plain(text);
  return h("div", { class: text === "null" ? "muted" : kind(text) }, shown.length > mostText ? `${shown.slice(0, mostText)}…` : shown);
}
