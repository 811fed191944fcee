// Lists a plan's resources, each with its attributes, or shows the engine's own text.

import { h } from "../lib/dom.js";
import { param, refine } from "../lib/place.js";
import { matches, plural } from "../lib/words.js";
import { empty, panel, verbatim } from "../parts/basics.js";
import { fold, forgetFolds, mark, rowTable } from "../parts/changes.js";
import { anyOf, choice, filterBy, firstOf, search } from "../parts/filters.js";

/** So many resources are open at first. More than that would bury the list. */
const OPEN_AT_FIRST = 10;
const TEXT_LINES = 5000;

/** What a search looks in. It is worked out once, and only if someone searches. */
const texts = /** @type {WeakMap<Resource, string>} */ (new WeakMap());

/**
 * @param {Sheet} sheet
 * @returns {Content}
 */
export function planBody({ id, body }) {
  if (!body) return null;
  const { resources, outputs, remarks, text } = body;
  const hasList = resources.length > 0 || outputs.length > 0;
  if (!hasList) return text && panel("The plan's text", wholeText(text));
  const view =
    text &&
    choice("View", "view", [
      ["", "By resource"],
      ["text", "The engine's text"],
    ]);
  if (text && param("view") === "text") return [h("div.filters", {}, view), h("div.panel", {}, wholeText(text))];

  const [words, action] = [param("q"), filterBy("action")];
  const found = resources.filter(
    (resource) =>
      [resource.action, ...resource.also].some(action) && (words === "" || matches(textOf(resource), words)),
  );
  const [shown, more] = firstOf(found, 100, "resource");
  const isAllOpen = param("open") === "all";
  const openAll = () => {
    forgetFolds(id);
    refine({ open: isAllOpen ? "" : "all" });
  };
  const section = (/** @type {string} */ title, /** @type {(resource: Resource) => boolean} */ belongs) => {
    const own = shown.filter(belongs);
    const isOpen = (/** @type {Resource} */ it) =>
      isAllOpen ||
      found.length <= 3 ||
      (it.action !== null && it.action !== "create" && shown.indexOf(it) < OPEN_AT_FIRST);
    const head = h("h2", {}, title, h("span.count", {}, found.filter(belongs).length.toLocaleString("en")));
    return (
      own.length > 0 &&
      h(
        "section.resources",
        { key: title },
        head,
        own.map((resource) => entry(id, resource, isOpen(resource))),
      )
    );
  };
  return [
    h(
      "div.filters",
      {},
      search("Search addresses and values"),
      choice("Action", "action", anyOf(resources.flatMap((resource) => [resource.action ?? "", ...resource.also]))),
      view,
      h("button", { onclick: openAll, "aria-pressed": String(isAllOpen) }, "Open all"),
    ),
    found.length < resources.length &&
      h(
        "p.quiet",
        { role: "status" },
        `${found.length} of ${plural(resources.length, "resource")} match. An approval covers all of them.`,
      ),
    found.length === 0 && resources.length > 0 && empty("No resource matches."),
    section("Destructive changes", (resource) => resource.isDestructive),
    section(
      resources[0]?.isDestructive ? "Other changes" : "Changes",
      (resource) => !resource.isDestructive && resource.action !== null,
    ),
    section("Read, or changed outside the engine", (resource) => resource.action === null),
    more,
    outputs.length > 0 && h("section.resources", {}, h("h2", {}, "Outputs"), h("div.fold", {}, rowTable(outputs))),
    remarks.trim() !== "" &&
      fold(`${id} remarks`, false, "The rest of the engine's text", () => verbatim(remarks.trim())),
  ];
}

/**
 * @param {string} id
 * @param {Resource} resource
 * @param {boolean} isOpen
 */
function entry(id, { address, action, also, fate, forcedBy, rows }, isOpen) {
  const because = forcedBy.length > 0 && h("span.forced", {}, "because of ", h("code", {}, forcedBy.join(", ")));
  const summary = [
    mark(action ?? "note"),
    also.map(mark),
    h("span.address", {}, address),
    h("span.fate", {}, fate[0], " ", because, " ", fate.slice(1).join(" ")),
  ];
  const name = `${id} ${address} ${fate[0]}`;
  return rows.length > 0 ? fold(name, isOpen, summary, () => rowTable(rows)) : h("div.flat", { key: name }, summary);
}

/** @param {Resource} resource */
function textOf(resource) {
  const { address, fate, rows } = resource;
  const text =
    texts.get(resource) ?? [address, ...fate, ...rows.flatMap((row) => [row.name, row.before, row.after])].join(" ");
  texts.set(resource, text);
  return text;
}

/** @param {string} text */
function wholeText(text) {
  const [lines, more] = firstOf(text.trim().split("\n"), TEXT_LINES, "line");
  return [verbatim(lines.join("\n")), more];
}
