// Shows a plan with its verdict, and offers to approve it.
//
// The address holds the id of the plan that is on the screen. A later plan never takes its place unasked, so nobody
// approves one that they have not been shown.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { pageOf, param, refine } from "../lib/place.js";
import { ask } from "../lib/screen.js";
import { isLive, partOf, stampOf } from "../lib/store.js";
import { plural, sentence } from "../lib/words.js";
import { badge, empty, facts, loading, notice, once, outside, prose } from "../parts/basics.js";
import { mark } from "../parts/changes.js";
import { propose } from "../parts/deeds.js";
import { holdsUp } from "../parts/items.js";
import { planBody } from "./resources.js";

/** @type {Record<Sheet["stage"], [Tone, string]>} */
const STAGES = {
  held: ["held", "Needs approval"],
  approved: ["working", "Approved"],
  allowed: ["ready", "Allowed"],
  denied: ["failed", "Denied"],
  past: ["paused", "Nothing to approve"],
  proposed: ["waiting", "Proposed"],
};

/**
 * `shown` is the plan that the address names, if it has ever come.
 *
 * @typedef {{latest: Sheet | null, shown: Sheet | null}} Plans
 */

/**
 * @param {Item} item
 * @returns {Content}
 */
export function plan(item) {
  const run = param("run");
  if (run) {
    /** @type {Asked<Sheet>} */
    const past = ask(`plan ${item.key} ${run}`, item.version, () => get("part", { key: item.key, part: "plan", run }));
    const back = h("a", { href: pageOf(item.key, "plan") }, "See the latest plan");
    return [
      notice("paused", `This is the plan of run ${run}. `, back),
      once(past, (sheet) => [summary(item, sheet, false), planBody(sheet)]),
    ];
  }
  const asked = ask(`plan ${item.key}`, `${stampOf(item)} ${param("id")}`, (/** @type {Plans | undefined} */ earlier) =>
    load(item, earlier),
  );
  return once(asked, ({ latest, shown }) => {
    const pinned = param("id");
    // A link may lead to a plan that is newer than the last answer.
    if (pinned !== "" && pinned === item.plan && pinned !== latest?.id && asked.isBusy) return loading();
    const isReplaced = pinned !== "" && latest?.id !== pinned;
    const sheet = pinned === "" ? latest : [latest, shown].find((own) => own?.id === pinned);
    if (!sheet && !isReplaced) return empty(`It has no plan. It is ${item.state}: `, prose(item.message));
    // Either the overview or this screen may be the first to hear of a new plan, so both must name this one.
    const mayOffer = !isReplaced && item.plan === pinned && asked.failure === undefined;
    return [
      isReplaced && replaced(item, pinned, latest?.id),
      sheet && [summary(item, sheet, mayOffer, isReplaced), planBody(sheet)],
    ];
  });
}

/**
 * @param {Item} item
 * @param {Plans | undefined} earlier
 * @returns {Promise<Plans>}
 */
async function load(item, earlier) {
  const whole = [earlier?.latest, earlier?.shown].find((sheet) => sheet?.body && !sheet.body.isUnread);
  /** @type {Sheet | null} */
  const latest = await get("part", { key: item.key, part: "plan", known: whole?.id });
  if (latest) latest.body ??= whole?.body ?? null;
  const isStillHere = location.pathname === pageOf(item.key, "plan") && param("run") === "";
  if (isStillHere && item.kind === "Stack" && param("id") === "" && latest?.id) refine({ id: latest.id });
  const isNamed = param("id") === "" || param("id") === latest?.id;
  return { latest, shown: isNamed ? latest : (earlier?.shown ?? null) };
}

/**
 * @param {Item} item
 * @param {string} pinned
 * @param {string | undefined} latest
 */
function replaced(item, pinned, latest) {
  const next = latest ? `The latest is ${latest}.` : "The latest has nothing to apply, or is still being made.";
  const link = h("a.button.primary", { href: pageOf(item.key, "plan", { id: latest }) }, "Show the latest plan");
  const runs = /** @type {Run[]} */ (item.kind === "Stack" ? (partOf(item, "history").data ?? []) : []);
  const run = runs.find((own) => own.plan === pinned && own.finishedAt);
  const kept = run && [
    " It was the plan of ",
    h("a", { href: pageOf(item.key, "plan", { run: run.number }) }, `run ${run.number}`),
    ".",
  ];
  const words = h(
    "p",
    {},
    h("strong", {}, "The plan has changed. "),
    `${pinned} cannot be approved.`,
    kept,
    ` ${next}`,
  );
  return h("div.replaced", { role: "alert" }, notice("held", h("footer", {}, words, link)));
}

/**
 * @param {Item} item
 * @param {Sheet} sheet
 * @param {boolean} mayOffer
 * @param {boolean} [isReplaced]
 */
function summary(item, sheet, mayOffer, isReplaced = false) {
  const [tone, stage] = isReplaced ? /** @type {[Tone, string]} */ (["paused", "Replaced"]) : STAGES[sheet.stage];
  const { commit, commitPage, pullRequests } = sheet.provenance;
  const pulls = pullRequests.map(({ number, state, page, note }) =>
    h("div", {}, outside(page, `#${number}`), ` (${state.toLowerCase()}) `, prose(note)),
  );
  const isHeld = sheet.stage === "held" && !isReplaced;
  return h(
    "section.panel.verdict",
    { "data-tone": tone },
    h(
      "header",
      {},
      h(
        "div",
        {},
        badge(tone, stage),
        h("h2", {}, sheet.id ? sentence(sheet.changes) : "No changes."),
        !isReplaced && h("p.cause", {}, prose(sheet.verdict)),
      ),
      isHeld && mayOffer && approval(item, sheet),
    ),
    facts([
      ["Plan", sheet.id && h("code", {}, sheet.id)],
      [
        "Rule",
        sheet.stage !== "past" &&
          sheet.rules.length > 0 &&
          sheet.rules.map((rule) => h("div", {}, h("code", {}, rule))),
      ],
      ["Commit", commit && outside(commitPage, h("code", {}, commit))],
      ["Pull request", pulls.length > 0 && pulls],
    ]),
    isHeld && holdsUp(item),
    isHeld && item.state === "Interrupted" && notice("failed", prose(item.attention?.cause ?? "")),
    [isHeld && sheet.delay, ...sheet.cautions, sheet.body?.shortfall].map(
      (caution) => caution && notice("held", h("p.cause", {}, prose(caution))),
    ),
  );
}

/**
 * @param {Item} item
 * @param {Sheet} sheet
 */
function approval(item, sheet) {
  const offers = partOf(item, "offers").data;
  if (!offers || !isLive()) return null;
  if (!offers.actions.includes("approve")) return h("p.withheld", {}, prose(offers.withheld ?? ""));
  if (!sheet.body || sheet.body.isUnread)
    return h("p.withheld", {}, "A plan that cannot be read here is not approved here.");
  const onclick = () =>
    propose({ action: "approve", item, basis: offers.basis, plan: sheet.id, about: consequences(sheet) });
  return h("button.primary.large", { key: sheet.id, onclick }, "Approve…");
}

/**
 * What a person confirms: the counts, the first of what is lost, and whatever casts doubt on the plan.
 *
 * @param {Sheet} sheet
 */
function consequences(sheet) {
  const lost = sheet.body?.resources.filter((resource) => resource.isDestructive) ?? [];
  const count = Math.max(sheet.destructive, lost.length);
  const first = lost
    .slice(0, 8)
    .map(({ action, address }) => h("div.flat", {}, mark(action ?? ""), h("span.address", {}, address)));
  return [
    h(
      "p",
      {},
      h("strong", {}, sentence(sheet.changes)),
      count > 0 ? ` It has ${plural(count, "destructive change")}:` : " None of it is destructive.",
    ),
    first,
    count > first.length && h("p.quiet", {}, `and ${(count - first.length).toLocaleString("en")} more`),
    [sheet.delay, sheet.body?.shortfall].map((words) => words && notice("held", prose(words))),
    sheet.cautions.length > 0 &&
      notice("held", `The plan comes with ${plural(sheet.cautions.length, "caution")}, which its screen shows.`),
    h("p", {}, "The approval covers this plan and no other, and works once. The history will name you."),
  ];
}
