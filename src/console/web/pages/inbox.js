// The first screen: what needs a person, and then what is under way.

import { h } from "../lib/dom.js";
import { store } from "../lib/store.js";
import { plural } from "../lib/words.js";
import { heading, icon, panel, prose } from "../parts/basics.js";
import { attentionCard, CONCERNS, itemTable } from "../parts/items.js";

const MOST_SHOWN = 15;

/** @returns {Page} */
export function inbox() {
  const items = [...store.items.values()];
  // What holds up the most comes first, and then what has waited longest.
  const needy = items
    .filter((item) => item.attention)
    .sort(
      (a, b) => b.holdsUp.length - a.holdsUp.length || a.since.localeCompare(b.since) || a.key.localeCompare(b.key),
    );
  const groups = Object.entries(CONCERNS).map(([concern, { title, tone }]) => {
    const own = needy.filter((item) => item.attention?.concern === concern);
    const rest =
      own.length > MOST_SHOWN && h("p.more", {}, h("a", { href: `/all?needs=${concern}` }, `See all ${own.length}`));
    const head = h("h2", {}, icon(tone), title, h("span.count", {}, own.length));
    return (
      own.length > 0 && h("section.concern", { key: concern }, head, own.slice(0, MOST_SHOWN).map(attentionCard), rest)
    );
  });
  const moving = items.filter((item) => !item.attention && item.tone === "working");
  const rest =
    moving.length > MOST_SHOWN && h("p.more", {}, h("a", { href: "/all?tone=working" }, `See all ${moving.length}`));
  const content = [
    h("header.title", {}, heading("What needs me"), items.length > 0 && tally(items)),
    needy.length > 0 ? groups : calm(items.length),
    moving.length > 0 && panel("Under way", itemTable(moving.slice(0, MOST_SHOWN)), rest),
  ];
  return { title: "What needs me", content };
}

/** @param {Item[]} items */
function tally(items) {
  /** @type {Tone[]} */
  const tones = ["ready", "working", "waiting", "held", "failed", "drifted", "paused"];
  const links = tones.map((tone) => {
    const count = items.filter((item) => item.tone === tone).length;
    return (
      count > 0 && h("a", { key: tone, href: `/all?tone=${tone}` }, icon(tone), h("strong", {}, count), ` ${tone}`)
    );
  });
  return h("p.tally", {}, links);
}

/** @param {number} count */
function calm(count) {
  const picture = h("img", { src: "/assets/icon.svg", alt: "" });
  if (count > 0) {
    const link = h("a", { href: "/all" }, `See all ${plural(count, "object")}`);
    return h(
      "section.calm",
      {},
      picture,
      h("h2", {}, "Nothing needs you"),
      h("p", {}, "No plan is held, and nothing has failed, drifted or stuck."),
      link,
    );
  }
  const { namespaces = [] } = store.cluster?.coverage ?? {};
  const place = namespaces.length > 0 ? `in ${namespaces.join(", ")}` : "in this cluster";
  const elsewhere = namespaces.length > 0 ? " To look elsewhere, start `terrace ui` with `--namespaces`." : "";
  const advice = `Stacks, Releases, Environments and Repositories appear here as soon as there are any that you may see.${elsewhere}`;
  return h("section.calm", {}, picture, h("h2", {}, `There is nothing to show ${place}`), h("p", {}, prose(advice)));
}
