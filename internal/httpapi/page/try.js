// The box that sends a message to an actor, and shows what comes out.
import { call, path } from "./api.js";
import { actionButton, h, notice } from "./dom.js";
import { plural, seconds } from "./format.js";
import { children, elements, pretty } from "./json.js";

export function tryBox(signal) {
  let actor;
  const field = h("textarea", { id: "message", rows: 2, spellcheck: "false", autocapitalize: "off", placeholder: '{"id": "…"}' });
  const result = h("div", { id: "result", role: "status" });
  const send = actionButton("Send", { id: "send", class: "primary", title: "Ctrl+Enter" }, async () => {
    if (!field.value.trim()) return result.replaceChildren(notice("warn", "Type a JSON message first."));
    const start = performance.now();
    try {
      const reply = await call(path`actors/${actor}/trigger`, { method: "POST", body: field.value, accept: [422], signal });
      result.replaceChildren(h("div", {}, outcome(reply, seconds((performance.now() - start) / 1000))));
    } catch (error) {
      result.replaceChildren(notice("bad", error.message));
    }
  });
  field.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) send.click();
  });
  const hint = h("span", { class: "muted" });
  const aim = (name) => {
    actor = name;
    hint.textContent = `It enters at ${name} as a real message, and reaches any sink after it.`;
    result.replaceChildren();
  };
  const element = h("div", { class: "card try" }, h("h3", {}, h("label", { for: "message" }, "Try a message")), field, h("div", { class: "split" }, hint, send), result);
  return { element, aim };
}

function outcome({ status, text }, took) {
  if (status === 204) return notice("", "Nothing came out: the message was filtered out, or a sink took it.");
  if (status === 200) return [h("p", { class: "muted" }, `${plural(text.split("\n").length - 1, "message")} came out in ${took}`), pretty(text)];
  const report = children(text), output = elements(report.get("output"));
  return [
    JSON.parse(report.get("rejected")).map(({ line, actor, error }) => notice("bad", h("strong", {}, `Line ${line} was rejected by ${actor}: `), error)),
    output.length > 0 && pretty(output.join("\n")),
  ];
}
