// The small pieces that every screen is made of.

import { h } from "../lib/dom.js";
import { every } from "../lib/screen.js";
import { isLive, store } from "../lib/store.js";
import { ago, sentence } from "../lib/words.js";

/**
 * Each tone has a shape of its own, so that none is told by its colour alone.
 *
 * @type {Record<Tone, string>}
 */
const SHAPES = {
  ready: "M2.5 8.5l3.5 3.5 7.5-8",
  drifted: "M2 6c2-3 4-1 6 0s4 2 6-1M2 11.5c2-3 4-1 6 0s4 2 6-1",
  working: "M8 2a6 6 0 1 1-6 6",
  waiting: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2zM8 5v3.2l2.2 1.3",
  held: "M8 1.3L14.7 8 8 14.7 1.3 8zM8 5.2v3.2M8 10.8v.1",
  failed: "M3.5 3.5l9 9M12.5 3.5l-9 9",
  paused: "M5.5 3v10M10.5 3v10",
};

/** @param {Tone} tone */
export function icon(tone) {
  return h(
    "svg.icon",
    { viewBox: "0 0 16 16", "aria-hidden": "true", "data-tone": tone },
    h("path", { d: SHAPES[tone] }),
  );
}

/**
 * @param {Tone} tone
 * @param {string} words
 */
export function badge(tone, words) {
  return h("span.badge", { "data-tone": tone }, icon(tone), words);
}

/**
 * A message, with what it has in backquotes set as code.
 *
 * @param {string} text
 * @returns {Content}
 */
export function prose(text) {
  return text.split(/`([^`\n]+)`/).map((piece, index) => (index % 2 ? h("code", {}, piece) : piece));
}

/** @param {string} time */
export function when(time) {
  every(15_000);
  return h("time", { datetime: time, title: time }, ago(time));
}

/**
 * A link to another site. An address from a cluster could have any scheme, and some of those run code.
 *
 * @param {string | null | undefined} address
 * @param {Content} words
 * @returns {Content}
 */
export function outside(address, words) {
  const isWeb = /^https?:\/\//.test(address ?? "");
  return isWeb ? h("a.outside", { href: address, target: "_blank", rel: "noreferrer" }, words) : words;
}

/** @param {Content} title */
export function heading(title) {
  return h("h1", { tabindex: -1 }, title);
}

/**
 * @param {string} title
 * @param {Content[]} content
 */
export function panel(title, ...content) {
  return h("section.panel", { key: title }, h("h2", {}, title), content);
}

/**
 * @param {Tone} tone
 * @param {Content[]} content
 */
export function notice(tone, ...content) {
  return h("div.notice", { "data-tone": tone }, icon(tone), h("div", {}, content));
}

/** @param {Content[]} content */
export function empty(...content) {
  return h("p.empty", {}, content);
}

export function loading() {
  return h("p.loading", { role: "status" }, icon("working"), "Loading…");
}

/** @param {string} cause */
export function failed(cause) {
  return h("div.failure", { role: "alert" }, notice("failed", prose(sentence(cause))));
}

/**
 * What has been asked for, in whichever state it is. Beside a failure, the last answer stays.
 *
 * @template T
 * @param {Asked<T>} asked
 * @param {(data: T) => Content} render
 * @returns {Content}
 */
export function once({ data, failure }, render) {
  if (data === undefined) return failure ? failed(failure) : loading();
  // During an outage every part fails, and the top of the page says so once.
  return [failure !== undefined && (store.replay || isLive()) && failed(failure), render(data)];
}

/**
 * On a narrow screen each row becomes a card, and each cell is labelled with its column.
 *
 * @param {string[]} columns
 * @param {{key: string | number, cells: Content[]}[]} rows
 */
export function table(columns, rows) {
  const head = columns.map((column) => h("th", { scope: "col" }, column));
  const body = rows.map(({ key, cells }) => {
    const labelled = cells.map((cell, index) => h("td", { "data-column": columns[index] }, cell || null));
    return h("tr", { key }, labelled);
  });
  return h("table.list", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body));
}

/** @param {[string, Content][]} pairs Those without a value are left out. */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value);
  return h(
    "dl.facts",
    {},
    known.map(([label, value]) => [h("dt", {}, label), h("dd", {}, value)]),
  );
}

/**
 * A block that may scroll, and so must be reachable by keyboard.
 *
 * @param {string} text
 */
export function verbatim(text) {
  return h("pre.verbatim", { tabindex: 0, memo: text }, text);
}
