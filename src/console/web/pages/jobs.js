// Shows an object's Jobs with the log of one, or the log of a Repository's watcher.

import { h } from "../lib/dom.js";
import { pageOf, param } from "../lib/place.js";
import { partOf } from "../lib/store.js";
import { duration } from "../lib/words.js";
import { badge, empty, failed, once, panel, table, when } from "../parts/basics.js";
import { log } from "../parts/log.js";
import { standing } from "./overview.js";

/** @param {Job} job */
function result({ hasSucceeded }) {
  if (hasSucceeded === null) return badge("working", "Running");
  return hasSucceeded ? badge("ready", "Complete") : badge("failed", "Failed");
}

/** @param {Job} job */
function purpose(job) {
  return job.hook ?? (job.isRunner ? "The runner" : "");
}

/**
 * The Job that the present step names, since a hook says more than the runner beside it. Otherwise it is the newest.
 *
 * @param {Item} item
 * @param {Job[]} jobs
 */
export function tellingJob(item, jobs) {
  const steps = item.kind === "Release" ? partOf(item, "steps").data?.steps : undefined;
  const named = steps?.find((step) => step.job)?.job?.name;
  return jobs.find((job) => job.name === named) ?? jobs[0];
}

/**
 * @param {Item} item
 * @param {Job} job
 */
export function jobWithLog(item, job) {
  const head = h("p.run", {}, h("strong", {}, job.name), result(job), h("span", {}, purpose(job)), when(job.startedAt));
  return [head, log({ key: item.key, job: job.name, started: job.startedAt })];
}

/** @param {Item} item */
export function jobLog(item) {
  const content = once(partOf(item, "jobs"), (jobs) => {
    const chosen = param("job");
    if (jobs.length === 0 && !chosen) return h("div.panel", {}, empty("It has no Jobs. A log goes with its Job."));
    const shown = chosen ? jobs.find((job) => job.name === chosen) : tellingJob(item, jobs);
    const rows = jobs.map((job) => {
      const props = {
        href: pageOf(item.key, "log", { job: job.name }),
        "aria-current": job === shown && "true",
        "data-stop": true,
      };
      return {
        key: job.name,
        cells: [h("a.name", props, job.name), purpose(job), result(job), when(job.startedAt), duration(job)],
      };
    });
    return [
      panel("Log", shown ? jobWithLog(item, shown) : failed(`Job ${chosen} is gone, and its log with it`)),
      jobs.length > 0 && panel("Jobs", table(["Job", "For", "Result", "Began", "Took"], rows)),
    ];
  });
  return [item.attention && standing(item), content];
}

/** @param {Item} item */
export function watcherLog(item) {
  return [item.attention && standing(item), h("div.panel.tall", {}, log({ key: item.key }))];
}
