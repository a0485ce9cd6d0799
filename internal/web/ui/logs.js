// A container's output, followed for as long as it is on the page.

import { call } from "./api.js";
import { h } from "./dom.js";
import { amount } from "./format.js";
import { at } from "./route.js";
import { redraw } from "./store.js";
import { badge, card } from "./widgets.js";

const mostCharacters = 200_000;
const mostPieces = 1000;

/** @typedef {{container: number, pieces: {key: number, stream: string, text: string}[], trimmed?: boolean, complete?: boolean, error?: string}} Log */

/** @type {Log | undefined} */
let shown;

/** @param {number} container */
export function logs(container) {
  if (shown?.container !== container || !document.getElementById("log")) {
    shown = { container, pieces: [] };
    follow(shown);
  }
  const { pieces, trimmed, complete, error } = shown;
  return card(
    "Output",
    [h("span.muted", {}, `container ${container}`, at() && ", as it is now"), !complete && !error && badge("running", "following")],
    error && h("p.refusal", {}, error),
    trimmed && h("p.muted", {}, "This is the end of the output; weft logs prints all of it."),
    h(
      "div.log",
      { id: "log", tabindex: 0, role: "log" },
      h(
        "pre",
        {},
        pieces.map(({ key, stream, text }) => h(`span.${stream}`, { "data-key": key }, text)),
        !pieces.length && !error && h("span.muted", {}, complete ? "It wrote nothing." : "Nothing written yet."),
      ),
    ),
  );
}

/** @param {number} millis */
const sleep = (millis) => new Promise((resolve) => setTimeout(resolve, millis));

/** @param {Log} log */
async function follow(log) {
  // A character may be split between two answers.
  const decoders = { stdout: new TextDecoder(), stderr: new TextDecoder() };
  let [stdout, stderr] = [0, 0];
  do {
    try {
      /** @type {Output} */
      const output = await call(`/containers/${log.container}/output?stdout=${stdout}&stderr=${stderr}&wait=true`);
      if (output.dropped) append(log, "muted", `[${amount("memory", output.dropped)} skipped]\n`);
      for (const stream of /** @type {const} */ (["stdout", "stderr"])) {
        const bytes = Uint8Array.from(atob(output[stream] ?? ""), (character) => character.charCodeAt(0));
        append(log, stream, decoders[stream].decode(bytes, { stream: true }));
      }
      [stdout, stderr] = [output.stdout_next, output.stderr_next];
      Object.assign(log, { complete: output.complete && !output.more, error: undefined });
      redraw();
      if (!output.more) await sleep(250);
    } catch (error) {
      log.error = /** @type {Error} */ (error).message;
      await sleep(2000);
    }
    while (document.hidden) await sleep(1000);
  } while (log === shown && !log.complete && document.getElementById("log"));
}

/** @param {Log} log @param {string} stream @param {string} text */
function append(log, stream, text) {
  if (!text) return;
  const { pieces } = log;
  pieces.push({ key: (pieces.at(-1)?.key ?? 0) + 1, stream, text });
  let size = pieces.reduce((sum, piece) => sum + piece.text.length, 0);
  while (pieces.length > mostPieces || size - pieces[0].text.length > mostCharacters) {
    size -= pieces.shift()?.text.length ?? 0;
    log.trimmed = true;
  }
}
