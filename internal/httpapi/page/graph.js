// Draws linked actors from the top down.
import { path } from "./api.js";
import { h } from "./dom.js";

const height = 76, gapX = 16, gapY = 56, laneWidth = 8;

/** On a phone, two actors fit side by side. */
export const nodeWidth = () => (innerWidth < 520 ? 160 : 216);

/** Returns a drawing for each set of linked actors, and an empty link for each actor by name, for the caller to fill. */
export function drawGraph(actors) {
  const boxes = new Map(actors.map(({ name }) => [name, h("a", { class: "node", href: path`#/actors/${name}` })]));
  return { boxes, drawings: components(actors).map((part) => draw(part, boxes)) };
}

function components(actors) {
  const partOf = new Map(actors.map((actor) => [actor.name, actor.name]));
  const root = (name) => (partOf.get(name) === name ? name : root(partOf.get(name)));
  for (const actor of actors) for (const to of actor.links) partOf.set(root(to), root(actor.name));
  return [...new Set(actors.map(({ name }) => root(name)))].map((part) => actors.filter(({ name }) => root(name) === part));
}

/** Puts each actor in the row below its lowest feeder. Links that pass through a row get a lane there, so they cross no actor. */
function arrange(actors) {
  const depths = new Map();
  const depth = (name) => {
    if (!depths.has(name)) depths.set(name, Math.max(-1, ...actors.filter((from) => from.links.includes(name)).map((from) => depth(from.name))) + 1);
    return depths.get(name);
  };
  const rows = [], slots = new Map();
  for (const { name, links } of actors) {
    const own = [{ name, width: nodeWidth(), row: depth(name), above: [] }];
    for (let row = depth(name) + 1; row < Math.max(...links.map(depth)); row++) own.push({ width: laneWidth, row, above: [own.at(-1)] });
    for (const slot of own) (rows[slot.row] ??= []).push(slot);
    slots.set(name, own);
  }
  for (const { name, links } of actors) {
    for (const to of links) slots.get(to)[0].above.push(slots.get(name)[depth(to) - depth(name) - 1]);
  }
  const span = (row) => row.reduce((sum, slot) => sum + slot.width + gapX, -gapX);
  const total = Math.max(...rows.map(span));
  const pull = (slot) => slot.above.reduce((sum, from) => sum + from.x, 0) / (slot.above.length || 1);
  for (const row of rows) {
    const middle = row === rows[0] ? total / 2 : row.reduce((sum, slot) => sum + pull(slot), 0) / row.length;
    let left = Math.min(Math.max(middle - span(row) / 2, 0), total - span(row));
    for (const slot of row.sort((a, b) => pull(a) - pull(b))) {
      [slot.x, slot.y] = [left + slot.width / 2, slot.row * (height + gapY)];
      left += slot.width + gapX;
    }
  }
  return { slots: rows.flat(), width: total, height: rows.length * (height + gapY) - gapY };
}

function svg(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function draw(actors, boxes) {
  const plan = arrange(actors);
  const canvas = svg("svg", { width: plan.width, height: plan.height, "aria-hidden": "true" });
  const drawing = h("div", { class: "drawing" }, canvas);
  for (const { name, x, y, width, above } of plan.slots) {
    for (const from of above) {
      const middle = y - gapY / 2 - 3;
      canvas.append(svg("path", { class: "link", d: `M${from.x} ${y - gapY}C${from.x} ${middle} ${x} ${middle} ${x} ${y - 6}v${name ? 0 : height + 6}` }));
    }
    if (!name) continue;
    if (above.length > 0) canvas.append(svg("path", { class: "arrow", d: `M${x} ${y}l-5 -7h10z` }));
    Object.assign(boxes.get(name).style, { left: `${x - width / 2}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
    drawing.append(boxes.get(name));
  }
  return drawing;
}
