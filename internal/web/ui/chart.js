// A step chart over time. Pointing reads a value, and a click shows that moment.

import { h } from "./dom.js";
import { clock, fraction, percent } from "./format.js";
import { redraw } from "./store.js";
import { travel } from "./timebar.js";

/** Where the pointer is, from 0 to 1, on every chart at once. @type {number | undefined} */
let pointer;

/** @param {MouseEvent} event */
function position(event) {
  const box = /** @type {Element} */ (event.currentTarget).getBoundingClientRect();
  return fraction(event.clientX - box.left, box.width);
}

/** @param {number | undefined} to */
function point(to) {
  pointer = to;
  redraw();
}

/**
 * @param {{samples: Sample[], from: number, until: number}} period
 * @param {{type: string, value: (s: Sample) => number, ceiling?: (s: Sample) => number, format: (n: number) => string}} series
 */
export function chart({ samples, from, until }, { type, value, ceiling, format }) {
  const top = Math.max(0, ...samples.map(value), ...samples.map(ceiling ?? value));
  const x = (/** @type {Sample} */ sample) => (1000 * fraction(Date.parse(sample.time) - from, until - from)).toFixed(1);
  const y = (/** @type {number} */ n) => (100 - 100 * fraction(n, top)).toFixed(1);
  /** @param {(s: Sample) => number} of */
  const line = (of) => `M${x(samples[0])} ${y(of(samples[0]))}${samples.map((s) => `H${x(s)}V${y(of(s))}`).join("")}H1000`;
  const timeAt = (/** @type {number} */ part) => from + part * (until - from);
  const pointed = pointer === undefined ? undefined : samples.findLast((s) => Date.parse(s.time) <= timeAt(pointer ?? 0));
  return h(
    "div.chart",
    { "data-type": type },
    h("span.muted", {}, format(top)),
    h(
      "div.plot",
      {
        onpointermove: (event) => point(position(event)),
        onpointerleave: () => point(undefined),
        onclick: (event) => travel(timeAt(position(event))),
      },
      h(
        "svg",
        { viewBox: "0 0 1000 100", preserveAspectRatio: "none", role: "img", "aria-label": `${type} over time` },
        samples.length > 0 && [
          ceiling && h("path.ceiling", { d: line(ceiling) }),
          h("path.area", { d: `${line(value)}V100H${x(samples[0])}Z` }),
          h("path.line", { d: line(value) }),
        ],
      ),
      pointed && h("i.pointer", { style: `left:${percent(pointer, 1)}` }),
    ),
    h(
      "div.axis",
      {},
      h("span", {}, clock(from)),
      h("b", {}, pointed && `${format(value(pointed))} at ${clock(timeAt(pointer ?? 0))}`),
      h("span", {}, clock(until)),
    ),
  );
}
