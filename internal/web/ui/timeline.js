// An application's containers, each a bar from its grant to its end.

import { h } from "./dom.js";
import { amounts, clock, duration, percent } from "./format.js";
import { amended } from "./route.js";
import { moment } from "./store.js";
import { badge, empty, nodeLink, pager, table } from "./widgets.js";

/** The state to colour it by, and the words for it. @param {Container} c */
function outcome(c) {
  if (c.state !== "ended") return [c.state, c.state];
  if (c.cause === "exited") return c.exit_code ? ["failed", `exit ${c.exit_code}`] : ["succeeded", "succeeded"];
  const failed = ["launch_failed", "out_of_memory", "timed_out", "node_lost", "interrupted"].includes(c.cause);
  return [failed ? "failed" : "killed", c.cause.replaceAll("_", " ")];
}

/** @param {App} app @param {Page<Container>} page @param {number | undefined} chosen the one whose output is shown */
export function timeline(app, page, chosen) {
  if (!page.items.length)
    return [
      empty("No containers", app.finished ? "None is on record for this application." : "Each appears here as it is granted."),
      pager(page),
    ];
  const end = (/** @type {Container} */ c) => (c.ended ? Date.parse(c.ended) : moment());
  const from = Date.parse(app.submitted);
  const until = Math.max(app.finished ? Date.parse(app.finished) : moment(), ...page.items.map(end));
  /** @param {Container} c */
  const row = (c) => {
    const [state, words] = outcome(c);
    const start = Date.parse(c.granted);
    const style = `margin-left:${percent(start - from, until - from)};width:${percent(end(c) - start, until - from)}`;
    return h(
      "tr",
      { "data-key": c.id, "aria-current": c.id === chosen },
      h(
        "td",
        {},
        h("a", { href: amended({ container: c.id }), title: `Show the output of container ${c.id}` }, `${c.stage || "task"} ${c.index}`),
      ),
      h("td", {}, nodeLink(c.node)),
      h("td.muted", {}, amounts(c.resources)),
      h("td", {}, badge(state, words)),
      h("td.span", { title: `${clock(start)} to ${clock(end(c))}` }, h("i", { "data-state": state, style })),
      h("td.number", {}, duration(end(c) - start)),
    );
  };
  return [
    h("div.timeline", {}, table(["Task", "Node", "Size", "State", `${clock(from)} to ${clock(until)}`, "#Took"], page.items.map(row))),
    pager(page),
  ];
}
