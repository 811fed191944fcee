// Keeps all that a screen shows in its address, so that every screen has a link.

import { queryString } from "./api.js";
import { redraw } from "./screen.js";

/** @param {string} name */
export function param(name) {
  return new URLSearchParams(location.search).get(name) ?? "";
}

/**
 * This screen's address, with other parameters. An empty one is left out.
 *
 * @param {Query} changes
 */
export function here(changes) {
  return location.pathname + queryString({ ...Object.fromEntries(new URLSearchParams(location.search)), ...changes });
}

/**
 * The address of an object's screen.
 *
 * @param {string} key
 * @param {string} [tab]
 * @param {Query} [query]
 */
export function pageOf(key, tab = "", query = {}) {
  return `/${key}${tab && `/${tab}`}${queryString(query)}`;
}

/**
 * Changes parameters without adding to the browser's history, as typing in a search does.
 *
 * @param {Query} changes
 */
export function refine(changes) {
  history.replaceState(null, "", here(changes));
  redraw();
}

/** @param {string} address */
export function go(address) {
  const earlier = location.pathname;
  if (address !== earlier + location.search) history.pushState(null, "", address);
  redraw();
  if (location.pathname === earlier) return;
  scrollTo(0, 0);
  focusHeading();
}

/** For when what had the focus is gone. A screen reader then says where the person is. */
export function focusHeading() {
  queueMicrotask(() => document.querySelector("h1")?.focus({ preventScroll: true }));
}

/** Follows the console's own links without loading the page again. */
export function followLinks() {
  addEventListener("popstate", () => {
    redraw();
    focusHeading();
  });
  addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a[href^='/']") : null;
    const isPlain = !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey || event.defaultPrevented);
    if (link && isPlain) {
      event.preventDefault();
      go(link.getAttribute("href") ?? "/");
    }
  });
}
