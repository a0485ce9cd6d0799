// Calls the API on whichever controller answers.

const tokenKey = "weft.token";
let controllers = [location.origin];
let current = location.origin;
let connection = new AbortController();
let reconnecting = false;

export const signedIn = () => localStorage.getItem(tokenKey) !== null;
export const signOut = () => localStorage.removeItem(tokenKey);
export const isReconnecting = () => reconnecting;

/** Moves the token that `weft ui` passed out of the address, which people share. */
export function takeToken() {
  const token = location.hash.startsWith("#token=") && new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  localStorage.setItem(tokenKey, token);
  history.replaceState(null, "", "#/");
}

/** @param {Controller[]} members */
export function rememberControllers(members) {
  controllers = [...new Set([...controllers, ...members.filter((c) => c.url).map((c) => new URL(c.url).origin)])];
}

/** An answer that asking another controller would not change. */
export class Refusal extends Error {}

/** Leaves a controller, and every call that still waits on it. @param {AbortController} failed */
function moveOn(failed) {
  if (failed !== connection) return;
  reconnecting = true;
  current = controllers[(controllers.indexOf(current) + 1) % controllers.length];
  connection = new AbortController();
  failed.abort();
}

/**
 * Tries each controller once, at most.
 * @param {string} path
 * @param {{method?: string, signal?: AbortSignal, patience?: number}} [options]
 * @returns {Promise<any>}
 */
export async function call(path, { method, signal = new AbortController().signal, patience = 30_000 } = {}) {
  for (const _ of controllers) {
    const used = connection;
    try {
      return await callCurrent(path, method, AbortSignal.any([signal, used.signal, AbortSignal.timeout(patience)]));
    } catch (error) {
      if (error instanceof Refusal || signal.aborted) throw error;
      moveOn(used);
    }
  }
  throw new Error("No controller answers.");
}

/** @param {string} path @param {string | undefined} method @param {AbortSignal} signal */
async function callCurrent(path, method, signal) {
  const token = localStorage.getItem(tokenKey);
  const response = await fetch(`${current}/api/v1${path}`, {
    method,
    signal,
    headers: { Authorization: `Bearer ${token}` },
  });
  if (response.status === 503) throw new Error(response.statusText);
  reconnecting = false;
  if (response.ok) return JSON.parse((await response.text()) || "null");
  if (response.status === 401 && token === localStorage.getItem(tokenKey)) signOut();
  const problem = await response.json().catch(() => ({}));
  throw new Refusal(problem.detail ?? problem.title ?? response.statusText);
}
