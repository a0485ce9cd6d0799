// One node, beside the map.

import { h } from "./dom.js";
import { amount, amounts, plural, typeName, typesOf } from "./format.js";
import { amended } from "./route.js";
import { read } from "./store.js";
import { activity, appLink, badge, card, empty, facts, meter, table, when } from "./widgets.js";

const mostContainers = 200;

/** @param {ClusterNode} node */
export function nodeDetail(node) {
  const answer = read("/containers", { node: node.name, limit: mostContainers });
  /** @type {Container[]} */
  const containers = answer.value?.items.filter((/** @type {Container} */ c) => c.node === node.name) ?? [];
  /** @param {string} type */
  const usage = (type) => [
    h("span", {}, typeName(type)),
    meter(type, node.used[type], node.capacity[type]),
    h("span.number", {}, `${amount(type, node.used[type])} of ${amount(type, node.capacity[type])}`),
  ];
  /** @param {Device} device @param {number} index */
  const gpu = (device, index) => {
    const holders = new Set(containers.filter((c) => c.gpus?.includes(index)).map((c) => c.app));
    return [
      h("span.muted", {}, `GPU ${index}`),
      meter("gpu", device.used, 1),
      h(
        "span.holders",
        {},
        device.faulty && badge("faulty"),
        [...holders].map((id) => appLink(id)),
        !device.faulty && !device.used && h("span.muted", {}, "free"),
      ),
    ];
  };
  /** @param {Container} c */
  const row = (c) => h("tr", { "data-key": c.id }, h("td", {}, c.id), h("td", {}, appLink(c.app)), h("td.muted", {}, amounts(c.resources)));
  return h(
    "aside.stack",
    {},
    card(
      node.name,
      [badge(node.state), h("a.button", { href: amended({ node: "" }), id: "close" }, "Close")],
      node.unhealthy && h("p.refusal", {}, node.unhealthy),
      node.silent && h("p.refusal", {}, "It is missing heartbeats."),
      facts([["Rack", node.rack], ["Label", node.label], ["Release", node.release], ...Object.entries(node.attributes ?? {})]),
      h("div.usage", {}, typesOf(node.capacity).map(usage), node.gpus?.map(gpu)),
    ),
    card(
      "Containers",
      h(
        "span.muted",
        {},
        node.containers > mostContainers ? `the first ${mostContainers} of ${node.containers}` : plural(node.containers, "container"),
      ),
      when(answer, () =>
        containers.length ? table(["Container", "Application", "Size"], containers.map(row)) : empty("Idle", "Nothing runs on this node."),
      ),
    ),
    activity({ node: node.name }),
  );
}
