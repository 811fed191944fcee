// Frames the screens of one object: its name, its state, what can be done to it, and its tabs.

import { h } from "../lib/dom.js";
import { pageOf } from "../lib/place.js";
import { store } from "../lib/store.js";
import { empty, heading } from "../parts/basics.js";
import { actionButtons } from "../parts/deeds.js";
import { since, stateBadge } from "../parts/items.js";
import { jobLog, watcherLog } from "./jobs.js";
import { environment, proposal, repository } from "./others.js";
import { plan } from "./plan.js";
import { release, revisions } from "./release.js";
import { runHistory, runLog, stack } from "./stack.js";

/** @type {Record<Kind, [path: string, title: string, draw: (item: Item) => Content][]>} */
const TABS = {
  Stack: [
    ["", "Overview", stack],
    ["plan", "Plan", plan],
    ["log", "Log", runLog],
    ["history", "History", runHistory],
  ],
  Release: [
    ["", "Overview", release],
    ["log", "Jobs and logs", jobLog],
    ["revisions", "Revisions", revisions],
  ],
  Proposal: [
    ["", "Overview", proposal],
    ["plan", "Plan", plan],
    ["log", "Log", jobLog],
  ],
  Repository: [
    ["", "Overview", repository],
    ["log", "Log", watcherLog],
  ],
  Environment: [["", "Overview", environment]],
};

/**
 * @param {string} key
 * @param {string} path
 * @returns {Page}
 */
export function objectPage(key, path) {
  const item = store.items.get(key);
  if (!item) {
    const words = "It has been deleted, or was never there, or is in a namespace that this console does not show. ";
    return {
      title: "Not found",
      content: [heading(`There is no ${key}`), empty(words, h("a", { href: "/all" }, "See everything"))],
    };
  }
  const tabs = TABS[item.kind];
  const [, title, draw] = tabs.find(([own]) => own === path) ?? [
    path,
    "Not found",
    () => empty(`A ${item.kind} has no such screen.`),
  ];
  const links = tabs.map(([own, words]) =>
    h("a", { key: own, href: pageOf(key, own), "aria-current": own === path && "page" }, words),
  );
  const place = h("a", { href: `/all?namespace=${item.namespace}` }, item.namespace);
  const content = [
    h(
      "header.object",
      {},
      h(
        "div",
        {},
        h("p.kind", {}, `${item.kind} in `, place),
        h("div.headline", {}, heading(item.name), h("span", { role: "status" }, stateBadge(item)), since(item)),
      ),
      h("div.actions", {}, actionButtons(item)),
    ),
    h(
      "nav.tabs",
      { "aria-label": `${item.kind} ${item.name}` },
      links,
      item.kind !== "Proposal" && h("a", { href: `/graph?focus=${key}` }, "Graph"),
    ),
    h("div", { key: `${key} ${path}` }, draw(item)),
  ];
  return { title: `${item.name}: ${title}`, content };
}
