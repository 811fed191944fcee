// Draws the page again after any change, and fetches what the drawing asks for.

import { causeOf } from "./api.js";

const RETRY_MS = 3000;

/** @type {() => void} */
let draw = () => {};
let isDue = false;

/**
 * @typedef {Asked<unknown> & {stamp?: string, failedAt?: number, isWanted?: boolean}} Question
 * @type {Map<string, Question>}
 */
const questions = new Map();

/** @param {() => void} drawing */
export function show(drawing) {
  draw = drawing;
  redraw();
}

export function redraw() {
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    for (const question of questions.values()) question.isWanted = false;
    draw();
    for (const [name, question] of questions) if (!question.isWanted) questions.delete(name);
  });
}

/**
 * Gives the latest answer to a question, and fetches another whenever `stamp` changes, or a while after a failure. An
 * answer is forgotten once a drawing no longer asks for it.
 *
 * @template T
 * @param {string} name
 * @param {string} stamp
 * @param {(earlier: T | undefined) => Promise<T>} load
 * @returns {Asked<T>}
 */
export function ask(name, stamp, load) {
  const question = questions.get(name) ?? {};
  questions.set(name, question);
  question.isWanted = true;
  const mayRetry = question.failedAt !== undefined && Date.now() - question.failedAt >= RETRY_MS;
  if (!question.isBusy && (question.stamp !== stamp || mayRetry)) {
    Object.assign(question, { stamp, isBusy: true });
    load(/** @type {T | undefined} */ (question.data))
      .then((data) => ({ data, failure: undefined, failedAt: undefined }))
      .catch((error) => ({ failure: causeOf(error), failedAt: Date.now() }))
      .then((outcome) => {
        Object.assign(question, outcome, { isBusy: false });
        if (question.failure) setTimeout(redraw, RETRY_MS + 50);
        redraw();
      });
  }
  return /** @type {Asked<T>} */ (question);
}

/**
 * A stamp that changes this often, with a drawing at each change. It stands still while the tab is hidden.
 *
 * @param {number} milliseconds
 */
export function every(milliseconds) {
  const beat = beats.get(milliseconds) ?? { count: 0, isSet: false };
  beats.set(milliseconds, beat);
  if (!beat.isSet && !document.hidden) {
    beat.isSet = true;
    setTimeout(() => {
      Object.assign(beat, { count: beat.count + 1, isSet: false });
      redraw();
    }, milliseconds);
  }
  return String(beat.count);
}

/** @type {Map<number, {count: number, isSet: boolean}>} */
const beats = new Map();
