// The control that shows any view as it was.

import { h } from "./dom.js";
import { clock, duration, fraction, localTime } from "./format.js";
import { amend, amended, at } from "./route.js";
import { moment, now } from "./store.js";

const steps = 1000;

/** Shows a moment; one that has not passed is the present. @param {number} time */
export const travel = (time) => amend({ at: time < now() ? new Date(time).toISOString() : "" });

/** @param {Status | undefined} status */
export function timebar(status) {
  const from = status?.history_from ? Date.parse(status.history_from) : now();
  /** @param {{target: HTMLInputElement}} event */
  const slide = ({ target }) => travel(target.valueAsNumber === steps ? Infinity : from + ((now() - from) * target.valueAsNumber) / steps);
  /** @param {{target: HTMLInputElement}} event */
  const type = ({ target }) => target.value && travel(Math.max(from, Date.parse(target.value)));
  const value = at() ? Math.round(steps * fraction(moment() - from, now() - from)) : steps;
  return h(
    "div.timebar",
    { role: "group", "aria-label": "Time", "data-past": at() !== "" },
    h("span.muted", { title: "The start of the recorded history" }, clock(from)),
    h("input", {
      type: "range",
      min: 0,
      max: steps,
      value,
      "aria-label": "Move through time",
      "aria-valuetext": clock(moment()),
      disabled: !status?.history_from,
      oninput: slide,
    }),
    h("span.ago", {}, at() ? `As it was ${duration(now() - moment())} ago` : "Drag to look back"),
    h("input", { type: "datetime-local", step: 1, value: localTime(moment()), "aria-label": "Time shown", onchange: type }),
    h("a.button.live", { href: amended({ at: "" }), "aria-current": !at() }, at() ? "Back to live" : "Live"),
  );
}
