// Chooses the view by the address, and asks for the token when the server wants one.
import { actorsView } from "./actors.js";
import { get, token } from "./api.js";
import { empty, failure, h, loading, notice } from "./dom.js";
import { mapView } from "./map.js";
import { mapsView } from "./maps.js";

const main = document.querySelector("main");
const signOut = document.getElementById("sign-out");

// A view is {element, go}: go, if it has one, takes a new address that the same view can show.
let current = { key: null, end: new AbortController() };

function address() {
  const [where, query] = location.hash.replace(/^#\/?/, "").split("?");
  const params = new URLSearchParams(query);
  try {
    const [section, name, tab] = where.split("/").map(decodeURIComponent);
    return { section: section || "maps", name, tab, params };
  } catch {
    return { section: "unknown", params };
  }
}

function open(at, signal) {
  if (at.section === "actors") return actorsView(at, signal);
  if (at.section === "maps") return (at.name ? mapView : mapsView)(at, signal);
  return { element: empty("There is no such page", h("a", { href: "#/maps" }, "Go to the maps")) };
}

function begin(key) {
  current.end.abort();
  current = { key, end: new AbortController() };
  signOut.hidden = !token.get();
  return current;
}

async function show() {
  const at = address();
  const key = at.section === "maps" ? `maps/${at.name ?? ""}` : at.section;
  document.title = [at.name, at.section === "actors" ? "Actors" : "Maps", "Atoll"].filter(Boolean).join(" · ");
  if (key === current.key && current.go) return current.go(at);
  const moved = current.key !== null;
  const mine = begin(key), { signal } = mine.end;
  for (const link of document.querySelectorAll(".top nav a")) link.ariaCurrent = link.hash === `#/${at.section}` ? "page" : null;
  main.replaceChildren(loading("Loading…"));
  try {
    const [view, server] = await Promise.all([open(at, signal), get("server", signal)]);
    if (signal.aborted) return;
    document.getElementById("spec-name").textContent = server.name;
    mine.go = view.go;
    main.replaceChildren(view.element);
    if (moved) main.focus({ preventScroll: true });
  } catch (error) {
    if (signal.aborted) return;
    main.replaceChildren(error.status === 404
      ? empty(`There is no map called “${at.name}”`, h("a", { href: "#/maps" }, "See all maps"))
      : failure("This page could not be loaded", error, show));
  }
}

function askForToken() {
  const refused = token.get() !== null;
  token.clear();
  begin(null);
  const field = h("input", { id: "token", type: "password", required: "", autocomplete: "current-password", pattern: "[ -~]+" });
  const submit = (event) => {
    event.preventDefault();
    token.set(field.value.trim());
    show();
  };
  main.replaceChildren(h("form", { class: "card sign-in", onsubmit: submit },
    h("h1", {}, "Sign in"),
    h("p", { class: "muted" }, "This server needs the token that it was given in ", h("code", {}, "ATOLL_TOKEN"), "."),
    refused && h("div", { role: "alert" }, notice("bad", "That token was not accepted.")),
    h("label", { for: "token" }, "Token"), field,
    h("button", { class: "primary" }, "Continue")));
  field.focus();
}

signOut.addEventListener("click", () => {
  token.clear();
  askForToken();
});
addEventListener("unauthorized", askForToken);
addEventListener("hashchange", show);
show();
