// Lists every object, with a search and filters.

import { h } from "../lib/dom.js";
import { param } from "../lib/place.js";
import { store } from "../lib/store.js";
import { matches, plural } from "../lib/words.js";
import { empty, heading } from "../parts/basics.js";
import { anyOf, choice, filterBy, firstOf, search } from "../parts/filters.js";
import { CONCERNS, itemTable, stateOf } from "../parts/items.js";

/** @type {Record<string, (a: Item, b: Item) => number>} */
const ORDERS = {
  "": (a, b) => a.namespace.localeCompare(b.namespace) || a.name.localeCompare(b.name) || a.kind.localeCompare(b.kind),
  recent: (a, b) => b.since.localeCompare(a.since),
};

/**
 * All that a search looks in.
 *
 * @param {Item} item
 */
export function textOf(item) {
  const labels = Object.entries(item.labels).map(([name, value]) => `${name}=${value}`);
  return [item.key, item.namespace, stateOf(item), item.message, item.summary, item.plan, ...labels].join(" ");
}

/** @returns {Page} */
export function everything() {
  const all = [...store.items.values()];
  const [kind, namespace, tone, needs] = [filterBy("kind"), filterBy("namespace"), filterBy("tone"), filterBy("needs")];
  const words = param("q");
  const found = all
    .filter((item) => kind(item.kind) && namespace(item.namespace) && tone(item.tone) && needs(item.attention?.concern))
    .filter((item) => words === "" || matches(textOf(item), words))
    .sort(param("order") === "recent" ? ORDERS.recent : ORDERS[""]);
  const [shown, more] = firstOf(found, 100, "object");
  /** @type {[string, string][]} */
  const concerns = Object.entries(CONCERNS).map(([concern, { title }]) => [concern, title]);
  const none =
    all.length === 0
      ? empty("There are no objects yet.")
      : empty("Nothing matches. ", h("a", { href: "/all" }, "Clear the filters"));
  const content = [
    h("header.title", {}, heading("Everything"), h("p.quiet", { role: "status" }, plural(found.length, "object"))),
    h(
      "div.filters",
      {},
      search("Search names, labels and messages"),
      choice("Kind", "kind", anyOf(all.map((item) => item.kind))),
      choice("Namespace", "namespace", anyOf(all.map((item) => item.namespace))),
      choice("State", "tone", anyOf(all.map((item) => item.tone))),
      choice("Needs", "needs", [["", "All"], ...concerns]),
      choice("Order", "order", [
        ["", "By name"],
        ["recent", "Latest change"],
      ]),
    ),
    h("div.panel", {}, found.length > 0 ? itemTable(shown) : none, more),
  ];
  return { title: "Everything", content };
}
