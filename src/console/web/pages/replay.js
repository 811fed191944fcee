// Shows a folder of captures or golden files as a timeline, beside the request that is chosen from it.

import { h } from "../lib/dom.js";
import { here, param } from "../lib/place.js";
import { store } from "../lib/store.js";
import { matches, plural } from "../lib/words.js";
import { empty, heading, icon, panel, prose } from "../parts/basics.js";
import { anyOf, choice, filterBy, firstOf, search } from "../parts/filters.js";
import { account, toneOf } from "./moment.js";

/** @param {Moment | null} moment */
function objectOf(moment) {
  return moment ? [moment.namespace, moment.name].filter(Boolean).join("/") : "";
}

/** @returns {Page} */
export function replay() {
  const { cases } = store;
  const title = h(
    "header.title",
    {},
    heading("Replay"),
    h("p.quiet", { role: "status" }, plural(cases.length, "request")),
  );
  if (cases.length === 0) {
    const advice = `There is no request.json under ${store.replay?.folder}. \`terrace serve --capture DIR\` saves them, and they appear here as they come.`;
    return { title: "Replay", content: [title, empty(prose(advice))] };
  }
  const [kind, object, decision, words] = [filterBy("kind"), filterBy("object"), filterBy("decision"), param("q")];
  const found = cases
    .filter(({ moment }) => kind(moment?.kind) && object(objectOf(moment)) && decision(moment?.decision))
    .filter(({ id, moment, failure }) =>
      matches([id, failure, moment?.state, moment?.message, moment?.differs && "differs"].join(" "), words),
    )
    .sort((a, b) => Date.parse(a.moment?.at ?? "0") - Date.parse(b.moment?.at ?? "0") || a.id.localeCompare(b.id));
  const [shown, more] = firstOf(found, 400, "request");
  const chosen = param("case");
  const moments = cases.flatMap(({ moment }) => moment ?? []);
  const stops = shown.map((own, index) => stop(own, shown[index - 1], own.id === chosen));
  const content = [
    title,
    h(
      "div.filters",
      {},
      search("Search names and messages"),
      choice("Kind", "kind", anyOf(moments.map((moment) => moment.kind))),
      choice("Object", "object", anyOf(moments.map(objectOf))),
      choice("Decision", "decision", anyOf(moments.map((moment) => moment.decision))),
    ),
    h(
      "div.replay",
      { "data-chosen": chosen !== "" },
      h(
        "nav.timeline",
        { "aria-label": "Timeline" },
        found.length > 0 ? h("ol", {}, stops) : empty("Nothing matches. ", h("a", { href: "/" }, "Clear the filters")),
        more,
      ),
      h(
        "div.chosen",
        { key: chosen },
        chosen
          ? [h("a.back", { href: here({ case: "" }) }, "Back to the timeline"), account(chosen)]
          : introduction(found),
      ),
    ),
  ];
  return { title: chosen || "Replay", content };
}

/** The stop that was last scrolled into view, so that an update does not undo the person's own scrolling. */
let revealed = "";

/**
 * @param {Case} own
 * @param {Case | undefined} before
 * @param {boolean} isChosen
 */
function stop({ id, moment }, before, isChosen) {
  const after = (/** @type {HTMLElement} */ link) => {
    if (!isChosen || revealed === id) return;
    revealed = id;
    requestAnimationFrame(() => link.closest("nav")?.scrollTo({ top: link.offsetTop - 160, behavior: "instant" }));
  };
  const counts = moment && [
    moment.created > 0 && `+${moment.created}`,
    moment.updated > 0 && `~${moment.updated}`,
    moment.deleted > 0 && `−${moment.deleted}`,
  ];
  return h(
    "li",
    { key: id },
    moment &&
      moment.at !== before?.moment?.at &&
      h("time", { datetime: moment.at }, moment.at.replace("T", " ").replace(/(\.\d+)?Z/, " UTC")),
    h(
      "a",
      { href: here({ case: id }), "aria-current": isChosen && "true", "data-stop": "follow", after },
      icon(toneOf(moment)),
      h("span.name", {}, id),
      h(
        "span.quiet",
        {},
        moment ? [moment.decision, moment.state].filter(Boolean).join(" · ") : "Cannot be answered",
        moment?.differs && h("strong", {}, " · differs"),
      ),
      h("code", {}, counts?.filter(Boolean).join(" ")),
    ),
  );
}

/**
 * For a newcomer: what this is, and a first request to look at for each decision.
 *
 * @param {Case[]} cases
 */
function introduction(cases) {
  const kinds = ["Stack", "Release", "Repository", "Proposal", "Environment"].map((kind) => {
    const own = cases.filter(({ moment }) => moment?.kind === kind);
    // The shortest name tends to be the plainest case.
    const byMeaning = Map.groupBy(
      own.toSorted((a, b) => a.id.length - b.id.length),
      ({ moment }) => moment?.meaning,
    );
    const links = [...byMeaning].map(([meaning, [first, ...rest]]) =>
      h(
        "li",
        {},
        h("a", { href: here({ case: first?.id }) }, meaning),
        h("span.quiet", {}, plural(rest.length + 1, "request")),
      ),
    );
    return (
      own.length > 0 &&
      h("div", { key: kind }, h("h3", {}, `${kind === "Environment" ? "An" : "A"} ${kind}…`), h("ul.plain", {}, links))
    );
  });
  return panel(
    "Every decision is one request and one answer",
    h(
      "p",
      {},
      "Metacontroller sends Terrace an object with its children, and Terrace answers with the children that should exist. ",
      "These requests were saved, and have just been answered again, with no cluster. Choose one to see what was decided, and why.",
    ),
    h("div.decisions", {}, kinds),
  );
}
