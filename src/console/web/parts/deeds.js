// Offers what a person may do to an object, asks before doing it, and says what came of it.

import { causeOf, post, Refused } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { focusHeading, go, pageOf } from "../lib/place.js";
import { redraw } from "../lib/screen.js";
import { isLive, partOf, store } from "../lib/store.js";
import { failed, icon, notice, prose } from "./basics.js";
import { retryWords, wording } from "./questions.js";

/** @typedef {import("./questions.js").Question} Question */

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
      h(
        "button",
        { key: action, onclick: () => propose({ action, item, basis: offers.basis, to: offers.wayBack ?? undefined }) },
        words[action],
      ),
    );
  return [buttons, offers.actions.length === 0 && h("p.quiet", {}, offers.withheld)];
}

/** @returns {Content} */
export function dialog() {
  if (open?.path !== location.pathname) open = undefined;
  const question = open;
  if (!question) return null;
  const { title, content, confirm } = wording(question);
  const { isBusy, failure } = question;
  const onclose = () => {
    open = undefined;
    // The button that opened it may be gone by now.
    if (!document.activeElement?.closest("main")) focusHeading();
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
    failure ? failed(failure) : !isLive() && failed("nothing can be done until the console is live again"),
    h(
      "footer",
      {},
      // The focus starts here, so that a second press of Enter changes nothing.
      h("button", { autofocus: true, onclick: closeDialog }, isOffered && !isBusy ? "Cancel" : "Close"),
      isOffered &&
        h(
          "button.primary",
          { "aria-disabled": isBusy && "true", onclick: () => perform(question) },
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

/** @param {NonNullable<typeof open>} question */
async function perform(question) {
  if (question.isBusy) return;
  const { action, item, basis, plan, to } = question;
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
