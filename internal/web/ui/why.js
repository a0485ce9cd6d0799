// What an application waits for, and what its wait so far was spent on.

import { h } from "./dom.js";
import { amounts, duration, number, percent, plural } from "./format.js";
import { read } from "./store.js";
import { card, when } from "./widgets.js";

/** Words for the causes whose names do not explain them. */
const causeWords = new Map([
  ["resources", "nodes were full"],
  ["turn", "others came first"],
  ["queue_max", "its queue was at its maximum"],
  ["unrecorded", "not in the history"],
  ["unexamined", "not examined, for lack of time"],
]);

/** @param {App} app */
export function why(app) {
  const waiting = !app.finished && app.tasks.waiting > 0;
  // An explanation judges every node, so it is asked for seldom.
  /** @type {import("./store.js").Answer<Explanation>} */
  const answer = read(`/apps/${app.id}/why`, {}, waiting ? 5000 : 60_000);
  const causes = answer.value?.waited ?? [];
  const estimated = answer.value?.waited_sampled && h("p.muted", {}, "These times are estimates, from samples.");
  if (!waiting) return causes.some(({ ms }) => ms >= 1000) && card("Why it waited", null, spent(causes), estimated);
  return card(
    "Why it waits",
    null,
    when(answer, ({ waits, omitted }) => [
      waits?.map(wait),
      Boolean(omitted) && h("p.muted", {}, `And ${plural(omitted ?? 0, "more request")}.`),
    ]),
    causes.length > 0 && [h("h3", {}, "The wait so far"), spent(causes), estimated],
  );
}

/** @param {Wait} request */
function wait(request) {
  /** @param {Blocker} blocker */
  const reason = ({ removed, detail }) => [
    h("span.number", {}, removed ? `${number(removed)} of ${plural(request.nodes, "node")}` : "Held"),
    h("span.meter", { "data-type": "waiting" }, h("i", { style: `width:${removed ? percent(removed, request.nodes) : "100%"}` })),
    h("span", {}, detail),
  ];
  return h(
    "div.wait",
    {},
    h(
      "p",
      {},
      h("b", {}, `${number(request.count)} waiting`),
      ` for ${amounts(request.resources)} each `,
      h("span.muted", {}, `(${[request.request, duration(request.waited_ms)].filter(Boolean).join(", ")})`),
    ),
    h("div.reasons", {}, request.blockers?.map(reason)),
    request.notes?.map((note) => h("p.muted", {}, note)),
    request.fixes?.map((fix, i) => h("p.fix", {}, h("b", {}, i ? "Or: " : "Smallest change: "), fix.detail)),
  );
}

/** @param {{cause: string, ms: number}[]} causes */
function spent(causes) {
  const total = causes.reduce((sum, { ms }) => sum + ms, 0);
  return h(
    "div.reasons",
    {},
    causes.map(({ cause, ms }) => [
      h("span.number", {}, duration(ms)),
      h("span.meter", { "data-type": "waiting" }, h("i", { style: `width:${percent(ms, total)}` })),
      h("span", {}, causeWords.get(cause) ?? cause.replaceAll("_", " ")),
    ]),
  );
}
