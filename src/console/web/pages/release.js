// The screens of a Release: its steps and its workloads, and its revisions with their differences.

import { h } from "../lib/dom.js";
import { pageOf, param } from "../lib/place.js";
import { isLive, partOf } from "../lib/store.js";
import { duration } from "../lib/words.js";
import { badge, empty, icon, once, panel, prose, table, when } from "../parts/basics.js";
import { objectChanges } from "../parts/changes.js";
import { propose } from "../parts/deeds.js";
import { choice } from "../parts/filters.js";
import { jobWithLog, tellingJob } from "./jobs.js";
import { drift, healthTable, overview, proposals } from "./overview.js";

/** @type {Record<Progression["steps"][0]["state"], [Tone, string]>} */
const STEPS = {
  done: ["ready", "Done"],
  current: ["working", "Now"],
  failed: ["failed", "Failed"],
  ahead: ["waiting", "To come"],
};

/** @type {Record<Ending["result"], Tone>} */
const RESULTS = { Deployed: "ready", Failed: "failed", Superseded: "paused" };

/** @param {Item} item */
export function release(item) {
  const steps = once(partOf(item, "steps"), (progression) =>
    progression ? stairs(item, progression) : empty("No change has begun yet."),
  );
  const workloads = once(partOf(item, "description"), ({ status }) =>
    status?.resources ? healthTable(status.resources) : empty("It has no objects yet."),
  );
  const job = item.tone !== "ready" && item.tone !== "drifted" && tellingJob(item, partOf(item, "jobs").data ?? []);
  return overview(
    item,
    [
      panel("Steps", steps),
      job && panel("Log", jobWithLog(item, job)),
      panel("Objects", workloads, lastLook(partOf(item, "steps").data)),
    ],
    [drift(item), proposals(item)],
  );
}

/** @param {Progression | null | undefined} progression */
function lastLook(progression) {
  const time = progression?.checkedAt ? [", ", when(progression.checkedAt)] : "";
  return (
    progression?.hasRunner &&
    h("p.quiet", {}, "Workloads are watched. The other objects are as the runner last saw them", time, ".")
  );
}

/**
 * @param {Item} item
 * @param {Progression} progression
 */
function stairs(item, { revision, steps, hooks }) {
  const listed = steps.map(({ name, state, job }, index) => {
    // A step that waits, or is suspended, is not being worked on.
    const isStill = state === "current" && item.tone !== "working";
    const [tone, words] = isStill ? [item.tone, item.state] : STEPS[state];
    const link = job && h("a", { href: pageOf(item.key, "log", { job: job.name }) }, job.hook);
    const props = {
      key: name,
      "data-tone": tone,
      "data-state": state,
      "aria-current": state === "current" && "step",
      style: `--step: ${steps.length - index - 1}`,
    };
    return h("li", props, h("strong", {}, name), h("span.state", {}, icon(tone), words), link);
  });
  const title = revision
    ? `${revision.direction} to ${revision.version}, as revision ${revision.number}`
    : "The spec is not a revision yet";
  return [h("p", {}, title), h("ol.stairs", {}, listed), hooks && h("p.quiet", {}, hooks)];
}

/** @param {Item} item */
export function revisions(item) {
  const progression = partOf(item, "steps");
  const kept = progression.data?.kept ?? [];
  const history = once(/** @type {Asked<Ending[]>} */ (partOf(item, "history")), (endings) => {
    const rows = endings.map((ending) => ({ key: ending.revision, cells: cells(item, ending, kept) }));
    return rows.length > 0
      ? table(["Revision", "Result", "What changed", "Ended", "Took", "Actions"], rows)
      : empty("No revision has ended yet.");
  });
  const compared = panel(
    "Differences",
    once(progression, () => differences(item, kept)),
  );
  // A comparison that was asked for must not open below the fold.
  const asked = `${param("from")} ${param("to")}`.trim();
  const after = (/** @type {HTMLElement} */ element) => {
    if (asked && element.dataset.revealed !== asked) element.scrollIntoView();
    element.dataset.revealed = asked;
  };
  return [panel("Revisions", history), h("div", { after }, compared)];
}

/**
 * @param {Item} item
 * @param {Ending} ending
 * @param {Named[]} kept
 * @returns {Content[]}
 */
function cells(item, ending, kept) {
  const { revision, result } = ending;
  const isKept = kept.some(({ number }) => number === revision);
  const earlier = isKept && kept.find(({ number }) => number < revision);
  const compare =
    earlier &&
    h(
      "a.button",
      { href: pageOf(item.key, "revisions", { from: earlier.number, to: revision }), "data-stop": true },
      `Compare with ${earlier.number}`,
    );
  const offers = partOf(item, "offers").data;
  const mayGoBack =
    isLive() && offers?.actions.includes("rollback") && partOf(item, "steps").data?.earlier.includes(revision);
  const back =
    offers &&
    mayGoBack &&
    h(
      "button",
      { onclick: () => propose({ action: "rollback", item, basis: offers.basis, to: revision }) },
      `Roll back to ${revision}…`,
    );
  return [
    [h("span.name", {}, `${revision} · ${ending.direction}`), h("span.kind", {}, ending.chart ?? ending.image)],
    badge(RESULTS[result], result),
    [ending.changes, ending.hooks, ending.message].map((words) => words && h("div", {}, prose(words))),
    when(ending.finishedAt),
    duration(ending),
    (compare || back) && h("div.actions", {}, compare, back),
  ];
}

/**
 * @param {Item} item
 * @param {Named[]} kept
 */
function differences(item, kept) {
  const [from, to] = [param("from") || kept[1]?.number, param("to") || kept[0]?.number];
  if (from === undefined || to === undefined) {
    return empty(
      "Fewer than two revisions are kept. A Release without a runner keeps the one before only while a change is under way, or has failed.",
    );
  }
  /** @type {[string, string][]} */
  const options = kept.map(({ number, version }) => [String(number), `${number} · ${version}`]);
  return [
    h("div.filters", {}, choice("From", "from", options, String(from)), choice("To", "to", options, String(to))),
    once(partOf(item, "diff", { from, to }, "once"), (comparison) => objectChanges(item.key, comparison)),
  ];
}
