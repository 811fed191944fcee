// Draws the objects by their dependencies, and marks what waits behind one that needs a person.

import { h } from "../lib/dom.js";
import { here, pageOf, param } from "../lib/place.js";
import { store } from "../lib/store.js";
import { matches, plural } from "../lib/words.js";
import { empty, heading, icon } from "../parts/basics.js";
import { anyOf, choice, filterBy, firstOf, search } from "../parts/filters.js";
import { attentionCard, stateOf } from "../parts/items.js";
import { groups, layOut } from "../parts/layout.js";
import { textOf } from "./all.js";

/** In pixels. */
const NODE = { width: 196, height: 70 };
const STRIDE = { x: 244, y: 86 };

/** @returns {Page} */
export function graph() {
  const all = [...store.items.values()]
    .filter((item) => item.kind !== "Proposal")
    .sort((a, b) => a.key.localeCompare(b.key));
  const [focus, words, namespace] = [param("focus"), param("q"), filterBy("namespace")];
  const isFound = (/** @type {Item} */ item) =>
    focus ? item.key === focus : namespace(item.namespace) && matches(textOf(item), words);
  const found = groups(all).filter((group) => group.some(isFound));
  // What is held up comes first, and all that stands alone last.
  const weight = (/** @type {Item[]} */ group) =>
    group.reduce((sum, item) => sum + item.holdsUp.length * 2 + Number(item.attention !== null), 0);
  const linked = found.filter((group) => group.length > 1).sort((a, b) => weight(b) - weight(a));
  const alone = found.filter((group) => group.length === 1).sort((a, b) => weight(b) - weight(a));
  const [shown, more] = firstOf([...linked, ...alone], 40, "group");

  const focused = store.items.get(focus);
  const causes =
    focused && focused.holdsUp.length > 0 ? [focused] : shown.flat().filter((item) => item.holdsUp.length > 0);
  const held = new Map(causes.flatMap((cause) => cause.holdsUp.map((key) => [key, cause])));
  const loose = shown.filter((group) => group.length === 1).flat();
  const none =
    all.length === 0
      ? empty("There are no objects yet.")
      : empty("Nothing matches. ", h("a", { href: "/graph" }, "Show the whole graph"));
  const filters = focus
    ? h("p", {}, `Around ${focused?.name ?? focus}. `, h("a", { href: here({ focus: "" }) }, "Show the whole graph"))
    : [search("Find an object"), choice("Namespace", "namespace", anyOf(all.map((item) => item.namespace)))];
  const content = [
    h(
      "header.title",
      {},
      heading("Graph"),
      h("p.quiet", {}, "What an object needs is to its left. A thick, dashed line leads to what is held up."),
    ),
    h("div.filters", {}, filters),
    focused && attentionCard(focused),
    found.length === 0 && none,
    shown.filter((group) => group.length > 1).map((group) => drawing(group, held, focus)),
    loose.length > 0 &&
      h(
        "section.panel",
        {},
        h("h2", {}, "With no dependencies"),
        h(
          "div.loose",
          {},
          loose.map((item) => node(item, held, focus)),
        ),
      ),
    more,
  ];
  return { title: "Graph", content };
}

/**
 * @param {Item[]} group
 * @param {Map<string, Item>} held Each object that is held up, with the one that holds it.
 * @param {string} focus
 */
function drawing(group, held, focus) {
  const { nodes, edges, columns, rows } = layOut(group);
  const [width, height] = [(columns - 1) * STRIDE.x + NODE.width, (rows - 1) * STRIDE.y + NODE.height];
  const lines = edges.map(([from, to]) => {
    const [x1, y1] = [from.column * STRIDE.x + NODE.width, from.row * STRIDE.y + NODE.height / 2];
    const [x2, y2] = [to.column * STRIDE.x, to.row * STRIDE.y + NODE.height / 2];
    const isHeld = held.has(to.item.key) && (held.has(from.item.key) || from.item.holdsUp.includes(to.item.key));
    return h("path", { d: `${route(x1, y1, x2, y2)}m-7 -4.5l7 4.5l-7 4.5`, "data-held": isHeld });
  });
  const placed = nodes.map(({ item, column, row }) =>
    node(item, held, focus, `left: ${column * STRIDE.x}px; top: ${row * STRIDE.y}px`),
  );
  const title = `${group[0]?.namespace} · ${plural(group.length, "object")}`;
  const canvas = h(
    "div.canvas",
    { style: `width: ${width}px; height: ${height}px` },
    h("svg", { width, height, "aria-hidden": "true" }, lines),
    placed,
  );
  return h("section.panel", { key: group[0]?.key }, h("h2", {}, title), h("div.scroller", {}, canvas));
}

/**
 * An edge that passes a column runs in the gap between two rows, so that it does not seem to touch the nodes there.
 *
 * @param {number} x1
 * @param {number} y1
 * @param {number} x2
 * @param {number} y2
 */
function route(x1, y1, x2, y2) {
  const gap = STRIDE.x - NODE.width;
  const curve = (/** @type {number} */ x, /** @type {number} */ from, /** @type {number} */ to) =>
    `C${x + gap / 2} ${from} ${x + gap / 3} ${to} ${x + gap} ${to}`;
  if (x2 - x1 === gap) return `M${x1} ${y1}${curve(x1, y1, y2)}`;
  const lane = y1 + STRIDE.y / 2;
  return `M${x1} ${y1}${curve(x1, y1, lane)}H${x2 - gap}${curve(x2 - gap, lane, y2)}`;
}

/**
 * @param {Item} item
 * @param {Map<string, Item>} held
 * @param {string} focus
 * @param {string} [style]
 */
function node(item, held, focus, style) {
  const cause = held.get(item.key);
  const remark = item.holdsUp.length > 0 ? `holds up ${item.holdsUp.length}` : cause && "held up";
  const needs = item.needs.length > 0 && `Needs ${item.needs.map((key) => key.split("/").at(-1)).join(", ")}.`;
  const props = {
    key: item.key,
    href: pageOf(item.key),
    style,
    title: `${item.name}: ${item.message}`,
    "data-stop": true,
  };
  return h(
    "a.node",
    {
      ...props,
      "data-tone": item.tone,
      "data-held": cause !== undefined,
      "aria-current": item.key === focus && "true",
    },
    h("span.kind", {}, style ? item.kind : `${item.kind} · ${item.namespace}`, remark && h("span.remark", {}, remark)),
    h("span.name", {}, item.name),
    h("span.state", {}, icon(item.tone), stateOf(item)),
    h("span.unseen", {}, cause && `Held up by ${cause.name}. `, needs),
  );
}
