// Shows one replayed request: the decision and why, the children that it changes, and what was asked.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ask } from "../lib/screen.js";
import { store } from "../lib/store.js";
import { plural, span } from "../lib/words.js";
import { badge, facts, failed, notice, once, panel, prose, verbatim } from "../parts/basics.js";
import { fieldTable, fold, mark } from "../parts/changes.js";

/**
 * @param {Moment | null} moment
 * @returns {Tone}
 */
export function toneOf(moment) {
  if (!moment) return "failed";
  /** @type {Record<string, Tone>} */
  const tones = {
    AwaitingApproval: "held",
    Waiting: "waiting",
    Retrying: "failed",
    Ready: "ready",
    Reconciling: "working",
    Stalled: "failed",
  };
  return tones[moment.state] ?? tones[moment.standing] ?? "paused";
}

/** @param {unknown} value */
function json(value) {
  return verbatim(JSON.stringify(value, null, 2));
}

/** @param {string} id */
export function account(id) {
  /** @type {Asked<Account>} */
  const asked = ask(`case ${id}`, String(store.replay?.revision), () => get("case", { id }));
  // What a file said before it was broken is no longer true of it.
  return once(asked.failure ? { failure: asked.failure } : asked, (own) => [
    decision(id, own),
    answer(id, own),
    request(id, own),
  ]);
}

/**
 * @param {string} id
 * @param {Account} account
 */
function decision(id, { moment, resyncAfterSeconds, isFinalized, departures, unreadableResponse }) {
  const { kind, name, namespace, meaning, was, state, message } = moment;
  const next =
    resyncAfterSeconds === null
      ? "When something changes"
      : `In ${span(resyncAfterSeconds * 1000)}, or when something changes`;
  return h(
    "section.panel.verdict",
    { "data-tone": toneOf(moment) },
    h(
      "header",
      {},
      h(
        "div",
        {},
        state && badge(toneOf(moment), state),
        h("h2", {}, `${kind} ${name} ${meaning}.`),
        h("p.cause", {}, prose(message)),
      ),
    ),
    facts([
      ["Request", h("code", {}, id)],
      ["Namespace", namespace],
      ["Answered at", moment.at],
      ["State", state && (was === state ? `Stays ${state}` : `${was || "No status"} → ${state}`)],
      ["Next look", state && (isFinalized ? "None: its finalizer is removed" : next)],
    ]),
    unreadableResponse && failed(unreadableResponse),
    moment.differs && [
      notice("held", "This Terrace, with these settings, does not give the recorded response."),
      fold(`${id} departures`, false, "From the recorded response to this one", () => fieldTable(departures)),
    ],
  );
}

/**
 * @param {string} id
 * @param {Account} account
 */
function answer(id, { moment, children, rules, statusChanges }) {
  if (moment.decision === "Customize") return panel("The related objects that it asks for", json(rules));
  const kept = children.filter(({ fate }) => fate === "keep").map(({ title }) => title);
  const listed = children
    .filter(({ fate }) => fate !== "keep")
    .map(({ title, fate, note, manifest, fields }) => {
      const summary = [mark(fate), h("span.address", {}, title), fate !== "update" && h("span.fate", {}, note)];
      if (fields.length > 0) return fold(`${id} ${title}`, true, summary, () => fieldTable(fields));
      return manifest
        ? fold(`${id} ${title}`, false, summary, () => json(manifest))
        : h("div.flat", { key: title }, summary);
    });
  const status = `The status changes in ${plural(statusChanges.length, "field")}`;
  return panel(
    "The answer",
    listed.length > 0 ? listed : h("p", {}, "No child changes."),
    kept.length > 0 &&
      fold(`${id} kept`, false, [mark("keep"), `${kept.length} as they are`], () => verbatim(kept.join("\n"))),
    statusChanges.length > 0
      ? fold(`${id} status`, false, status, () => fieldTable(statusChanges))
      : h("p.quiet", {}, "The status stays as it is."),
  );
}

/**
 * @param {string} id
 * @param {Account} account
 */
function request(id, { moment, parent, observed, related }) {
  const list = (/** @type {string[]} */ titles) =>
    titles.length > 0 ? titles.map((title) => h("div", {}, title)) : "None";
  return panel(
    "The request",
    facts([
      ["Children", list(observed)],
      ["Related objects", list(related)],
    ]),
    fold(`${id} parent`, false, `${moment.kind} ${moment.name}, as it was sent`, () => json(parent)),
  );
}
