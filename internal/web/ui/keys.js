// Shortcuts. Everything is also a link, a button or a field, and so within reach of Tab.

import { amend } from "./route.js";
import { moment } from "./store.js";
import { travel } from "./timebar.js";

/** @param {string} selector */
const find = (selector) => /** @type {HTMLElement | null} */ (document.querySelector(selector));

/** @type {Record<string, (() => void) | undefined>} */
const actions = {
  "/": () => find("input[type=search]")?.focus(),
  "[": () => travel(moment() - 60_000),
  "]": () => travel(moment() + 60_000),
  l: () => amend({ at: "" }),
  Escape: () => find("#close")?.click(),
};

/** @param {KeyboardEvent} event */
export function onKey(event) {
  const typing = event.target instanceof HTMLInputElement && event.target.type !== "range";
  if (typing || event.ctrlKey || event.metaKey || event.altKey || find("dialog")) return;
  const action = /^[1-4]$/.test(event.key) ? () => find(`nav a:nth-child(${event.key})`)?.click() : actions[event.key];
  if (!action) return;
  event.preventDefault();
  action();
}
