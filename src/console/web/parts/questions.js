// Words the question that is asked before each action.

import { h } from "../lib/dom.js";
import { partOf, store } from "../lib/store.js";
import { notice, once } from "./basics.js";
import { objectChanges } from "./changes.js";

/**
 * What the person has been asked. It keeps what they saw at that moment, and only that is sent.
 *
 * @typedef {object} Question
 * @property {Action} action
 * @property {Item} item
 * @property {string} basis
 * @property {string} [plan] The id to approve.
 * @property {Content} [about] What that plan does.
 * @property {number} [to] The revision to go back to.
 */

/** @typedef {{title: string, content: Content, confirm?: string}} Wording Without `confirm`, it cannot be agreed to. */

/** @type {Record<Kind, string>} */
const RETRIES = {
  Stack: "It makes a fresh plan now, and applies that if its policy allows. This approves nothing.",
  Release:
    "It tries its spec again, which undoes a rollback. A Job that has failed, such as a migration, runs again from its start.",
  Proposal: "It is planned again. Nothing is applied.",
  Repository: "Its watcher looks at the Git server now.",
  Environment: "It tries again now.",
};
const CHECK =
  "Its runner looks at the live objects now, and puts back hand edits if spec.drift says so. If its chart can change, as on a branch, a newer one is rolled out.";

/** @param {Item} item */
export function retryWords(item) {
  if (item.tone === "failed") return "Retry";
  return item.kind === "Repository" || item.kind === "Release" ? "Look now" : "Plan again";
}

/**
 * @param {Question} question
 * @returns {Wording}
 */
export function wording(question) {
  const { action, item, plan, about } = question;
  const name = `${item.kind} ${item.name}`;
  /** @type {(confirm: string, words: string) => Wording} */
  const plain = (confirm, words) => ({
    title: `${confirm}${action === "retry" ? ":" : ""} ${name}?`,
    content: h("p", {}, words),
    confirm,
  });
  switch (action) {
    case "approve":
      if (store.items.get(item.key)?.plan === plan) {
        return { title: `Approve this plan of ${name}?`, content: about, confirm: `Approve ${plan}` };
      }
      return {
        title: "The plan has changed",
        content: notice("held", `${plan} is no longer the latest, so it cannot be approved.`),
      };
    case "retry":
      return plain(retryWords(item), item.kind === "Release" && item.tone !== "failed" ? CHECK : RETRIES[item.kind]);
    case "suspend":
      return plain("Suspend", "Nothing further starts until it is resumed. A Job that is running goes on.");
    case "resume":
      return plain("Resume", "It goes on with whatever its spec and its policy now call for.");
    case "rollback":
      return rollback(question);
  }
}

/**
 * @param {Question} question
 * @returns {Wording}
 */
function rollback({ item, to }) {
  const asked = partOf(item, "rollback", { to }, "once");
  const left = asked.data?.failed ?? asked.data?.from;
  const diff = left && partOf(item, "diff", { from: left.number, to }, "once");
  const content = once(asked, ({ failed, to: { number, version } }) => [
    h(
      "p",
      {},
      `It goes from ${failed ? "the failed " : ""}revision ${left?.number} (${left?.version}) back to ${number} (${version}). `,
      "Its chart's rollback hooks run. No migration is undone, and the spec stays as it is.",
    ),
    diff && once(diff, (comparison) => objectChanges(`back ${item.key}`, comparison)),
  ]);
  // The button waits for the differences. If those cannot be read, the way back must still be open.
  const confirm = (diff?.data ?? diff?.failure) === undefined ? undefined : `Roll back to revision ${to}`;
  return { title: `Roll Release ${item.name} back?`, content, confirm };
}
