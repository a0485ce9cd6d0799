// One application.

import { progress, ran, waited } from "./apps.js";
import { h } from "./dom.js";
import { clock } from "./format.js";
import { confirmKill } from "./kill.js";
import { logs } from "./logs.js";
import { at, link, param } from "./route.js";
import { read } from "./store.js";
import { timeline } from "./timeline.js";
import { why } from "./why.js";
import { activity, badge, card, facts, heading, when } from "./widgets.js";

/** @param {string} id */
export function app(id) {
  /** @type {import("./store.js").Answer<Page<Container>>} */
  const containers = read(`/apps/${id}/containers`, { limit: 100, after: param("after") });
  const chosen = Number(param("container")) || containers.value?.items[0]?.id;
  /** @param {App} info */
  const body = (info) => [
    heading(
      info.name || "unnamed",
      h("span.muted", {}, `#${info.id}`),
      badge(info.state),
      !info.finished &&
        h(
          "button.danger",
          {
            type: "button",
            id: "kill",
            disabled: at() !== "",
            title: at() && "Go back to live to kill it",
            onclick: () => confirmKill(info),
          },
          "Kill",
        ),
    ),
    h(
      "section.card",
      {},
      facts([
        ["User", h("a", { href: link("/apps", { user: info.user }) }, info.user)],
        ["Queue", h("a", { href: link("/apps", { queue: info.queue }) }, info.queue)],
        ["Priority", info.priority],
        ["Submitted", clock(info.submitted)],
        ["Waited", waited(info)],
        ["Ran", ran(info)],
        ["Tasks", progress(info.tasks)],
      ]),
      info.message && h(info.state === "failed" ? "p.refusal" : "p.muted", {}, info.message),
    ),
    why(info),
    card(
      "Containers",
      null,
      when(containers, (page) => timeline(info, page, chosen)),
    ),
    h("div.columns", {}, chosen !== undefined && logs(chosen), activity({ app: id })),
  ];
  return when(read(`/apps/${id}`), body);
}
