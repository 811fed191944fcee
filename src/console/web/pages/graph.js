// Draws the objects by their dependencies, and marks what waits behind one that needs a person.

import { h } from "../lib/dom.js";
import { pageOf, param } from "../lib/place.js";
import { store } from "../lib/store.js";
import { matches, plural } from "../lib/words.js";
import { empty, heading, icon } from "../parts/basics.js";
import { anyOf, choice, filterBy, firstOf, search } from "../parts/filters.js";
import { attentionCard, stateOf } from "../parts/items.js";
import { drawnNeeds, groups, layOut, lineage, weightOf } from "../parts/layout.js";
import { textOf } from "./all.js";

/** In pixels. */
const NODE = { width: 196, height: 70 };
const STRIDE = { x: 244, y: 86 };

/**
 * One panel. Objects that are tied to nothing but Repositories share one, and if they are many it has no edges.
 *
 * @typedef {{title: string, nodes: import("../parts/layout.js").Placed[], isDrawn: boolean, weight: number}} Section
 */

/** @returns {Page} */
export function graph() {
  const all = [...store.items.values()].filter((item) => item.kind !== "Proposal");
  const [focus, words, namespace] = [param("focus"), param("q"), filterBy("namespace")];
  const isChosen = (/** @type {Item} */ item) =>
    focus ? item.key === focus : namespace(item.namespace) && (words === "" || matches(textOf(item), words));
  const found = sections(lineage(all, isChosen));
  const [shown, more] = firstOf(
    found.flatMap((section) => section.nodes),
    200,
    "node",
  );
  const isShown = new Set(shown);

  const focused = store.items.get(focus);
  const causes = focused && focused.holdsUp.length > 0 ? [focused] : all;
  const held = new Map(causes.flatMap((cause) => cause.holdsUp.map((key) => [key, cause])));
  const panels = found.map(({ title, nodes, isDrawn }) => {
    const own = nodes.filter((placed) => isShown.has(placed));
    const content = () =>
      isDrawn
        ? drawing(own, held, focus)
        : h(
            "div.loose",
            {},
            own.map(({ item }) => node(item, held, focus)),
          );
    return own.length > 0 && h("section.panel", { key: own[0]?.item.key }, h("h2", {}, title), content);
  });
  const whole = h("a", { href: "/graph" }, "Show the whole graph");
  const filters = focus
    ? h("p", {}, `What ${focused?.name ?? focus} needs, and what needs it. `, whole)
    : [search("Find an object"), choice("Namespace", "namespace", anyOf(all.map((item) => item.namespace)))];
  const legend = "What an object needs is to its left. A thick, dashed line leads to what is held up.";
  const content = [
    h("header.title", {}, heading("Graph"), h("p.quiet", {}, legend)),
    h("div.filters", {}, filters),
    focused && attentionCard(focused),
    found.length === 0 && (all.length === 0 ? empty("There are no objects yet.") : empty("Nothing matches. ", whole)),
    panels,
    more,
  ];
  return { title: "Graph", content };
}

/**
 * What needs a person comes first.
 *
 * @param {Item[]} items
 * @returns {Section[]}
 */
function sections(items) {
  const all = groups(items);
  const isLoose = (/** @type {{members: Item[]}} */ { members }) => members.length === 1;
  const weigh = (/** @type {Item[]} */ some) => some.reduce((sum, item) => sum + weightOf(item), 0);
  const drawn = all
    .filter((group) => !isLoose(group))
    .map(({ members, repositories }) => {
      const nodes = layOut([...repositories, ...members]);
      return {
        title: `${members[0]?.namespace} · ${plural(nodes.length, "object")}`,
        nodes,
        isDrawn: true,
        weight: weigh(members),
      };
    });
  const together = Map.groupBy(
    all.filter(isLoose),
    ({ members, repositories }) => `${weigh(members) > 0} ${repositories.map((it) => it.key)}`,
  );
  const listed = [...together.values()].map((own) => {
    const [members, repositories] = [own.flatMap((group) => group.members), own[0]?.repositories ?? []];
    // A few make a clearer picture with their edges.
    const isDrawn = repositories.length > 0 && members.length <= 5;
    const nodes = isDrawn
      ? layOut([...repositories, ...members])
      : [...repositories, ...members].flatMap((item) => layOut([item]));
    const source = repositories.map((it) => it.name).join(" and ");
    const title = source ? `${members[0]?.namespace} · Needing only the Repository ${source}` : "With no dependencies";
    return { title, nodes, isDrawn, weight: Math.min(weigh(members), 1) };
  });
  return [...drawn, ...listed].sort((a, b) => b.weight - a.weight);
}

/**
 * @param {Section["nodes"]} nodes
 * @param {Map<string, Item>} held Each object that is held up, with the one that holds it.
 * @param {string} focus
 */
function drawing(nodes, held, focus) {
  const isShown = new Set(nodes);
  const width = Math.max(...nodes.map(({ column }) => column)) * STRIDE.x + NODE.width;
  const height = (nodes.at(-1)?.row ?? 0) * STRIDE.y + NODE.height;
  const holds = (/** @type {Item} */ cause, /** @type {Item} */ other) =>
    held.has(other.key) && (held.has(cause.key) || cause.holdsUp.includes(other.key));
  const lines = nodes.flatMap((to) =>
    drawnNeeds(to)
      .filter((from) => isShown.has(from))
      .map((from) => {
        const [x1, y1] = [from.column * STRIDE.x + NODE.width, from.row * STRIDE.y + NODE.height / 2];
        const [x2, y2] = [to.column * STRIDE.x, to.row * STRIDE.y + NODE.height / 2];
        // In a teardown, the wait goes against the edge.
        const isHeld = holds(from.item, to.item) || holds(to.item, from.item);
        return h("path", { d: `${route(x1, y1, x2, y2)}m-7 -4.5l7 4.5l-7 4.5`, "data-held": isHeld });
      }),
  );
  const placed = nodes.map(({ item, column, row }) =>
    node(item, held, focus, `left: ${column * STRIDE.x}px; top: ${row * STRIDE.y}px`),
  );
  const edges = h("svg", { width, height, "aria-hidden": "true" }, lines);
  return h("div.scroller", {}, h("div.canvas", { style: `width: ${width}px; height: ${height}px` }, edges, placed));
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
