// The list of maps, by group, filtered by tag.
import { get, path, poll } from "./api.js";
import { empty, fill, h, stateBadge } from "./dom.js";
import { ago, bytes, plural } from "./format.js";

export async function mapsView(at, signal) {
  const element = h("div");
  let maps = [], tag;
  const draw = () => {
    const tags = [...new Set(maps.flatMap((map) => map.tags))].sort();
    const shown = maps.filter((map) => !tag || map.tags.includes(tag));
    fill(element,
      h("div", { class: "heading" }, h("h1", {}, "Maps"), h("p", { class: "muted" }, maps.length > 0 && summary(maps))),
      tags.length > 0 && h("nav", { class: "chips", "aria-label": "Filter by tag" }, [null, ...tags].map(chip)),
      maps.length === 0
        ? empty("No maps yet", "Declare them under ", h("code", {}, '"maps"'), " in a spec, and run ", h("code", {}, "atoll serve spec.json"), ".")
        : shown.length === 0 && empty(`No map has the tag “${tag}”`, h("a", { href: "#/maps" }, "Show all maps")),
      groups(shown));
    // fill replaces a chip whose state has changed, so the focus is put back.
    return element.querySelector(".chip[aria-current]");
  };
  const chip = (name) => h("a", { class: "chip", href: name ? path`#/maps?tag=${name}` : "#/maps", "aria-current": name === tag && "true" }, name ?? "All");
  const go = (to) => {
    tag = to.params.get("tag") || null;
    draw()?.focus();
  };
  tag = at.params.get("tag") || null;
  await poll(signal, async () => {
    maps = await get("maps", signal);
    draw();
  });
  return { element, go };
}

function summary(maps) {
  const total = (field) => maps.reduce((sum, map) => sum + map[field], 0);
  return `${plural(maps.length, "map")} · ${plural(total("rows"), "row")} · ${bytes(total("bytes"))} in memory`;
}

function groups(maps) {
  const names = [...new Set(maps.map((map) => map.group))].sort((a, b) => !a - !b || a.localeCompare(b));
  return names.map((name) => h("section", { class: "group" },
    (name || names.length > 1) && h("h2", {}, name || "No group"),
    h("div", { class: "card" }, maps.filter((map) => map.group === name).map(row))));
}

const row = (map) => h("a", { class: "map-row", href: path`#/maps/${map.name}` },
  h("div", { class: "about" },
    h("div", { class: "line" }, h("strong", {}, map.name), map.tags.map((tag) => h("span", { class: "tag" }, tag))),
    map.description && h("p", { class: "muted" }, map.description),
    map.lastError && h("p", { class: "error-text" }, map.lastError)),
  h("div", { class: "size" },
    h("span", {}, map.loadedAt ? plural(map.rows, "row") : "Not loaded"),
    h("span", { class: "muted" }, map.sourceType, map.loadedAt && ` · ${ago(map.loadedAt)}`)),
  stateBadge(map));
