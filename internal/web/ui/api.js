// Calls the API on whichever controller answers.

const tokenKey = "weft.token";
let controllers = [location.origin];
let current = location.origin;

export const signedIn = () => localStorage.getItem(tokenKey) !== null;
export const signOut = () => localStorage.removeItem(tokenKey);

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

/** A controller's answer that it cannot help just now. */
class Unavailable extends Error {}

/**
 * Tries each controller once, at most, and stays with the one that answers.
 * @param {string} path
 * @param {{method?: string, signal?: AbortSignal, patience?: number}} [options]
 * @returns {Promise<any>}
 */
export async function call(path, { method, signal = new AbortController().signal, patience = 15_000 } = {}) {
  let failure = new Error("No controller answers.");
  const first = current;
  for (const controller of new Set([first, ...controllers])) {
    try {
      const answer = await ask(`${controller}/api/v1${path}`, method, AbortSignal.any([signal, AbortSignal.timeout(patience)]));
      if (controller !== first) current = controller;
      return answer;
    } catch (error) {
      if (error instanceof Refusal || signal.aborted) throw error;
      if (error instanceof Unavailable) failure = error;
    }
  }
  throw failure;
}

/** @param {string} url @param {string | undefined} method @param {AbortSignal} signal */
async function ask(url, method, signal) {
  const token = localStorage.getItem(tokenKey);
  const response = await fetch(url, { method, signal, headers: { Authorization: `Bearer ${token}` } });
  if (response.ok) return response.json();
  if (response.status === 401 && token === localStorage.getItem(tokenKey)) signOut();
  const { detail = response.statusText } = await response.json().catch(() => ({}));
  throw response.status === 503 ? new Unavailable(detail) : new Refusal(detail);
}
