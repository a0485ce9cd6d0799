// The map of nodes: a tile each while they are few, and a small cell each when they are many.

import { cells, mostInNarrowGroup } from "./cells.js";
import { h } from "./dom.js";
import { amount, percent, plural, typeName, typesOf } from "./format.js";
import { nodeDetail } from "./node.js";
import { amended, link, param } from "./route.js";
import { read } from "./store.js";
import { badge, choice, empty, filter, heading, meter, when } from "./widgets.js";

const mostTiles = 120;
const { compare } = new Intl.Collator("en", { numeric: true });
let knownNodes = 0;

export function nodes() {
  const answer = read("/nodes", { limit: 10000 }, Math.max(1000, knownNodes));
  knownNodes = answer.value?.items.length ?? 0;
  const states = [
    ["", "All"],
    ["active", "Active"],
    ["draining", "Draining"],
    ["drained", "Drained"],
    ["unhealthy", "Unhealthy"],
    ["lost", "Lost"],
  ];
  return [
    heading(
      "Nodes",
      filter("search", "Node, rack or label"),
      choice("state", states),
      choice("by", [
        ["", "By rack"],
        ["label", "By label"],
      ]),
    ),
    when(answer, (page) => map(page.items)),
  ];
}

/** @param {ClusterNode} node */
const labelOf = (node) => node.label || "no label";

/** @param {ClusterNode[]} all */
function map(all) {
  if (!all.length)
    return h("section.card", {}, empty("No node has joined", "Work waits until one does. This checks the cluster:", "weft doctor"));
  const [search, state, only] = [param("search").toLowerCase(), param("state"), param("only")];
  const groupOf = param("by") === "label" ? labelOf : (/** @type {ClusterNode} */ node) => node.rack;
  const shown = all.filter(
    (node) =>
      (!state || node.state === state) &&
      (!only || node.rack === only || labelOf(node) === only) &&
      `${node.name} ${node.rack} ${node.label}`.toLowerCase().includes(search),
  );
  const many = shown.length > mostTiles;
  const groups = [...Map.groupBy(shown, groupOf)].sort(([a], [b]) => compare(a, b));
  const selected = all.find((node) => node.name === param("node"));
  const clear = h("a", { href: link("/nodes") }, "Show every node");
  return [
    h(
      "p.muted.caption",
      {},
      shown.length < all.length ? [`${shown.length} of ${plural(all.length, "node")}. `, clear] : plural(all.length, "node"),
      many && " · A stronger colour is a fuller node. Choose a group to see its GPUs.",
    ),
    h(
      "div.map",
      {},
      h(
        many ? "div.groups.many" : "div.groups",
        {},
        groups.map(([name, members]) => group(name, members, many)),
        !shown.length && h("section.card", {}, empty("No node matches", "Try another state, or less text.")),
      ),
      selected && nodeDetail(selected),
    ),
  ];
}

/** @param {string} name @param {ClusterNode[]} members @param {boolean} many */
function group(name, members, many) {
  members.sort((a, b) => compare(a.name, b.name));
  /** @type {Label | undefined} */
  const label =
    param("by") === "label"
      ? read("/labels", { limit: 10000 }, 5000).value?.items.find((/** @type {Label} */ l) => l.name === name)
      : undefined;
  return h(
    members.length > mostInNarrowGroup ? "section.card.wide" : "section.card",
    { "data-key": name },
    h(
      "header",
      {},
      h("h2", {}, h("a", { href: amended({ only: name }) }, name)),
      h("span.muted", {}, label && (label.exclusive ? "exclusive · " : "shared · "), plural(members.length, "node")),
    ),
    many ? cells(members) : h("div.nodes", {}, members.map(tile)),
  );
}

/** @param {ClusterNode} node */
function tile(node) {
  const state = node.state === "active" && node.silent ? "silent" : node.state;
  const tag = param("by") === "label" ? node.rack : node.label;
  /** @param {string} type */
  const row = (type) => [
    h("span.muted", {}, typeName(type)),
    type === "gpu" && node.gpus ? h("span.gpus", {}, node.gpus.map(gpu)) : meter(type, node.used[type], node.capacity[type]),
    h("span.number.muted", {}, amount(type, node.used[type])),
  ];
  return h(
    "a.node",
    { "data-key": node.name, href: amended({ node: node.name }), "aria-current": param("node") === node.name },
    h("div", {}, h("b.clip", {}, node.name), state !== "active" && badge(state), tag && h("span.tag", {}, tag)),
    h("div.usage", {}, typesOf(node.capacity).map(row)),
  );
}

/** @param {Device} device @param {number} index */
const gpu = (device, index) =>
  h(
    "span.meter",
    {
      "data-type": "gpu",
      "data-faulty": device.faulty,
      title: `GPU ${index}: ${device.faulty ? "faulty" : `${Math.round(100 * device.used)}% used`}`,
    },
    h("i", { style: `width:${percent(device.used, 1)}` }),
  );
