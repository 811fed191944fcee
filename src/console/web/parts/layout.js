// Divides a graph into groups, and places each group's nodes so that what a node needs is to its left.

/** @typedef {{item: Item, column: number, row: number, needs: Placed[]}} Placed */

const byName = new Intl.Collator("en", { numeric: true }).compare;

/**
 * How much an item deserves to be seen first.
 *
 * @param {Item} item
 */
export function weightOf(item) {
  return item.holdsUp.length * 2 + Number(item.attention !== null);
}

/**
 * The keys that can be reached from `start`, which are among them.
 *
 * @param {string[]} start
 * @param {(key: string) => string[]} next
 */
function reachable(start, next) {
  const found = new Set(start);
  // A loop over a set also visits what is added to it meanwhile.
  for (const key of found) for (const other of next(key)) found.add(other);
  return found;
}

/** @param {Item[]} items */
function links(items) {
  const all = new Map(items.map((item) => [item.key, { item, dependants: /** @type {string[]} */ ([]) }]));
  for (const item of items) for (const need of item.needs) all.get(need)?.dependants.push(item.key);
  return {
    item: (/** @type {string} */ key) => all.get(key)?.item ?? [],
    needs: (/** @type {string} */ key) => all.get(key)?.item.needs.filter((need) => all.has(need)) ?? [],
    dependants: (/** @type {string} */ key) => all.get(key)?.dependants ?? [],
  };
}

/**
 * The chosen items, with all that they need and all that needs them, directly or not.
 *
 * @param {Item[]} items
 * @param {(item: Item) => boolean} isChosen
 */
export function lineage(items, isChosen) {
  const [{ needs, dependants }, chosen] = [links(items), items.filter(isChosen).map((item) => item.key)];
  const [above, below] = [reachable(chosen, needs), reachable(chosen, dependants)];
  return items.filter((item) => above.has(item.key) || below.has(item.key));
}

/**
 * The groups of items that depend on one another. A Repository would tie hundreds of them into one, so it joins none,
 * and is repeated in each that follows it.
 *
 * @param {Item[]} items
 * @returns {{members: Item[], repositories: Item[]}[]}
 */
export function groups(items) {
  const all = links(items);
  const joining = items.filter((item) => item.kind !== "Repository" || all.dependants(item.key).length === 0);
  const { item, needs, dependants } = links(joining);
  const found = [];
  const seen = new Set();
  for (const { key } of joining.sort((a, b) => byName(a.namespace, b.namespace) || byName(a.name, b.name))) {
    if (seen.has(key)) continue;
    const keys = reachable([key], (own) => [...needs(own), ...dependants(own)]);
    for (const own of keys) seen.add(own);
    const sources = new Set([...keys].flatMap(all.needs).filter((need) => !keys.has(need)));
    found.push({ members: [...keys].flatMap(item), repositories: [...sources].flatMap(all.item) });
  }
  return found;
}

/**
 * Lays a group out as an outline is: each node hangs from the need that is furthest right, and has the rows below it
 * for what hangs from itself. The nodes come back from the top down, so any start of the list makes a drawing.
 *
 * @param {Item[]} group
 * @returns {Placed[]}
 */
export function layOut(group) {
  const items = new Map(group.map((item) => [item.key, item]));
  const nodes = /** @type {Map<string, Placed>} */ (new Map());
  const children = /** @type {Map<Placed | undefined, Placed[]>} */ (new Map());
  const begun = new Set();
  /** @type {(key: string) => Placed | []} */
  const nodeOf = (key) => {
    const item = items.get(key);
    // One that is begun and has no node yet is met again only through a circle of needs.
    if (!item || begun.has(key)) return nodes.get(key) ?? [];
    begun.add(key);
    const needs = item.needs.flatMap(nodeOf);
    const [parent] = needs.toSorted((a, b) => b.column - a.column);
    const node = { item, column: parent ? parent.column + 1 : 0, row: 0, needs };
    nodes.set(key, node);
    if (!children.get(parent)?.push(node)) children.set(parent, [node]);
    return node;
  };
  for (const item of group) nodeOf(item.key);

  const weights = /** @type {Map<Placed, number>} */ (new Map());
  // A node was made after its needs, so in this order each comes after all that hang from it.
  for (const node of [...nodes.values()].reverse()) {
    weights.set(
      node,
      (children.get(node) ?? []).reduce((sum, child) => sum + (weights.get(child) ?? 0), weightOf(node.item)),
    );
  }
  const placed = /** @type {Placed[]} */ ([]);
  let row = 0;
  /** @type {(parent: Placed | undefined) => void} */
  const placeBelow = (parent) => {
    const own = (children.get(parent) ?? []).sort(
      (a, b) => (weights.get(b) ?? 0) - (weights.get(a) ?? 0) || byName(a.item.name, b.item.name),
    );
    if (own.length === 0) row++;
    for (const node of own) {
      placed.push(Object.assign(node, { row }));
      placeBelow(node);
    }
  };
  placeBelow(undefined);
  return placed;
}

/**
 * The needs to draw an edge from. Everything in an Environment leads to it, and everything from a Repository comes from
 * it, so such an edge is left out where a path through a neighbour says the same.
 *
 * @param {Placed} node
 */
export function drawnNeeds({ item, needs }) {
  const implied = new Set(needs.flatMap((need) => need.needs));
  return needs.filter(
    (need) => !(implied.has(need) && (item.kind === "Environment" || need.item.kind === "Repository")),
  );
}
