// One map: its status and settings, and its values.
import { call, path, poll } from "./api.js";
import { actionButton, figures, fill, h, notice, stateBadge } from "./dom.js";
import { ago, bytes, count, seconds } from "./format.js";
import { children, kind, plain, pretty } from "./json.js";
import { valuesPanel } from "./values.js";

export async function mapView(at, signal) {
  const url = path`maps/${at.name}`;
  const [title, status, settings, outcome] = [h("div"), h("div"), h("div"), h("div", { role: "status" })];
  let map, values;
  const update = async () => {
    const { text } = await call(url, { signal });
    map = JSON.parse(text);
    fill(title, h("div", { class: "line" }, h("h1", {}, map.name), stateBadge(map)), map.description && h("p", { class: "muted" }, map.description));
    fill(status, statusOf(map));
    fill(settings, settingsOf(map, children(text)));
  };
  await poll(signal, update);

  const act = (action) => async () => {
    fill(outcome);
    try {
      await action();
      await update();
      if (!panel.contains(settings)) await values.load();
    } catch (error) {
      fill(outcome, notice("bad", error.message));
    }
  };
  const reload = async () => {
    const { rows } = JSON.parse((await call(`${url}/refresh`, { method: "POST", signal })).text);
    fill(outcome, notice("good", `Loaded again from its source. Rows: ${count(rows)}.`));
  };

  const panel = h("div");
  const tabs = [["", "Settings"], ["/values", "Values"]].map(([to, label]) => h("a", { href: `#/${url}${to}` }, label));
  const go = (to) => {
    const onValues = to.tab === "values";
    tabs.forEach((tab, i) => (tab.ariaCurrent = i === +onValues ? "page" : null));
    if (onValues) (values ??= valuesPanel(url, map, signal)).load(); // only now, because it loads the map
    panel.replaceChildren(onValues ? values.element : settings);
  };
  go(at);
  const element = h("div", {},
    h("a", { class: "back", href: "#/maps" }, "← All maps"),
    h("div", { class: "heading split" }, title, h("div", { class: "actions" },
      actionButton("Refresh", { id: "refresh", title: "Show the current state again" }, act(() => {})),
      map.sourceType === "dynamic" && actionButton("Reload from source", { id: "reload", class: "primary", title: "Run the map's pipeline now" }, act(reload)))),
    outcome, status, h("nav", { class: "tabs", "aria-label": "Map" }, tabs), panel);
  return { element, go };
}

const statusOf = (map) => [
  map.lastError && notice(map.state === "stale" ? "warn" : "bad",
    h("strong", {}, map.state === "stale" ? "The last refresh failed, so older values are served. " : "The last load failed. "), map.lastError),
  h("div", { class: "card" }, figures(
    ["Rows", map.loadedAt ? count(map.rows) : "–"],
    ["Memory", map.loadedAt ? bytes(map.bytes) : "–"],
    ["Loaded", map.loadedAt ? h("time", { datetime: map.loadedAt, title: new Date(map.loadedAt).toLocaleString() }, ago(map.loadedAt)) : "not yet"],
    ["Last load took", map.loads + map.failedLoads > 0 ? seconds(map.loadSeconds) : "–"],
    ["Loads", count(map.loads)],
    ["Failed loads", count(map.failedLoads)])),
];

// shownAbove are the fields that the title and the status have.
const shownAbove = ["name", "description", "state", "refreshing", "rows", "bytes", "loadedAt", "lastError", "loads", "failedLoads", "loadSeconds"];

function settingsOf(map, fields) {
  const value = (name, text) => {
    if (name === "tags") return h("div", { class: "line" }, map.tags.map((tag) => h("a", { class: "tag", href: path`#/maps?tag=${tag}` }, tag)));
    if (name === "primaryKey") return [map.primaryKey].flat().join(", ");
    return kind(text) === "nested" ? pretty(text) : plain(text);
  };
  const label = (name) => name[0].toUpperCase() + name.slice(1).replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);
  const set = [...fields].filter(([name, text]) => !shownAbove.includes(name) && text !== '""' && text !== "[]");
  return h("dl", { class: "card settings" }, set.map(([name, text]) => h("div", {}, h("dt", {}, label(name)), h("dd", {}, value(name, text)))));
}
