// Many nodes at a glance. All the cells of one shade are one path, since an
// element for each of thousands would be slow to draw.

import { h } from "./dom.js";
import { fraction } from "./format.js";
import { amend } from "./route.js";

/** The number of nodes beyond which a group takes the whole width. */
export const mostInNarrowGroup = 200;

/** That of its fullest resource. @param {ClusterNode} node */
const fullness = (node) => Math.max(0, ...Object.keys(node.used).map((type) => fraction(node.used[type], node.capacity[type])));

/** @param {ClusterNode} node */
const shade = (node) => (node.state === "active" ? `full${Math.ceil(4 * fullness(node))}` : node.state);

/** @param {ClusterNode[]} nodes */
export function cells(nodes) {
  const columns = nodes.length > mostInNarrowGroup ? 100 : 20;
  const square = (/** @type {number} */ i) => `M${i % columns} ${Math.floor(i / columns)}h.85v.85h-.85z`;
  const paths = [...Map.groupBy(nodes.keys(), (i) => shade(nodes[i]))].map(([state, places]) =>
    h("path", { "data-state": state, d: places.map(square).join("") }),
  );

  /** @typedef {MouseEvent & {currentTarget: HTMLElement}} Pointing */
  /** @param {Pointing} event @returns {ClusterNode | undefined} */
  const nodeUnder = ({ currentTarget, clientX, clientY }) => {
    const { left, top, width } = currentTarget.getBoundingClientRect();
    const [column, row] = [clientX - left, clientY - top].map((offset) => Math.floor((offset * columns) / width));
    return nodes[row * columns + column];
  };
  /** @param {Pointing} event */
  const onpointermove = (event) => {
    const node = nodeUnder(event);
    event.currentTarget.title = node ? `${node.name}: ${node.state}, ${Math.round(100 * fullness(node))}% full` : "";
  };
  return h(
    "div.cells",
    { onpointermove, onclick: (event) => amend({ node: nodeUnder(event)?.name }) },
    h("svg", { viewBox: `0 0 ${columns} ${Math.ceil(nodes.length / columns)}`, "aria-hidden": "true" }, paths),
  );
}
