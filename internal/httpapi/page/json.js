// Reads valid JSON as text, so that numbers keep every digit and fields keep their order.
import { h } from "./dom.js";

const tokens = (text) => text.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s{}[\],:"]+/g);
const opens = (token) => token === "{" || token === "[";
const closes = (token) => token === "}" || token === "]";

/** Returns a Map of the text of each member of an object by name, or of each element of an array by index. */
export function children(text) {
  const found = new Map();
  let depth = 0, name = null, start = -1;
  for (const { 0: token, index } of tokens(text)) {
    if (depth === 1 && token === ":") {
      [name, start] = [JSON.parse(text.slice(start, index)), -1];
    } else if (depth === 1 && (token === "," || closes(token))) {
      if (start >= 0) found.set(name ?? found.size, text.slice(start, index).trim());
      start = -1;
    } else if (depth === 1 && start < 0) {
      start = index;
    }
    depth += opens(token) - closes(token);
  }
  return found;
}

export const elements = (text) => [...children(text).values()];

export function kind(text) {
  if (text[0] === '"') return "string";
  if (opens(text[0])) return "nested";
  return /^[-\d]/.test(text) ? "number" : "word";
}

/** A string's own text, or any other value's JSON. */
export const plain = (text) => (kind(text) === "string" ? JSON.parse(text) : text);

const mostTokens = 20000;

/** Returns a block that shows one or more values, indented and coloured. */
export function pretty(text) {
  const block = h("pre", { class: "json", tabindex: 0 });
  let depth = 0, before = "", count = 0;
  for (const { 0: token, index } of tokens(text)) {
    if (++count > mostTokens) {
      block.append("\n… the rest is too long to show");
      break;
    }
    depth -= closes(token);
    if (closes(token) ? !opens(before) : before && (opens(before) || before === "," || depth === 0)) block.append("\n" + "  ".repeat(depth));
    if (/^[{}[\],:]/.test(token)) block.append(token === ":" ? ": " : token);
    else block.append(h("span", { class: text[index + token.length] === ":" ? "name" : kind(token) }, token));
    depth += opens(token);
    before = token;
  }
  return block;
}
