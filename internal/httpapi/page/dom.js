// Building blocks of the views. Text is only ever added as text.

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** Makes an element. An attribute that starts with "on" is a listener; false and absent values and children are left out. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

/** Replaces the children of parent. Live views call it often, so it keeps the nodes that are the same, and with them focus and selection. */
export function fill(parent, ...children) {
  patch(parent, h("div", {}, children));
}

function patch(old, next) {
  const wanted = [...next.childNodes];
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
  wanted.forEach((node, i) => {
    const there = old.childNodes[i];
    if (!there) old.append(node);
    else if (there.isEqualNode(node)) return;
    else if (there.cloneNode().isEqualNode(node.cloneNode())) patch(there, node);
    else there.replaceWith(node);
  });
}

export const loading = (text) => h("div", { class: "state", role: "status" }, h("span", { class: "spinner" }), h("p", {}, text));

export const empty = (title, ...advice) => h("div", { class: "state" }, h("h2", {}, title), h("p", {}, advice));

export const failure = (title, error, retry) =>
  h("div", { class: "state failure", role: "alert" }, h("h2", {}, title), h("p", {}, error.message), h("button", { onclick: retry }, "Try again"));

export const notice = (tone, ...text) => h("p", { class: `notice ${tone}` }, text);

const tones = { ready: "good", loading: "busy", stale: "warn", failed: "bad" };

export const stateBadge = (map) =>
  h("span", { class: `badge ${tones[map.state] ?? ""}` }, map.state, map.refreshing && map.state !== "loading" && ", refreshing");

/** A row of figures, from pairs of a label and a value. */
export const figures = (...pairs) =>
  h("dl", { class: "figures" }, pairs.filter(Boolean).map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value))));

/** A button that shows that it is busy, and takes no second click, until action has ended. It keeps the focus meanwhile. */
export function actionButton(label, attributes, action) {
  const button = h("button", { type: "button", ...attributes }, label);
  button.addEventListener("click", async () => {
    if (button.hasAttribute("aria-busy")) return;
    button.setAttribute("aria-busy", "true");
    try {
      await action();
    } finally {
      button.removeAttribute("aria-busy");
    }
  });
  return button;
}
