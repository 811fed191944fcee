// Shows what changes in a resource or an object, as a table of before and after.

import { h } from "../lib/dom.js";
import { redraw } from "../lib/screen.js";
import { plural } from "../lib/words.js";

/** @type {Record<string, [sign: string, tone: Tone]>} */
const MARKS = {
  create: ["+", "ready"],
  add: ["+", "ready"],
  import: ["↓", "working"],
  move: ["→", "working"],
  update: ["~", "held"],
  change: ["~", "held"],
  replace: ["±", "failed"],
  delete: ["−", "failed"],
  remove: ["−", "failed"],
  forget: ["∅", "failed"],
  invoke: ["!", "failed"],
  unknown: ["?", "failed"],
};

const SIGNS = { "+": "added", "-": "removed", "~": "changed" };

/** Which folds a person has opened or closed, by name. */
const toggled = /** @type {Map<string, boolean>} */ (new Map());

/** @param {string} action */
export function mark(action) {
  const [sign, tone] = MARKS[action] ?? ["·", "paused"];
  return h("span.mark", { "data-tone": tone }, h("span", { "aria-hidden": "true" }, sign), action);
}

/**
 * Something that opens to show more. What is inside is drawn only while it is open.
 *
 * @param {string} name It must be unique among all screens.
 * @param {boolean} isOpenAtFirst
 * @param {Content} summary
 * @param {() => Content} inside
 */
export function fold(name, isOpenAtFirst, summary, inside) {
  const open = toggled.get(name) ?? isOpenAtFirst;
  const ontoggle = (/** @type {Event} */ event) => {
    const isOpen = /** @type {HTMLDetailsElement} */ (event.target).open;
    if (isOpen === open) return;
    toggled.set(name, isOpen);
    redraw();
  };
  return h("details.fold", { key: name, open, ontoggle }, h("summary", { "data-stop": true }, summary), open && inside);
}

/**
 * Opens or closes, at once, all folds whose names begin with `prefix`.
 *
 * @param {string} prefix
 */
export function forgetFolds(prefix) {
  for (const name of toggled.keys()) if (name.startsWith(prefix)) toggled.delete(name);
}

/** @param {Row[]} rows */
export function rowTable(rows) {
  const head = ["Attribute", "Before", "After"].map((column) => h("th", { scope: "col" }, column));
  return h("table.changes", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, rows.map(rowOf)));
}

/** @param {Row} row */
function rowOf({ depth, sign, name, before, after, note, forces }) {
  const style = `--depth: ${depth}`;
  if (note && !name && !sign) return h("tr.aside", {}, h("td", { colspan: 3, style }, note));
  const isGroup = before === undefined && after === undefined;
  const label = [
    h("span.sign", { "aria-hidden": "true" }, sign),
    sign && h("span.unseen", {}, `${SIGNS[sign]} `),
    name ? breakable(name) : isGroup && h("span.quiet", {}, "(item)"),
    note && h("span.quiet", {}, ` ${note}`),
    forces && h("strong.forces", {}, "forces replacement"),
  ];
  const props = { "data-sign": sign ?? "", "data-forces": forces };
  return h("tr", props, h("td", { style }, label), side("Before", before), side("After", after));
}

/**
 * A long path is best broken after a dot, or before a bracket.
 *
 * @param {string} path
 */
function breakable(path) {
  return path.split(/(?<=\.)|(?=\[)/).map((piece) => [piece, h("wbr")]);
}

/**
 * @param {string} column
 * @param {string | undefined} value
 */
function side(column, value) {
  const isPlaceholder = /^\((known after apply|sensitive value)\)$/.test(value ?? "");
  const shown = value !== undefined && h(isPlaceholder ? "span.placeholder" : "span.value", {}, value);
  return h("td", { "data-column": column }, shown);
}

/** @param {FieldChange[]} fields */
export function fieldTable(fields) {
  return rowTable(fields.flatMap(rowsOfField));
}

/**
 * @param {FieldChange} field
 * @returns {Row[]}
 */
function rowsOfField({ path, before, after }) {
  const [old, next] = [before, after].map((value) => {
    if (value === null) return undefined;
    return typeof value === "string" && value.includes("\n") ? value : JSON.stringify(value, null, 2);
  });
  if (old === undefined || next === undefined)
    return [{ depth: 0, sign: old === undefined ? "+" : "-", name: path, before: old, after: next }];
  if (old === next || !(old + next).includes("\n"))
    return [{ depth: 0, sign: "~", name: path, before: old, after: next }];

  // Of a file in a ConfigMap, say, only the stretch from the first change to the last is worth reading.
  const [olds, nexts] = [old.split("\n"), next.split("\n")];
  let [start, end] = [0, 0];
  const shorter = Math.min(olds.length, nexts.length);
  while (start < shorter && olds[start] === nexts[start]) start++;
  while (start + end < shorter && olds.at(-1 - end) === nexts.at(-1 - end)) end++;
  const stretch = (/** @type {string[]} */ lines) => lines.slice(start, lines.length - end).join("\n");
  const same = (/** @type {number} */ count) =>
    count > 0 ? [{ depth: 1, note: `(${plural(count, "unchanged line")})` }] : [];
  return [
    { depth: 0, sign: "~", name: path },
    ...same(start),
    { depth: 1, sign: "~", before: stretch(olds), after: stretch(nexts) },
    ...same(end),
  ];
}

/**
 * How two revisions of a Release differ.
 *
 * @param {string} name
 * @param {Comparison} comparison
 * @returns {Content}
 */
export function objectChanges(name, { from, to, objects }) {
  if (objects.length === 0) return h("p.empty", {}, "The two have the same manifests.");
  return objects.map(({ object, action, fields }) => {
    const summary = [mark(action.toLowerCase()), h("span.address", {}, object)];
    const isOpen = action === "Change" && objects.length <= 20;
    return fold(`${name} ${from.number} ${to.number} ${object}`, isOpen, summary, () => fieldTable(fields));
  });
}
