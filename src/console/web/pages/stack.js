// The screens of a Stack, other than its plan: the overview, a run's log, and the history.

import { h } from "../lib/dom.js";
import { pageOf, param } from "../lib/place.js";
import { partOf } from "../lib/store.js";
import { duration, plural } from "../lib/words.js";
import { badge, empty, failed, once, outside, panel, prose, table, when } from "../parts/basics.js";
import { choice } from "../parts/filters.js";
import { log } from "../parts/log.js";
import { drift, overview, proposals, standing } from "./overview.js";

/** @type {Record<string, Tone>} */
const RESULTS = {
  Applied: "ready",
  Unchanged: "ready",
  Planned: "ready",
  Destroyed: "ready",
  Starting: "working",
  Planning: "working",
  Gated: "working",
  Applying: "working",
  Held: "held",
  Drifted: "drifted",
  Denied: "failed",
  Failed: "failed",
  Invalid: "failed",
  Crashed: "failed",
  Rescued: "failed",
};

/** @param {Item} item */
function runsOf(item) {
  return /** @type {Asked<Run[]>} */ (partOf(item, "history"));
}

/** @param {Run} run */
function result(run) {
  return badge(RESULTS[run.result] ?? "paused", run.result);
}

/** @param {Item} item */
export function stack(item) {
  const latest = once(runsOf(item), ([run]) => (run ? runWithLog(item, run) : empty("It has not run yet.")));
  return overview(item, [panel("Latest run", latest), outputs(item)], [drift(item), proposals(item)]);
}

/**
 * @param {Item} item
 * @param {Run} run
 */
function runWithLog(item, run) {
  const head = h(
    "p.run",
    {},
    h("strong", {}, `Run ${run.number}`),
    result(run),
    when(run.startedAt),
    planLink(item, run),
    people(run),
  );
  return [head, log({ key: item.key, run: run.number })];
}

/** @param {Item} item */
function outputs(item) {
  const status = partOf(item, "description").data?.status;
  if (!status?.outputsSecret) return null;
  const asked = partOf(item, "outputs");
  // Whoever may not read Secrets still has the outputs that the status shows.
  const inStatus = Object.entries(status.outputs ?? {}).map(([name, { value }]) => ({
    name,
    json: JSON.stringify(value) ?? null,
  }));
  const list = (/** @type {Output[]} */ all) => {
    const rows = all.map(({ name, json }) => ({
      key: name,
      cells: [h("code", {}, name), json === null ? h("span.placeholder", {}, "(hidden)") : h("span.value", {}, json)],
    }));
    return rows.length > 0 ? table(["Name", "Value"], rows) : empty("The module has no outputs.");
  };
  return panel(
    "Outputs",
    asked.failure && !asked.data
      ? [list(inStatus), h("p.quiet", {}, `These are from the status: ${asked.failure}`)]
      : once(asked, list),
  );
}

/** @param {Item} item */
export function runLog(item) {
  const content = once(runsOf(item), (runs) => {
    const chosen = param("run");
    const run = chosen ? runs.find(({ number }) => String(number) === chosen) : runs[0];
    /** @type {[string, string][]} */
    const options = runs.map(({ number, result }) => [String(number), `Run ${number}: ${result}`]);
    const missing = chosen ? failed(`run ${chosen} is no longer kept`) : empty("It has not run yet.");
    return [
      h("div.filters", {}, choice("Show", "run", [["", "The latest run"], ...options])),
      run ? runWithLog(item, run) : missing,
    ];
  });
  return [item.attention && standing(item), h("div.panel.tall", {}, content)];
}

/** @param {Item} item */
export function runHistory(item) {
  const content = once(runsOf(item), (runs) => {
    const rows = runs.map((run) => ({
      key: run.number,
      cells: [
        h("a.name", { href: pageOf(item.key, "log", { run: run.number }), "data-stop": true }, `Run ${run.number}`),
        [result(run), run.repeats ? h("div.quiet", {}, `and ${plural(run.repeats, "run")} like it`) : null],
        [planLink(item, run), run.message && h("div.brief", { title: run.message }, run.message)],
        run.commit && h("code", { title: run.commit }, run.commit.slice(0, 10)),
        people(run),
        when(run.startedAt),
        duration(run),
      ],
    }));
    return runs.length > 0
      ? table(["Log", "Result", "Plan", "Commit", "People", "Began", "Took"], rows)
      : empty("It has not run yet.");
  });
  return h("div.panel", {}, content);
}

/**
 * A run that has not ended has no entry in the history yet, so its plan is the Stack's latest.
 *
 * @param {Item} item
 * @param {Run} run
 */
function planLink(item, run) {
  const query = run.finishedAt ? { run: run.number } : { id: run.plan };
  return run.plan && h("a", { href: pageOf(item.key, "plan", query), title: run.plan }, run.changes || run.plan);
}

/** @param {Run} run */
function people(run) {
  const said = [
    run.request && prose(`${run.requestedBy || "Someone"} ran \`${run.request}\``),
    run.approvedBy && [
      `Approved by ${run.approvedBy}`,
      run.approvedIn && [" in ", outside(run.approvedIn, "a pull request")],
    ],
    run.approvedThrough && `Approved through ${run.approvedThrough}`,
    run.windowOpenedBy && `Window opened by ${run.windowOpenedBy}`,
    run.cancelledBy && `Cancelled by ${run.cancelledBy}`,
  ];
  return said.filter(Boolean).map((words) => h("span.person", {}, words));
}
