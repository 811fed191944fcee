// The controls that narrow a list. Each keeps its value in the address.

import { h } from "../lib/dom.js";
import { param, refine } from "../lib/place.js";
import { plural } from "../lib/words.js";

/** @param {Event} event */
function entered(event) {
  return /** @type {HTMLInputElement} */ (event.target).value;
}

/** @param {string} label */
export function search(label) {
  const oninput = (/** @type {Event} */ event) => refine({ q: entered(event), limit: "" });
  const props = { type: "search", "aria-label": label, placeholder: `${label}  ( / )`, spellcheck: "false" };
  return h("input.search", { ...props, value: param("q"), oninput });
}

/**
 * @param {string} label
 * @param {string} name The parameter.
 * @param {[string, string][]} options Each is a value and its words.
 * @param {string} [value]
 */
export function choice(label, name, options, value = param(name)) {
  // A link may name something that is gone, and the control must still say what narrows the list.
  const all = options.some(([own]) => own === value) ? options : [...options, [value, value]];
  const onchange = (/** @type {Event} */ event) => refine({ [name]: entered(event), limit: "" });
  const listed = all.map(([own, words]) => h("option", { key: own, value: own }, words));
  return h("label.choice", { key: name }, h("span", {}, label), h("select", { value, onchange }, listed));
}

/**
 * The options "All", and each of `values` once.
 *
 * @param {string[]} values
 * @returns {[string, string][]}
 */
export function anyOf(values) {
  const distinct = [...new Set(values)].filter(Boolean).sort();
  return [["", "All"], ...distinct.map((value) => /** @type {[string, string]} */ ([value, value]))];
}

/**
 * Whether `value` passes the filter in the parameter `name`.
 *
 * @param {string} name
 * @returns {(value: string | null | undefined) => boolean}
 */
export function filterBy(name) {
  const wanted = param(name);
  return (value) => wanted === "" || wanted === value;
}

/**
 * The start of a long list, and a button for more. Drawing thousands of rows would take seconds.
 *
 * @template T
 * @param {T[]} all
 * @param {number} step
 * @param {string} noun
 * @returns {[T[], Content]}
 */
export function firstOf(all, step, noun) {
  const limit = Math.max(Number(param("limit")) || 0, step);
  const onclick = () => refine({ limit: limit * 2 });
  const words = `${limit.toLocaleString("en")} of ${plural(all.length, noun)} are shown.`;
  return [all.slice(0, limit), all.length > limit && h("p.more", {}, words, h("button", { onclick }, "Show more"))];
}
