// Views are functions of what is stored here. Reading a path is what keeps it
// fresh: one that a drawing did not read is forgotten.

import { call, Refusal, rememberControllers } from "./api.js";
import { at, withQuery } from "./route.js";

/** @template T @typedef {{value?: T, error?: string}} Answer */
/** @typedef {Answer<any> & {url: string, answered?: string, settled: number, failure?: "refused" | "unanswered", asking?: AbortController, read: boolean}} Entry */

/** @type {Map<string, Entry>} */
const entries = new Map();
let clockSkew = 0;

/** Asks for the page to be drawn again. */
export const redraw = () => dispatchEvent(new Event("redraw"));

/** The time by the controllers' clock. */
export const now = () => Date.now() + clockSkew;

/** The time that is shown. */
export const moment = () => (at() ? Date.parse(at()) : now());

/**
 * Returns the latest answer for a path at the time shown. After a change of
 * parameters that is the old answer until the new one comes, so nothing flickers.
 * @param {string} path @param {Params} [params] @param {number} [every] milliseconds between polls
 * @returns {Answer<any>}
 */
export function read(path, params = {}, every = 1000) {
  return follow(path, withQuery(path, { ...params, at: at() }), at() ? Infinity : every);
}

/** @returns {Status | undefined} */
export const readStatus = () => follow("/status", "/status", 1000).value;

/** @param {string} path @param {string} url @param {number} every */
function follow(path, url, every) {
  const entry = entries.get(path) ?? { url: "", settled: 0, read: true };
  entries.set(path, entry);
  entry.read = true;
  // A little early, so as not to just miss a tick of the page's clock.
  const due = Date.now() - entry.settled >= (entry.failure ? 1000 : every) - 300;
  // One question at a time, so that dragging through time cannot flood a controller.
  if (!entry.asking && (entry.url !== url || due)) refresh(entry, url);
  return entry;
}

/** @param {Entry} entry @param {string} url */
async function refresh(entry, url) {
  const isStatus = url === "/status";
  entry.url = url;
  entry.asking = new AbortController();
  try {
    const value = await call(url, { signal: entry.asking.signal, patience: isStatus ? 4000 : undefined });
    Object.assign(entry, { value, error: undefined, failure: undefined, answered: url });
    if (isStatus) learn(value);
  } catch (error) {
    // Through an outage the last answer stays on the page.
    entry.failure = error instanceof Refusal ? "refused" : "unanswered";
    if (entry.failure === "refused") Object.assign(entry, { value: undefined, answered: url });
    if (entry.value === undefined) entry.error = /** @type {Error} */ (error).message;
  }
  entry.settled = Date.now();
  entry.asking = undefined;
  redraw();
}

/** @param {Status} status */
function learn(status) {
  clockSkew = Date.parse(status.now) - Date.now();
  rememberControllers(status.controllers);
}

/** Whether some of what is shown answers an earlier question. */
export const isBehind = () => [...entries.values()].some((entry) => entry.read && entry.answered !== entry.url);

export const isReconnecting = () => [...entries.values()].some((entry) => entry.read && entry.failure === "unanswered");

/** Forgets what was not read since the last sweep. */
export function sweep() {
  for (const [path, entry] of entries) {
    if (!entry.read) {
      entry.asking?.abort();
      entries.delete(path);
    }
    entry.read = false;
  }
}

/** Forgets the last view's answers, which another view would take for its own. */
export function forgetView() {
  if (entries.size) readStatus();
  sweep();
}
