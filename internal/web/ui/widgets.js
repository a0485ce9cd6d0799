// The parts that several views are made of.

import { h } from "./dom.js";
import { amount, clock, percent } from "./format.js";
import { amend, amended, link, param } from "./route.js";
import { read } from "./store.js";

/** @import { Child } from "./dom.js" */
/** @import { Answer } from "./store.js" */

/** Draws an answer, or its refusal, or that it has yet to come. @template T @param {Answer<T>} answer @param {(value: T) => Child} draw */
export function when({ value, error }, draw) {
  if (error) return h("p.refusal", {}, error);
  return value === undefined ? h("p.loading", {}, "Loading…") : draw(value);
}

/** @param {string} title @param {Child[]} beside */
export const heading = (title, ...beside) => h("div.heading", {}, h("h1", {}, title), ...beside);

/** @param {string} title @param {Child} beside @param {Child[]} body */
export const card = (title, beside, ...body) =>
  h("section.card", { "data-key": title, "aria-label": title }, h("header", {}, h("h2", {}, title), beside), ...body);

/** @param {string} title @param {Child} advice @param {string} [command] */
export const empty = (title, advice, command) =>
  h("div.empty", {}, h("strong", {}, title), h("p", {}, advice), command && h("code", {}, command));

/** @param {string} state @param {string} [text] */
export const badge = (state, text = state) => h("span.badge", { "data-state": state }, text);

/** @param {string[]} columns those of numbers start with "#" @param {HTMLElement[]} rows */
export function table(columns, rows) {
  const head = columns.map((name) => h(name.startsWith("#") ? "th.number" : "th", { scope: "col" }, name.replace(/^#/, "")));
  return h("div.scroll", {}, h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, rows)));
}

/** @param {[string, Child][]} pairs those without a value are left out */
export const facts = (pairs) =>
  h(
    "dl.facts",
    {},
    pairs.filter(([, value]) => value).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );

/** @param {string} type @param {number} [used] @param {number} [capacity] */
export const meter = (type, used, capacity) =>
  h(
    "span.meter",
    { "data-type": type, title: `${amount(type, used)} of ${amount(type, capacity)}` },
    h("i", { style: `width:${percent(used, capacity)}` }),
  );

/** @param {number} id @param {Child} [text] */
export const appLink = (id, text = `#${id}`) => h("a", { href: link(`/apps/${id}`) }, text);

/** @param {string} node */
export const nodeLink = (node) => h("a", { href: link("/nodes", { node }) }, node);

/** A choice that is kept in the address. @param {string} name @param {string[][]} options each a value and its text */
export function choice(name, options) {
  const option = (/** @type {string[]} */ [value, text]) =>
    h("a", { href: amended({ [name]: value, after: "" }), "aria-current": param(name) === value }, text);
  return h("div.choice", { role: "group", "aria-label": name }, options.map(option));
}

/** A text filter that is kept in the address. @param {string} name @param {string} placeholder */
export function filter(name, placeholder) {
  const oninput = (/** @type {{target: HTMLInputElement}} */ event) => amend({ [name]: event.target.value, after: "" });
  return h("input", { type: "search", name, placeholder, "aria-label": placeholder, autocomplete: "off", value: param(name), oninput });
}

/** @param {Page<unknown>} page */
export function pager({ next }) {
  const first = param("after") !== "" && h("a.button", { href: amended({ after: "" }) }, "First page");
  return Boolean(first || next) && h("footer", {}, first, Boolean(next) && h("a.button", { href: amended({ after: next }) }, "Next page"));
}

/** The latest events, newest first. @param {Params} about */
export function activity(about) {
  /** @param {Happening} event */
  const row = (event) =>
    h(
      "li",
      { "data-key": event.cursor },
      h("a.muted", { href: amended({ at: event.time }), title: "Show this moment" }, clock(event.time)),
      h("span", {}, event.app && !about.app ? appLink(event.app, event.text) : event.text),
    );
  /** @param {Page<Happening>} page */
  const list = ({ items }) =>
    items.length
      ? h("ol.activity", {}, items.toReversed().map(row))
      : empty("Nothing has happened yet", "Events appear here as they are recorded.");
  return card("Activity", null, when(read("/events", { latest: 12, ...about }, 2000), list));
}
