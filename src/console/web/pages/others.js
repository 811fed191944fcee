// The first tabs of an Environment, a Repository and a Proposal.

import { h } from "../lib/dom.js";
import { pageOf } from "../lib/place.js";
import { itemsOf, partOf, store } from "../lib/store.js";
import { badge, empty, once, outside, panel, prose, table } from "../parts/basics.js";
import { firstOf } from "../parts/filters.js";
import { itemTable } from "../parts/items.js";
import { jobWithLog } from "./jobs.js";
import { healthTable, overview } from "./overview.js";

/** @type {Record<PullReport["check"], Tone>} */
const CHECKS = { Pending: "working", Success: "ready", Failure: "failed" };

/** @param {Item[]} items */
function members(items) {
  const [shown, more] = firstOf(items, 100, "object");
  return panel("Stacks and Releases", items.length > 0 ? itemTable(shown) : empty("It has none."), more);
}

/** @param {Item} item */
export function environment(item) {
  const resources = partOf(item, "description").data?.status?.resources ?? [];
  const others = resources.filter(
    ({ kind, name }) => !store.items.has(`${kind.toLowerCase()}/${item.namespace}/${name}`),
  );
  return overview(item, [
    members(itemsOf(item.needs)),
    others.length > 0 && panel("Other objects", healthTable(others)),
  ]);
}

/** @param {Item} item */
export function repository(item) {
  const followers = [...store.items.values()].filter((other) => other.needs.includes(item.key));
  const description = partOf(item, "description");
  const { problems, refs } = description.data?.status ?? {};
  const folders = problems?.map(({ folder, message }) => ({
    key: folder,
    cells: [h("code", {}, folder), prose(message)],
  }));
  const commits = refs?.map(({ name, commit }) =>
    h("li", { key: name }, name, h("code", {}, commit?.slice(0, 10) ?? "not seen yet")),
  );
  return overview(
    item,
    [
      folders && panel("Folders that need a person", table(["Folder", "Problem"], folders)),
      panel(
        "Pull requests",
        once(description, (it) => pullRequests(item, it)),
      ),
      members(followers),
    ],
    commits && panel("Refs", h("ul.plain", {}, commits)),
  );
}

/**
 * @param {Item} item
 * @param {Description} description
 */
function pullRequests(item, { status, pullRequestPages }) {
  const rows = (status?.pullRequests ?? []).map(({ number, state, check, summary, parts = [] }) => {
    const affected = parts.map(({ kind, name, state, proposal, changes }) => {
      const href = proposal
        ? pageOf(`proposal/${item.namespace}/${proposal}`, "plan")
        : pageOf(`${kind.toLowerCase()}/${item.namespace}/${name}`);
      return h("div", {}, h("a", { href }, name), ` ${state}${changes ? `: ${changes}` : ""}`);
    });
    return {
      key: number,
      cells: [
        [outside(pullRequestPages && pullRequestPages + number, `#${number}`), ` ${state}`],
        [badge(CHECKS[check], check), h("div.quiet", {}, summary)],
        affected,
      ],
    };
  });
  return rows.length > 0
    ? table(["Number", "Check", "Plans"], rows)
    : empty(pullRequestPages ? "None is open." : "It does not plan pull requests.");
}

/** @param {Item} item */
export function proposal(item) {
  const hooks = partOf(item, "description").data?.status?.jobs?.map((job) => h("li", {}, job));
  const latest = once(partOf(item, "jobs"), ([job]) => (job ? jobWithLog(item, job) : empty("It has no Job.")));
  return overview(item, [hooks && panel("Jobs that would run", h("ol", {}, hooks)), panel("Latest Job", latest)]);
}
