// What the pages share.

import { h } from "./dom.js";
import { moment, relative, words } from "./format.js";

export const MOST_ROWS = 400;
const TONES = {
  good: "receiving active succeeded delivered sent resolved member current",
  busy: "running queued starting owner",
  warn: "paused waiting snoozed pending",
  bad: "down failed timed_out lost banned",
};

export const toneOf = (status) =>
  Object.keys(TONES).find((tone) => TONES[tone].split(" ").includes(status)) ?? "plain";

export const badge = (status, label = words(status)) => h(`span.badge.${toneOf(status)}`, label);

export const when = (iso) => (iso ? h("time", { datetime: iso, title: moment(iso) }, relative(iso)) : "never");

/** A button that says in its attributes what it posts; `actions.js` carries that out. */
export function action(label, path, { style = "", ...order }) {
  const does = JSON.stringify([path, order.fields]);
  return h(`button.${style}`, { "data-does": does, "data-action": JSON.stringify({ path, ...order }) }, label);
}

/** `does` tells it from other buttons, so that no update leaves it with another's handler. */
export function button(label, does, onclick, style = "") {
  return Object.assign(h(`button.${style}`, { "data-does": does }, label), { onclick });
}

export function card(title, aside, ...body) {
  return h("section.card", title && h("header", h("h2", title), aside), body);
}

export function empty(title, ...hint) {
  return h("div.empty", h("h2", title), h("p", hint));
}

export function facts(...items) {
  return h("p.facts", items.filter(Boolean).map((item) => h("span", item)));
}

export function row(title, details, ...ends) {
  return h("li.row", { tabindex: -1 }, h("div.what", h("div.title", title), details), h("div.ends", ends));
}

export const rows = (items) => h("ul.rows", items);

/** Links that filter a list. `choices` maps each label to its query. */
export function tabs(route, choices) {
  const { limit, ...filter } = route.query;
  const chosen = String(new URLSearchParams(filter));
  const link = ([label, query]) =>
    h("a", { href: `#/${route.name}?${query}`, "aria-current": query === chosen && "true" }, label);
  return h("div.tabs", Object.entries(choices).map(link));
}

export function more(route, page) {
  if (!page.more) return null;
  if (page.rows.length >= MOST_ROWS) return h("p.more", "The command line lists the rest.");
  const query = new URLSearchParams({ ...route.query, limit: Math.min(page.rows.length * 2, MOST_ROWS) });
  return h("p.more", h("a", { href: `#/${route.name}?${query}` }, "Show more"));
}

/** Events in order, as `why` tells them. */
export function trail(events) {
  return h("ol.trail", events.map(({ at, event }) => h("li", h("time", moment(at)), h("span", event))));
}
