import { h } from "./dom.js";
import { clock, duration, number, percent } from "./format.js";
import { amended, link, param } from "./route.js";
import { moment, read } from "./store.js";
import { appLink, badge, choice, empty, filter, heading, pager, table, when } from "./widgets.js";

const states = [
  ["", "All"],
  ["running", "Running"],
  ["pending", "Pending"],
  ["succeeded", "Succeeded"],
  ["failed", "Failed"],
  ["killed", "Killed"],
];

export function apps() {
  const filters = Object.fromEntries(["search", "state", "user", "queue", "after"].map((name) => [name, param(name)]));
  /** @param {Page<App>} page */
  const list = (page) => {
    if (page.items.length || page.next)
      return [table(["#ID", "Name", "State", "Tasks", "Queue", "User", "#Submitted", "#Waited", "#Ran"], page.items.map(row)), pager(page)];
    if (Object.values(filters).some(Boolean)) return empty("No application matches", h("a", { href: link("/apps") }, "Clear the filters"));
    return empty("No applications yet", "Submit one, and it appears here.", "weft run -- echo hello");
  };
  return [
    heading("Applications", filter("search", "Search"), filter("user", "User"), filter("queue", "Queue"), choice("state", states)),
    h("section.card", {}, when(read("/apps", { ...filters, limit: 50 }), list)),
  ];
}

/** @param {App} app */
const row = (app) =>
  h(
    "tr",
    { "data-key": app.id },
    h("td.number.muted", {}, app.id),
    h("td.clip.name", { title: app.name }, appLink(app.id, app.name || "unnamed")),
    h("td", {}, badge(app.state)),
    h("td", {}, progress(app.tasks)),
    h("td", {}, h("a", { href: amended({ queue: app.queue, after: "" }) }, app.queue)),
    h("td", {}, h("a", { href: amended({ user: app.user, after: "" }) }, app.user)),
    h("td.number.muted", {}, clock(app.submitted)),
    h("td.number", {}, waited(app)),
    h("td.number", {}, ran(app) ?? "–"),
  );

/** @param {string} from @param {string | undefined} until */
const between = (from, until) => duration((until ? Date.parse(until) : moment()) - Date.parse(from));

/** @param {App} app */
export const waited = (app) => between(app.submitted, app.started ?? app.finished);

/** @param {App} app */
export const ran = (app) => app.started && between(app.started, app.finished);

/** @param {Tasks} tasks */
export function progress(tasks) {
  const parts = Object.entries({
    succeeded: tasks.succeeded,
    failed: tasks.failed,
    running: tasks.live,
    waiting: tasks.waiting,
    skipped: tasks.skipped,
  }).filter(([, count]) => count);
  const total = Math.max(
    tasks.total,
    parts.reduce((sum, [, count]) => sum + count, 0),
  );
  return h(
    "span.progress",
    {},
    h(
      "span.meter",
      {},
      parts.map(([state, count]) => h("i", { "data-state": state, style: `width:${percent(count, total)}` })),
    ),
    h("span.muted", {}, parts.map(([state, count]) => `${number(count)} ${state}`).join(", ")),
  );
}
