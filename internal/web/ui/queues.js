import { h } from "./dom.js";
import { amount, number, percent, typeName, typesOf } from "./format.js";
import { amended, link, param } from "./route.js";
import { read } from "./store.js";
import { badge, empty, heading, table, when } from "./widgets.js";

export function queues() {
  /** @type {Amounts | undefined} */
  const capacity = read("/overview").value?.capacity;
  const legend = h(
    "div.legend",
    {},
    h("span", {}, h("i.used"), "Used"),
    h("span", {}, h("i.guarantee"), "Guaranteed"),
    h("span", {}, h("i.max"), "Maximum"),
  );
  return [
    heading("Queues", legend),
    h(
      "section.card",
      {},
      when(read("/queues", { limit: 10000 }), (page) => tree(page.items, capacity ?? {})),
    ),
  ];
}

/** @param {Queue[]} all parents first @param {Amounts} capacity */
function tree(all, capacity) {
  const types = typesOf(capacity, ...all.flatMap((q) => [q.used, q.guarantee, q.max]));
  const folded = param("fold").split(",").filter(Boolean);
  const visible = all.filter((queue) => !folded.some((name) => queue.name.startsWith(`${name}.`)));
  /** @param {Queue} queue */
  const row = (queue) =>
    h(
      "tr",
      { "data-key": queue.name },
      name(queue, folded),
      types.map((type) => share(queue, type, capacity[type])),
      h("td.number", {}, number(queue.weight)),
      h("td.number", {}, number(queue.apps)),
      h(queue.waiting ? "td.number.wanted" : "td.number.muted", {}, number(queue.waiting)),
    );
  return [
    table(["Queue", ...types.map(typeName), "#Weight", "#Applications", "#Waiting"], visible.map(row)),
    all.length <= 1 &&
      empty(
        "Everyone shares one queue",
        "Queues in the cluster file give teams weights, guarantees and maximums.",
        "weft config apply cluster.yaml",
      ),
  ];
}

/** @param {Queue} queue @param {string[]} folded */
function name(queue, folded) {
  const parts = queue.name.split(".");
  const open = !folded.includes(queue.name);
  const fold = (open ? [...folded, queue.name] : folded.filter((other) => other !== queue.name)).join(",");
  return h(
    "td.queue",
    { style: `--depth:${parts.length - 1}` },
    queue.leaf
      ? h("span.fold")
      : h("a.fold", { href: amended({ fold }), "aria-expanded": String(open), "aria-label": `Queues under ${queue.name}` }),
    h("a", { href: link("/apps", { queue: queue.name }), title: queue.name }, parts.at(-1)),
    queue.stopped && badge("stopped"),
  );
}

/** A bar as wide as the cluster. @param {Queue} queue @param {string} type @param {number | undefined} capacity */
function share(queue, type, capacity) {
  const [used, guarantee, max] = [queue.used[type], queue.guarantee[type], queue.max[type]];
  const limits = [guarantee && `${amount(type, guarantee)} guaranteed`, max !== undefined && `max ${amount(type, max)}`];
  return h(
    "td.share",
    { "data-type": type },
    h("div", {}, h(used ? "b" : "span.muted", {}, amount(type, used)), h("span.muted", {}, limits.filter(Boolean).join(" · "))),
    h(
      "div.bar",
      {},
      h("i.max", { style: `width:${percent(max ?? capacity, capacity)}` }),
      h("i.used", { style: `width:${percent(used, capacity)}` }),
      guarantee > 0 && h("i.guarantee", { style: `left:${percent(guarantee, capacity)}` }),
    ),
  );
}
