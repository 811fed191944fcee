// The panels that the first tabs of several kinds share.

import { h } from "../lib/dom.js";
import { pageOf } from "../lib/place.js";
import { partOf, store } from "../lib/store.js";
import { badge, facts, notice, once, panel, prose, table, when } from "../parts/basics.js";
import { CONCERNS, chips, holdsUp, nextStepLink, stateBadge } from "../parts/items.js";

/** @type {Record<ResourceStatus["health"], Tone>} */
const HEALTH = {
  Healthy: "ready",
  Progressing: "working",
  Suspended: "paused",
  Failed: "failed",
  Terminating: "waiting",
};

/**
 * How the object stands, and then a wide and a narrow column.
 *
 * @param {Item} item
 * @param {Content} wide
 * @param {Content} [narrow]
 */
export function overview(item, wide, narrow) {
  return [standing(item), h("div.columns", {}, h("div", {}, wide), h("div", {}, about(item), narrow))];
}

/** @param {Item} item */
export function standing(item) {
  const { attention } = item;
  if (!attention) return notice(item.tone, h("p.cause", {}, prose(item.message)), holdsUp(item));
  const link =
    attention.look !== "object" && pageOf(item.key, attention.look) !== location.pathname && nextStepLink(item);
  const next = h("footer", {}, h("p", {}, h("span.label", {}, "Next"), attention.next), link);
  return notice(CONCERNS[attention.concern].tone, h("p.cause", {}, prose(attention.cause)), holdsUp(item), next);
}

/** @param {Item} item */
function about(item) {
  const all = [...store.items.values()];
  const dependants = all.filter((other) => other.needs.includes(item.key)).map((other) => other.key);
  const content = once(partOf(item, "description"), ({ settings, status }) =>
    facts([
      [item.kind === "Release" ? "Running" : "Has", item.summary],
      ...settings,
      ["Next window", status?.nextWindow && when(status.nextWindow)],
      ["Expires", status?.expiresAt && when(status.expiresAt)],
      ["Addresses", status?.endpoints?.map(({ kind, name, address }) => h("div", {}, `${address} (${kind} ${name})`))],
      ["Plans", item.subject && chips([item.subject])],
      ["Needs", item.kind !== "Environment" && chips(item.needs)],
      ["Needed by", item.kind !== "Repository" && chips(dependants)],
    ]),
  );
  return panel("About", content);
}

/** @param {Item} item */
export function drift(item) {
  const condition = partOf(item, "description").data?.status?.conditions?.find(({ type }) => type === "Drifted");
  if (!condition) return null;
  // While the drift is what needs a person, the top of the screen has these words already.
  const words = item.attention?.concern !== "drift" && h("p", {}, prose(condition.message));
  return panel(
    "Drift",
    h("p", {}, condition.status === "True" ? badge("drifted", "Drifted") : badge("ready", "No drift")),
    words,
  );
}

/** @param {Item} item */
export function proposals(item) {
  const own = [...store.items.values()].filter((other) => other.subject === item.key);
  const rows = own.map((proposal) => {
    const number = proposal.labels["terrace.dev/pull-request"];
    const link = h(
      "a",
      { href: pageOf(proposal.key, proposal.tone === "ready" ? "plan" : "") },
      number ? `Pull request ${number}` : proposal.name,
    );
    return h("li", { key: proposal.key }, link, stateBadge(proposal), h("span.quiet", {}, proposal.summary));
  });
  return panel("Proposals", own.length > 0 ? h("ul.plain", {}, rows) : h("p.quiet", {}, "None is open."));
}

/** @param {ResourceStatus[]} resources */
export function healthTable(resources) {
  const rank = (/** @type {ResourceStatus} */ it) => (it.health === "Healthy" ? 1 : 0) * 2 + (it.rollout ? 0 : 1);
  const rows = resources
    .toSorted((a, b) => rank(a) - rank(b))
    .map(({ kind, name, health, message, rollout, containers }) => ({
      key: `${kind} ${name}`,
      cells: [
        [h("span.name", {}, name), h("span.kind", {}, kind)],
        badge(HEALTH[health] ?? "waiting", health),
        rollout && `${rollout.ready} of ${rollout.desired} ready, ${rollout.updated} updated`,
        [
          message && h("div", {}, message),
          [...new Set(containers?.map(({ image }) => image))].map((image) => h("div.quiet", {}, image)),
        ],
      ],
    }));
  return table(["Object", "Health", "Pods", "Detail"], rows);
}
