// Puts counts and times into words.

/**
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} milliseconds */
export function span(milliseconds) {
  const seconds = Math.round(Math.abs(milliseconds) / 1000);
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  return seconds < 48 * 3600 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86_400)} days`;
}

/**
 * The cluster's clock may be a little ahead of this one, so a time that is barely to come is "just now" too.
 *
 * @param {string} time
 */
export function ago(time) {
  const passed = Date.now() - Date.parse(time);
  if (Math.abs(passed) < 60_000) return "just now";
  return passed > 0 ? `${span(passed)} ago` : `in ${span(passed)}`;
}

/** @param {{startedAt: string, finishedAt?: string | null}} run */
export function duration({ startedAt, finishedAt }) {
  return finishedAt ? span(Date.parse(finishedAt) - Date.parse(startedAt)) : "";
}

/**
 * An error begins in lower case and has no full stop, since a terminal prints it after a prefix.
 *
 * @param {string} clause
 */
export function sentence(clause) {
  const text = clause.charAt(0).toUpperCase() + clause.slice(1);
  return /[.!?…]$/.test(text) ? text : `${text}.`;
}

/**
 * Whether `text` has every word of a search, in any case.
 *
 * @param {string} text
 * @param {string} search
 */
export function matches(text, search) {
  const lower = text.toLowerCase();
  const words = search.toLowerCase().split(/\s+/);
  return words.every((word) => lower.includes(word));
}
