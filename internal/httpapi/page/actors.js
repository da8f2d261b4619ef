// The Actors page: the graph with live rates, and beside it the chosen actor.
import { call, get, path, poll } from "./api.js";
import { empty, figures, fill, h, notice } from "./dom.js";
import { count, percent, plural, rate } from "./format.js";
import { drawGraph, nodeWidth } from "./graph.js";
import { children, pretty } from "./json.js";
import { tryBox } from "./try.js";

export async function actorsView(at, signal) {
  const [summary, graph, detail, spec] = [h("p", { class: "muted" }), h("nav", { class: "card graph", "aria-label": "Actors" }), h("div", { class: "card", id: "actor" }), h("div")];
  const none = empty("No actors yet", "List them in a spec, or post one to ", h("code", {}, "/api/actors"), ".");
  const trial = tryBox(signal);
  const specBox = h("details", { class: "card", ontoggle: () => showSpec() }, h("summary", {}, "Spec"), spec);
  const columns = h("div", { class: "columns" }, graph, h("div", { class: "stack" }, detail, trial.element, specBox));
  let actors = [], boxes, shape, readAt, wanted = at.name, chosen;

  async function showSpec() {
    if (!specBox.open || !chosen) return;
    const { name } = chosen;
    const shown = await call(path`actors/${name}`, { signal }).then(({ text }) => pretty(children(text).get("spec")), (error) => notice("bad", error.message));
    if (name === chosen?.name) spec.replaceChildren(shown);
  }

  function draw() {
    const before = chosen?.name;
    chosen = wanted ? actors.find(({ name }) => name === wanted) : actors[0];
    [none.hidden, columns.hidden, trial.element.hidden, specBox.hidden] = [actors.length > 0, actors.length === 0, !chosen, !chosen];
    fill(summary, actors.length > 0 && `${plural(actors.length, "actor")} · rates are live, and counts are since the start`);
    for (const actor of actors) {
      fill(boxes.get(actor.name), nodeOf(actor));
      boxes.get(actor.name).ariaCurrent = actor === chosen ? "true" : null;
    }
    fill(detail, chosen ? detailOf(chosen) : empty(`There is no actor called “${wanted}”`, "It may have been removed. Choose another."));
    if (chosen && chosen.name !== before) {
      trial.aim(chosen.name);
      showSpec();
    }
  }

  await poll(signal, async () => {
    const fresh = await get("actors?spec=false", signal), now = performance.now();
    const earlier = new Map(actors.map((actor) => [actor.name, actor.in]));
    for (const actor of fresh) {
      if (actor.in >= earlier.get(actor.name)) actor.rate = (1000 * (actor.in - earlier.get(actor.name))) / (now - readAt);
    }
    [actors, readAt] = [fresh, now];
    const links = JSON.stringify([nodeWidth(), actors.map(({ name, links }) => [name, links])]);
    if (links !== shape) {
      const drawn = drawGraph(actors);
      [shape, boxes] = [links, drawn.boxes];
      graph.replaceChildren(h("div", {}, drawn.drawings));
      requestAnimationFrame(() => (graph.scrollLeft = (graph.scrollWidth - graph.clientWidth) / 2));
    }
    draw();
  });
  const go = (to) => {
    wanted = to.name;
    draw();
    detail.scrollIntoView({ block: "nearest" });
  };
  return { element: h("div", {}, h("div", { class: "heading" }, h("h1", {}, "Actors"), summary), none, columns), go };
}

const hitRate = ({ hits, misses, noKey }) => percent(hits, hits + misses + noKey);

const nodeOf = (actor) => [
  h("strong", { title: actor.name }, actor.name),
  h("span", { class: "muted" }, [actor.type, ...new Set(actor.maps)].join(" · ")),
  h("span", { class: "live" },
    h("span", { class: actor.rate > 0 ? "rate flowing" : "rate" }, rate(actor.rate)),
    actor.connected === false ? h("span", { class: "error-text" }, "not connected")
      : actor.rejected > 0 ? h("span", { class: "error-text" }, `${count(actor.rejected)} rejected`)
      : actor.lookups && actor.in > 0 && h("span", {}, `${hitRate(actor.lookups)} hits`)),
];

const links = (label, section, names) =>
  names.length > 0 && h("span", {}, `${label} `, [...new Set(names)].map((name, i) => [i > 0 && ", ", h("a", { href: path`#/${section}/${name}` }, name)]));

const detailOf = (actor) => [
  h("header", {},
    h("div", { class: "line" }, h("h2", {}, actor.name),
      [actor.type, actor.role !== "compute" && actor.role, actor.spawned && "spawned"].map((tag) => tag && h("span", { class: "tag" }, tag)),
      "connected" in actor && h("span", { class: `badge ${actor.connected ? "good" : "bad"}` }, actor.connected ? "connected" : "not connected")),
    h("p", { class: "line muted" }, links("Reads", "maps", actor.maps), links("Emits to", "actors", actor.links))),
  figures(["Rate", rate(actor.rate)], ["In", count(actor.in)], ["Out", count(actor.out)], ["Rejected", count(actor.rejected)]),
  actor.lookups && [
    figures(["Hit rate", hitRate(actor.lookups)], ["Hits", count(actor.lookups.hits)], ["Misses", count(actor.lookups.misses)], ["No key", count(actor.lookups.noKey)]),
    ranking("Most missed keys", actor.lookups.missedKeys),
    actor.lookups.conflicts.length > 0 && ranking("Fields where the message and the table differ", actor.lookups.conflicts),
  ],
];

const ranking = (title, counts) => h("section", { class: "ranking" }, h("h3", {}, title),
  counts.length === 0 ? h("p", { class: "muted" }, "None so far.") : h("ol", {}, counts.map(({ key, count: n }) =>
    h("li", {}, h("code", { title: key }, key || '""'), h("progress", { max: counts[0].count, value: n, "aria-hidden": "true" }), h("span", {}, count(n))))));
