// Shows a log as it grows, and keeps to its end unless the person has scrolled away.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ask, every } from "../lib/screen.js";
import { empty, failed, icon, once } from "./basics.js";

/** Only the last block changes as the log grows, so the others are not drawn again. */
const BLOCK_LINES = 200;
const MOST_LINES = 50_000;

/**
 * @param {Query} subject The object's key, and which of its logs.
 * @returns {Content}
 */
export function log(subject) {
  const name = `log ${JSON.stringify(subject)}`;
  /** @type {Asked<Excerpt>} */
  const asked = ask(name, every(700), (earlier) => readOn(subject, earlier));
  return once(asked, ({ reading, from, lines, hasEnded, failure }) => {
    const state = hasEnded
      ? "The log has ended."
      : [icon("working"), lines.length > 0 ? "Following." : "Following. Nothing has been printed yet."];
    const blocks = [];
    for (let start = 0; start < lines.length; start += BLOCK_LINES) {
      const own = lines.slice(start, start + BLOCK_LINES);
      blocks.push(h("div", { key: start, memo: `${reading} ${from} ${own.length}` }, () => own.map(line)));
    }
    const props = {
      key: name,
      tabindex: 0,
      role: "region",
      "aria-label": "Log",
      onscroll: noteScroll,
      after: keepToEnd,
    };
    return [
      failure && failed(failure),
      from > 0 && empty(`The first ${from} lines are left out. `, h("code", {}, "terrace logs"), " prints all."),
      (lines.length > 0 || !hasEnded) && h("div.log", props, blocks),
      !failure && h("p.log-state", { role: "status" }, hasEnded && lines.length === 0 ? "The log is empty." : state),
    ];
  });
}

/**
 * All the lines so far, as one excerpt.
 *
 * @param {Query} subject
 * @param {Excerpt | undefined} earlier
 * @returns {Promise<Excerpt>}
 */
async function readOn(subject, earlier) {
  if (earlier?.hasEnded && !earlier.failure) return earlier;
  const end = earlier && earlier.from + earlier.lines.length;
  /** @type {Excerpt} */
  const next = await get("log", { ...subject, reading: earlier?.reading, from: end });
  // A reading that has only just begun anew has nothing to put in the place of the old one.
  if (earlier && next.reading !== earlier.reading && next.lines.length === 0 && !next.hasEnded) return earlier;
  if (!earlier || next.reading !== earlier.reading || next.from !== end) return next;
  const lines = earlier.lines.concat(next.lines);
  const surplus = Math.max(0, lines.length - MOST_LINES);
  return { ...next, from: earlier.from + surplus, lines: lines.slice(surplus) };
}

/** @param {string} text */
function line(text) {
  const isError = /^(│ )?error:/i.test(text);
  return h("div", { "data-tone": isError && "failed" }, text || " ");
}

/** @param {Event} event */
function noteScroll(event) {
  const box = /** @type {HTMLElement} */ (event.target);
  box.toggleAttribute("data-scrolled", box.scrollHeight - box.scrollTop - box.clientHeight > 40);
}

/** @param {HTMLElement} box */
function keepToEnd(box) {
  if (!box.hasAttribute("data-scrolled")) box.scrollTop = box.scrollHeight;
}
