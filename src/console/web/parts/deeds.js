// Offers what a person may do to an object, asks before doing it, and says what came of it.

import { causeOf, post, Refused } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { go, pageOf } from "../lib/place.js";
import { redraw } from "../lib/screen.js";
import { isLive, partOf, store } from "../lib/store.js";
import { failed, icon, notice, once, prose } from "./basics.js";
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
 * @property {number} [to] The revision to go back to. The default is the last that was healthy.
 */

/** @type {(Question & {path: string, isBusy?: boolean, failure?: string}) | undefined} */
let open;

/** @type {(Done & {tone: Tone}) | undefined} */
let outcome;

/** @param {Question} question */
export function propose(question) {
  open = { ...question, path: location.pathname };
  redraw();
}

/**
 * The buttons for all but approval, which is offered only beside the plan.
 *
 * @param {Item} item
 * @returns {Content}
 */
export function actionButtons(item) {
  const { data: offers, failure } = partOf(item, "offers");
  if (!isLive()) return null;
  if (!offers) return failure && h("p.quiet", {}, `No actions are offered: ${failure}`);
  const words = { retry: retryWords(item), rollback: "Roll back…", suspend: "Suspend", resume: "Resume", approve: "" };
  const buttons = offers.actions
    .filter((action) => action !== "approve")
    .map((action) =>
      h("button", { key: action, onclick: () => propose({ action, item, basis: offers.basis }) }, words[action]),
    );
  return [buttons, offers.actions.length === 0 && h("p.quiet", {}, offers.withheld)];
}

/** @param {Item} item */
function retryWords(item) {
  if (item.tone === "failed") return "Retry";
  return item.kind === "Repository" ? "Look now" : "Plan again";
}

/**
 * @param {Question} question
 * @returns {{title: string, content: Content, confirm?: string, to?: number}}
 */
function wording(question) {
  const { action, item, plan, about } = question;
  const name = `${item.kind} ${item.name}`;
  const say = (/** @type {string} */ text) => h("p", {}, prose(text));
  switch (action) {
    case "approve":
      if (store.items.get(item.key)?.plan === plan)
        return { title: `Approve this plan of ${name}?`, content: about, confirm: `Approve ${plan}` };
      return {
        title: "The plan has changed",
        content: notice("held", `${plan} is no longer the latest, so it cannot be approved.`),
      };
    case "retry":
      return { title: `${retryWords(item)}: ${name}?`, content: say(RETRIES[item.kind]), confirm: retryWords(item) };
    case "suspend":
      return {
        title: `Suspend ${name}?`,
        content: say("Nothing further starts until it is resumed. A Job that is running goes on."),
        confirm: "Suspend",
      };
    case "resume":
      return {
        title: `Resume ${name}?`,
        content: say("It goes on with whatever its spec and its policy now call for."),
        confirm: "Resume",
      };
    case "rollback":
      return rollbackWording(question);
  }
}

/** @type {Record<Kind, string>} */
const RETRIES = {
  Stack: "It makes a fresh plan now, and applies that if its policy allows. This approves nothing.",
  Release:
    "It tries its spec again, which undoes a rollback. A Job that has failed, such as a migration, runs again from its start.",
  Proposal: "It is planned again. Nothing is applied.",
  Repository: "Its watcher looks at the Git server now.",
  Environment: "It tries again now.",
};

/** @param {Question} question */
function rollbackWording({ item, to: chosen }) {
  // It is asked once, so that the revision on the button cannot change under the pointer.
  const asked = partOf(item, "rollback", { to: chosen }, "once");
  const diff = asked.data && partOf(item, "diff", { from: asked.data.from.number, to: asked.data.to.number }, "once");
  const content = once(asked, ({ from, to }) => [
    h(
      "p",
      {},
      `It goes from revision ${from.number} (${from.version}) back to ${to.number} (${to.version}). `,
      "Its chart's rollback hooks run. No migration is undone, and the spec stays as it is.",
    ),
    diff && once(diff, (comparison) => objectChanges(`back ${item.key}`, comparison)),
  ]);
  // The button waits for the differences. If those cannot be read, the way back must still be open.
  const to = (diff?.data ?? diff?.failure) === undefined ? undefined : asked.data?.to.number;
  return {
    title: `Roll Release ${item.name} back?`,
    content,
    confirm: to ? `Roll back to revision ${to}` : undefined,
    to,
  };
}

/** @returns {Content} */
export function dialog() {
  if (open?.path !== location.pathname) open = undefined;
  const question = open;
  if (!question) return null;
  const { title, content, confirm, to } = wording(question);
  const { isBusy, failure } = question;
  const onclose = () => {
    open = undefined;
    redraw();
  };
  const after = (/** @type {HTMLDialogElement} */ element) => element.open || element.showModal();
  const isOffered = confirm !== undefined && !failure && isLive();
  return h(
    "dialog",
    { "aria-labelledby": "question", onclose, after },
    h("h2", { id: "question" }, title),
    h(
      "div.content",
      {},
      h("p.quiet", {}, `In ${question.item.namespace}, on ${store.cluster?.context ?? "this cluster"}`),
      content,
    ),
    failure && failed(failure),
    h(
      "footer",
      {},
      // The focus starts here, so that a second press of Enter changes nothing.
      h("button", { autofocus: true, onclick: closeDialog }, isOffered && !isBusy ? "Cancel" : "Close"),
      isOffered &&
        h(
          "button.primary",
          { "aria-disabled": isBusy && "true", onclick: () => perform(question, to) },
          isBusy && icon("working"),
          confirm,
        ),
    ),
  );
}

/** Closing it, and not just removing it, gives the focus back to the button that opened it. */
function closeDialog() {
  document.querySelector("dialog")?.close();
}

/**
 * @param {NonNullable<typeof open>} question
 * @param {number | undefined} to
 */
async function perform(question, to) {
  if (question.isBusy) return;
  const { action, item, basis, plan } = question;
  question.isBusy = true;
  redraw();
  try {
    /** @type {Done} */
    const done = await post("act", { key: item.key, action, basis, plan, to });
    announce({ ...done, tone: done.warnings.length > 0 ? "held" : "ready" });
    if (open === question) {
      closeDialog();
      open = undefined;
      // That screen shows the run or the rollout that follows.
      go(pageOf(item.key));
    }
  } catch (error) {
    const isUnknown = error instanceof Refused && error.status === 0;
    question.failure = causeOf(error) + (isUnknown ? ", so it is not known whether this was done" : "");
    if (open !== question) announce({ message: question.failure, warnings: [], tone: "failed" });
  }
  question.isBusy = false;
  redraw();
}

/** @param {NonNullable<typeof outcome>} news */
function announce(news) {
  outcome = news;
  // A warning stays until it is dismissed.
  if (news.tone === "ready") setTimeout(() => dismiss(news), 8000);
}

/** @param {Done} news */
function dismiss(news) {
  if (outcome === news) outcome = undefined;
  redraw();
}

export function toast() {
  const news = outcome;
  const lines = news && [news.message, ...news.warnings].map((line) => h("p", {}, prose(line)));
  return h(
    "div.toast",
    { role: "status" },
    news && notice(news.tone, lines, h("button", { onclick: () => dismiss(news) }, "Dismiss")),
  );
}
