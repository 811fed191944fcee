// Starts the console, and chooses the screen for the address.

import { takeToken } from "./lib/api.js";
import { h, patch } from "./lib/dom.js";
import { followLinks, go } from "./lib/place.js";
import { show } from "./lib/screen.js";
import { keepUp, store } from "./lib/store.js";
import { everything } from "./pages/all.js";
import { graph } from "./pages/graph.js";
import { inbox } from "./pages/inbox.js";
import { objectPage } from "./pages/object.js";
import { replay } from "./pages/replay.js";
import { empty, heading, loading } from "./parts/basics.js";
import { countOfNeeds, frame } from "./parts/frame.js";

const OBJECT = /^\/(environment\/[^/]+|(?:stack|release|proposal|repository)\/[^/]+\/[^/]+)\/?([^/]*)$/;

/** @returns {Page} */
function page() {
  if (store.replay) return replay();
  if (!store.cluster?.revision) {
    const hasFailed = store.trouble !== undefined || store.cluster?.coverage.connection.state === "lost";
    return {
      title: "Connecting",
      content: [heading("Terrace"), hasFailed ? empty("Nothing has been read yet.") : loading()],
    };
  }
  const [, key, tab = ""] = OBJECT.exec(location.pathname) ?? [];
  if (key) return objectPage(key, tab);
  const screen = { "/": inbox, "/all": everything, "/graph": graph }[location.pathname];
  const home = h("a", { href: "/" }, "See what needs you");
  return screen?.() ?? { title: "Not found", content: [heading("There is no such screen"), empty(home)] };
}

/**
 * `/` goes to the search, and `j` and `k` go down and up a list.
 *
 * @param {KeyboardEvent} event
 */
function followKey(event) {
  const isTyping = event.target instanceof Element && event.target.closest("input, select, dialog") !== null;
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/") {
    event.preventDefault();
    if (!document.querySelector("input.search")) go("/all");
    queueMicrotask(() => /** @type {HTMLElement | null} */ (document.querySelector("input.search"))?.focus());
  } else if (event.key === "j" || event.key === "k") {
    const stops = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[data-stop]")]);
    const from = document.activeElement?.closest("[data-stop]") ?? document.querySelector("[data-stop][aria-current]");
    const next = stops[stops.indexOf(/** @type {HTMLElement} */ (from)) + (event.key === "j" ? 1 : -1)];
    next?.focus();
    if (next?.dataset.stop === "follow") next.click();
  }
}

await takeToken();
addEventListener("hashchange", takeToken);
addEventListener("keydown", followKey);
followLinks();
show(() => {
  const [{ title, content }, count] = [page(), store.cluster ? countOfNeeds() : 0];
  document.title = `${count > 0 ? `(${count}) ` : ""}${title} · Terrace`;
  patch(document.getElementById("console") ?? document.body, frame(content));
});
keepUp();
