// Places the nodes of a graph in columns, so that what a node needs is to its left.

/**
 * @typedef {{item: Item, column: number, row: number}} Placed
 * @typedef {{nodes: Placed[], edges: [Placed, Placed][], columns: number, rows: number}} Layout
 */

/**
 * The groups of items that depend on one another, in the order of their first members.
 *
 * @param {Item[]} items
 * @returns {Item[][]}
 */
export function groups(items) {
  const neighbours = new Map(items.map((item) => [item.key, { item, keys: [...item.needs] }]));
  for (const item of items) for (const need of item.needs) neighbours.get(need)?.keys.push(item.key);
  const found = [];
  for (const first of items) {
    const group = [];
    // The loop also visits what is added to the list while it runs.
    const keys = [first.key];
    for (const key of keys) {
      const next = neighbours.get(key);
      if (!next) continue;
      neighbours.delete(key);
      group.push(next.item);
      for (const other of next.keys) keys.push(other);
    }
    if (group.length > 0) found.push(group);
  }
  return found;
}

/**
 * @param {Item[]} group
 * @returns {Layout}
 */
export function layOut(group) {
  const sorted = group.toSorted((a, b) => a.key.localeCompare(b.key));
  const nodes = new Map(sorted.map((item) => [item.key, { item, column: -1, row: 0 }]));
  const needsOf = (/** @type {Placed} */ node) => node.item.needs.flatMap((key) => nodes.get(key) ?? []);
  /** @type {(node: Placed) => number} */
  const columnOf = (node) => {
    if (node.column < 0) {
      // Setting it first ends the walk round a circle of needs.
      node.column = 0;
      node.column = Math.max(0, ...needsOf(node).map((need) => columnOf(need) + 1));
    }
    return node.column;
  };
  /** @type {Placed[][]} */
  const columns = [];
  for (const node of nodes.values()) {
    const column = columnOf(node);
    columns[column] ??= [];
    columns[column].push(node);
  }

  const parents = new Map([...nodes.values()].map((node) => [node, drawnNeeds(node, needsOf)]));
  let rows = 1;
  for (const column of columns.filter(Boolean)) {
    // Each goes beside the highest of what it needs, or below that if the place is taken. Few edges then cross.
    const wishes = column.map((node) => {
      const theirs = (parents.get(node) ?? []).map((need) => need.row);
      return { node, wish: theirs.length > 0 ? Math.min(...theirs) : 0 };
    });
    let free = 0;
    for (const { node, wish } of wishes.sort((a, b) => a.wish - b.wish)) {
      node.row = Math.max(free, wish);
      free = node.row + 1;
    }
    rows = Math.max(rows, free);
  }
  const edges = [...parents].flatMap(([node, needs]) =>
    needs.map((need) => /** @type {[Placed, Placed]} */ ([need, node])),
  );
  return { nodes: columns.flat(), edges, columns: columns.length, rows };
}

/**
 * Everything in an Environment leads to it, and everything from a Repository comes from it. Such an edge is left out
 * where a path through a neighbour says the same.
 *
 * @param {Placed} node
 * @param {(node: Placed) => Placed[]} needsOf
 */
function drawnNeeds(node, needsOf) {
  const needs = needsOf(node);
  const implied = new Set(needs.flatMap(needsOf));
  return needs.filter(
    (need) => !(implied.has(need) && (node.item.kind === "Environment" || need.item.kind === "Repository")),
  );
}
