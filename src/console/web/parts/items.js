// Shows items: as a link, as a list, and with what they need from a person.

import { h } from "../lib/dom.js";
import { pageOf } from "../lib/place.js";
import { itemsOf, store } from "../lib/store.js";
import { badge, icon, prose, table, when } from "./basics.js";

/** @type {Record<Concern, {title: string, tone: Tone}>} */
export const CONCERNS = {
  approval: { title: "Plans to approve", tone: "held" },
  confirmation: { title: "Waiting for a confirmation", tone: "held" },
  failure: { title: "Failures", tone: "failed" },
  stuck: { title: "Stuck", tone: "waiting" },
  drift: { title: "Drift", tone: "drifted" },
};

/** @param {Item} item */
export function stateOf(item) {
  return item.tone === "drifted" ? `${item.state}, drifted` : item.state;
}

/** @param {Item} item */
export function stateBadge(item) {
  return badge(item.tone, stateOf(item));
}

/**
 * One that is under way has the time at which it began to wait or work, whatever its state was then.
 *
 * @param {Item} item
 */
export function since(item) {
  return item.tone === "working" || item.tone === "waiting"
    ? h("span.quiet", {}, "began ", when(item.since))
    : when(item.since);
}

/**
 * A short link to an object, which need not exist.
 *
 * @param {string} key
 */
export function chip(key) {
  const item = store.items.get(key);
  if (!item) return h("span.chip", { key }, `${key} (not found)`);
  const state = h("span.unseen", {}, `, ${item.state}`);
  const props = { key, href: pageOf(key), title: item.state };
  return h("a.chip", props, icon(item.tone), h("span.kind", {}, item.kind), " ", item.name, state);
}

/**
 * @param {string[]} keys
 * @param {number} [most]
 */
export function chips(keys, most = 30) {
  const rest = keys.length > most && h("span.quiet", {}, `and ${keys.length - most} more`);
  return keys.length > 0 && h("span.chips", {}, keys.slice(0, most).map(chip), rest);
}

/** @param {Item[]} items */
export function itemTable(items) {
  const rows = items.map((item) => ({
    key: item.key,
    cells: [
      [h("a.name", { href: pageOf(item.key), "data-stop": true }, item.name), h("span.kind", {}, item.kind)],
      item.namespace,
      stateBadge(item),
      h("span.brief", { title: item.message }, item.tone === "ready" ? item.summary || item.message : item.message),
      when(item.since),
    ],
  }));
  return table(["Name", "Namespace", "State", "Detail", "Since"], rows);
}

/**
 * The link to where the next step is taken.
 *
 * @param {Item} item
 */
export function nextStepLink(item) {
  const look = item.attention?.look ?? "object";
  const words = { plan: "Review the plan", log: "Read the log", object: "Open" }[look];
  const href = pageOf(item.key, look === "object" ? "" : look);
  const tag = item.attention?.concern === "approval" ? "a.button.primary" : "a.button";
  return h(tag, { href, "data-stop": true, "aria-label": `${words}: ${item.name}` }, words);
}

/** @param {Item} item */
export function holdsUp(item) {
  const graph = location.pathname !== "/graph" && h("a", { href: `/graph?focus=${item.key}` }, "See the graph");
  const keys = itemsOf(item.holdsUp).map((held) => held.key);
  return keys.length > 0 && h("p.holds", {}, h("span.label", {}, "Holds up"), chips(keys, 5), graph);
}

/** @param {Item} item */
export function attentionCard(item) {
  const { attention } = item;
  if (!attention) return null;
  return h(
    "article.card",
    { key: item.key, "data-tone": CONCERNS[attention.concern].tone },
    h(
      "header",
      {},
      h("h3", {}, h("a", { href: pageOf(item.key) }, item.name)),
      h("span.quiet", {}, `${item.kind} in ${item.namespace}`),
      stateBadge(item),
      when(item.since),
    ),
    h("p.cause", {}, prose(attention.cause)),
    holdsUp(item),
    h("footer", {}, h("p", {}, h("span.label", {}, "Next"), attention.next), nextStepLink(item)),
  );
}
