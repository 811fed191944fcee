// Puts a screen in its frame: the bar at the top, and what must be said about the connection.

import { recall, remember } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { redraw } from "../lib/screen.js";
import { isLive, store } from "../lib/store.js";
import { sentence } from "../lib/words.js";
import { icon, notice, prose, when } from "./basics.js";
import { dialog, toast } from "./deeds.js";

const THEMES = ["auto", "light", "dark"];
let theme = recall("terrace-theme") ?? "auto";

export function countOfNeeds() {
  return [...store.items.values()].filter((item) => item.attention).length;
}

/** @param {Content} content */
export function frame(content) {
  document.documentElement.dataset.theme = theme;
  const skip = () => document.querySelector("h1")?.focus();
  const notes = store.cluster?.coverage.notes ?? store.replay?.notes ?? [];
  return [
    h(
      "header.bar",
      {},
      h("button.skip", { onclick: skip }, "Skip to the content"),
      h("a.brand", { href: "/" }, h("img", { src: "/assets/icon.svg", alt: "" }), "Terrace"),
      h("nav", { "aria-label": "Screens" }, store.cluster && screens()),
      h("div.whereabouts", {}, whereabouts(), h("button.theme", { onclick: nextTheme }, `Theme: ${theme}`)),
    ),
    h("div.outage", { role: "alert" }, outage()),
    h("main", { "data-stale": store.cluster !== undefined && !isLive() }, content),
    h("footer.notes", {}, notes.length > 0 && `Not everything is shown. ${notes.join(" ")}`),
    dialog(),
    toast(),
  ];
}

function screens() {
  const count = countOfNeeds();
  /** @type {[string, Content][]} */
  const links = [
    ["/", ["Needs me", count > 0 && h("span.count", {}, count)]],
    ["/all", "Everything"],
    ["/graph", "Graph"],
  ];
  return links.map(([href, words]) =>
    h("a", { key: href, href, "aria-current": location.pathname === href && "page" }, words),
  );
}

function whereabouts() {
  if (store.replay) return h("span", {}, `Replay of ${store.replay.folder}`);
  if (!store.cluster) return null;
  const { user, namespaces, connection } = store.cluster.coverage;
  const words = [store.cluster.context, user, namespaces.join(", ") || "all namespaces"].filter(Boolean).join(" · ");
  const isStarting = connection.state === "starting" && !store.trouble;
  const state = isLive()
    ? [icon("ready"), "Live"]
    : isStarting
      ? [icon("working"), "Connecting"]
      : [icon("failed"), "Offline"];
  return [h("span.context", { title: words }, words), h("span.connection", {}, state)];
}

function nextTheme() {
  theme = THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length] ?? "auto";
  remember("terrace-theme", theme);
  redraw();
}

function outage() {
  const connection = store.cluster?.coverage.connection;
  const say = (/** @type {string} */ title, /** @type {Content[]} */ ...rest) =>
    notice("failed", h("strong", {}, title), " ", rest);
  if (store.trouble === "locked") {
    return say(
      "This page has no valid token.",
      prose("Open the address that `terrace ui` has printed. Each start makes a new one."),
    );
  }
  if (store.trouble === "unanswered") {
    return say(
      "The console has stopped.",
      prose("`terrace ui` does not answer, so what you see may be out of date. Start it again."),
    );
  }
  if (connection?.state !== "lost") return null;
  const rest = " What you see may be out of date. The console keeps trying, and catches up by itself.";
  return say(
    "The cluster is lost.",
    "It stopped answering ",
    when(connection.since),
    ". ",
    sentence(connection.cause),
    rest,
  );
}
