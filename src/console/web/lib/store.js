// Keeps this tab's copy of the items, or of the cases in a replay, and asks for news of them.

import { currentToken, get, Refused } from "./api.js";
import { ask, every, redraw } from "./screen.js";

const PAUSE_MS = 500;
/** A hidden tab still keeps the count in its title. */
const HIDDEN_PAUSE_MS = 5000;

export const store = {
  /** @type {ClusterState | undefined} */
  cluster: undefined,
  /** @type {ReplayState | undefined} */
  replay: undefined,
  /** @type {Map<string, Item>} */
  items: new Map(),
  /** @type {Case[]} */
  cases: [],
  /**
   * What is wrong between this page and `terrace ui`.
   * @type {"unanswered" | "locked" | undefined}
   */
  trouble: undefined,
};

let revision = 0;
/** The token with which `revision` was read. Another one means another start, which counts from zero again. */
let readWith = "";
/** Whatever is drawn, other than the items and the cases. */
let drawn = "";

export async function keepUp() {
  for (;;) {
    await poll();
    await new Promise((resolve) => {
      setTimeout(resolve, document.hidden ? HIDDEN_PAUSE_MS : PAUSE_MS);
      document.onvisibilitychange = resolve;
    });
  }
}

async function poll() {
  const token = currentToken();
  const since = token === readWith ? revision : 0;
  let hasNews = since === 0;
  try {
    /** @type {ClusterState | ReplayState} */
    const state = await get("state", { since });
    hasNews = take(state, since === 0) || hasNews;
    [revision, readWith, store.trouble] = [state.revision, token, undefined];
  } catch (error) {
    store.trouble = error instanceof Refused && error.status === 401 ? "locked" : "unanswered";
  }
  const rest = JSON.stringify([store.trouble, store.cluster?.coverage, store.replay?.notes, document.hidden]);
  if (hasNews || rest !== drawn) redraw();
  drawn = rest;
}

/**
 * Returns whether any item or case has changed.
 *
 * @param {ClusterState | ReplayState} state
 * @param {boolean} isWhole
 */
function take(state, isWhole) {
  if (state.mode === "replay") {
    Object.assign(store, { replay: state, cluster: undefined, cases: state.cases ?? store.cases });
    return state.cases !== null;
  }
  Object.assign(store, { cluster: state, replay: undefined });
  if (isWhole) store.items.clear();
  for (const item of state.changed) store.items.set(item.key, item);
  if (state.keys) {
    const existing = new Set(state.keys);
    for (const key of store.items.keys()) if (!existing.has(key)) store.items.delete(key);
  }
  return state.changed.length > 0 || state.keys !== null;
}

/** Whether what is shown is current, so that a person may act on it. */
export function isLive() {
  return store.trouble === undefined && store.cluster?.coverage.connection.state === "live";
}

/**
 * Changes whenever what is known of an object may have. Its Jobs, its journal and the user's rights change without it.
 *
 * @param {Item} item
 */
export function stampOf(item) {
  return `${item.version} ${isLive()} ${every(item.tone === "working" ? 2000 : 15_000)}`;
}

/**
 * @template {keyof Parts} Name
 * @param {Item} item
 * @param {Name} part
 * @param {Query} [query]
 * @param {string} [stamp] For what changes less often than the object.
 * @returns {Asked<Parts[Name]>}
 */
export function partOf(item, part, query = {}, stamp = stampOf(item)) {
  const question = { key: item.key, part, ...query };
  return ask(JSON.stringify(question), stamp, () => get("part", question));
}

/** @param {string[]} keys */
export function itemsOf(keys) {
  return keys.flatMap((key) => store.items.get(key) ?? []);
}
