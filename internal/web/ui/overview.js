import { chart } from "./chart.js";
import { h } from "./dom.js";
import { amount, amounts, fraction, number, plural, typeName, typesOf } from "./format.js";
import { at, link, param } from "./route.js";
import { moment, read, readStatus } from "./store.js";
import { activity, badge, card, choice, empty, heading, table, when } from "./widgets.js";

const minute = 60_000;
const spans = new Map([
  ["10m", 10 * minute],
  ["", 60 * minute],
  ["24h", 1440 * minute],
  ["7d", 10_080 * minute],
]);

export function overview() {
  /** @param {Overview} cluster */
  const body = (cluster) => [
    load(cluster),
    h(
      "div.columns",
      {},
      h(
        "div.stack",
        {},
        card("Applications", null, census("/apps", cluster.apps, ["running", "pending", "succeeded", "failed", "killed"])),
        card("Nodes", null, census("/nodes", cluster.nodes, ["active", "draining", "drained", "unhealthy", "lost"])),
        controllers(),
      ),
      activity({}),
    ),
  ];
  return [
    heading(
      "Overview",
      choice(
        "span",
        [...spans.keys()].map((span) => [span, span || "1h"]),
      ),
    ),
    when(read("/overview"), body),
  ];
}

/** The samples of the chosen span, ending with the load that is shown. @param {Load} latest */
function readPeriod(latest) {
  const until = moment();
  const start = until - (spans.get(param("span")) ?? 60 * minute);
  // Rounded, so that the question stays the same from one drawing to the next.
  const asked = new Date(start - (start % minute)).toISOString();
  /** @type {Sample[]} */
  const recorded = read("/series", { from: asked, until: at(), most: 300 }, 3000).value?.items ?? [];
  const samples = [...recorded.filter((s) => Date.parse(s.time) <= until), { ...latest, time: new Date(until).toISOString() }];
  return { samples, from: Math.max(start, Date.parse(samples[0].time)), until };
}

/** @param {Overview} cluster */
function load(cluster) {
  const types = typesOf(cluster.capacity);
  if (!types.length)
    return card("Capacity", null, empty("No node is active", "Work waits until a node joins. This checks the cluster:", "weft doctor"));
  const period = readPeriod(cluster);
  /** @param {string} type */
  const utilization = (type) =>
    card(
      typeName(type),
      cluster.wanted[type] > 0 && h("span.wanted", {}, `${amount(type, cluster.wanted[type])} more wanted`),
      figure(
        `${Math.round(100 * fraction(cluster.used[type], cluster.capacity[type]))}%`,
        `${amount(type, cluster.used[type])} of ${amount(type, cluster.capacity[type])}`,
      ),
      chart(period, { type, value: (s) => s.used[type] ?? 0, ceiling: (s) => s.capacity[type] ?? 0, format: (n) => amount(type, n) }),
    );
  return h(
    "div.tiles",
    {},
    types.map(utilization),
    card(
      "Waiting",
      h("span.muted", {}, plural(cluster.live, "live container")),
      figure(number(cluster.waiting), cluster.waiting ? `for ${amounts(cluster.wanted)}` : "containers"),
      chart(period, { type: "waiting", value: (s) => s.waiting, format: number }),
    ),
  );
}

/** @param {string} value @param {string} note */
const figure = (value, note) => h("p.figure", {}, h("b", {}, value), h("span.muted", {}, note));

/** @param {string} view @param {Record<string, number>} counts @param {string[]} states */
const census = (view, counts, states) =>
  h(
    "div.census",
    {},
    states.map((state) =>
      h("a", { href: link(view, { state }), "data-none": !counts[state] }, h("b", {}, number(counts[state] ?? 0)), badge(state)),
    ),
  );

function controllers() {
  /** @param {Controller} c */
  const row = (c) =>
    h(
      "tr",
      { "data-key": c.name },
      h("td", {}, h("b", {}, c.name)),
      h("td", {}, badge(c.role)),
      h("td.muted", {}, c.address),
      h("td.muted.clip", { title: c.release }, c.release),
      h("td.number", {}, c.applied_index ? number(c.applied_index) : "–"),
    );
  return card(
    "Controllers",
    at() && h("span.muted", {}, "as they are now"),
    table(["Name", "Role", "Address", "Release", "#Applied"], readStatus()?.controllers.map(row) ?? []),
  );
}
