// Draws the view that the address names, again whenever anything may have changed.

import { signedIn, signOut, takeToken } from "./api.js";
import { app } from "./app.js";
import { apps } from "./apps.js";
import { h, patch } from "./dom.js";
import { onKey } from "./keys.js";
import { nodes } from "./nodes.js";
import { overview } from "./overview.js";
import { queues } from "./queues.js";
import { link, path } from "./route.js";
import { forgetView, isBehind, isReconnecting, readStatus, redraw, sweep } from "./store.js";
import { timebar } from "./timebar.js";
import { badge, empty } from "./widgets.js";

const views = [
  { to: "/", title: "Overview", draw: overview },
  { to: "/queues", title: "Queues", draw: queues },
  { to: "/nodes", title: "Nodes", draw: nodes },
  { to: "/apps", title: "Applications", draw: apps },
];

function currentView() {
  const id = path().match(/^\/apps\/(\d+)$/)?.[1];
  if (id) return { to: "/apps", title: `Application ${id}`, draw: () => app(id) };
  const draw = () => empty("There is no such page", h("a", { href: link("/") }, "Go to the overview"));
  return views.find((view) => view.to === path()) ?? { to: "", title: "Not found", draw };
}

function switchTheme() {
  const dark = (localStorage.getItem("weft.theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light")) === "dark";
  localStorage.setItem("weft.theme", dark ? "light" : "dark");
  redraw();
}

function leave() {
  signOut();
  redraw();
}

const brand = () => h("span.brand", {}, h("img", { src: "logo.svg", alt: "" }), "Weft");

const signIn = () =>
  h(
    "main.signin",
    {},
    brand(),
    empty(
      "Sign in from your terminal",
      "This command opens the page with your own credential and rights. Add --print to get an address for another machine's browser.",
      "weft ui",
    ),
  );

function dashboard() {
  const status = readStatus();
  const view = currentView();
  const content = view.draw();
  document.title = `${view.title} · Weft`;
  const trouble = isReconnecting() ? "Reconnecting…" : status && !status.leader && "No leader";
  return [
    h(
      "header.top",
      {},
      brand(),
      h(
        "nav",
        {},
        views.map(({ to, title }, i) =>
          h("a", { href: link(to), "aria-current": to === view.to && "page", "aria-keyshortcuts": i + 1 }, title),
        ),
      ),
      h("span", { role: "status" }, trouble && badge("waiting", trouble)),
      h("span.muted", { title: status?.me.role }, status?.me.name),
      h("button", { type: "button", onclick: switchTheme }, "Theme"),
      h("button", { type: "button", onclick: leave }, "Sign out"),
    ),
    timebar(status),
    h("main", { "data-key": path(), "aria-busy": String(isBehind()) }, content),
  ];
}

let drawnPath = "";
let scheduled = false;

function draw() {
  scheduled = false;
  takeToken();
  if (drawnPath !== path()) {
    drawnPath = path();
    forgetView();
    scrollTo(0, 0);
  }
  document.documentElement.style.colorScheme = localStorage.getItem("weft.theme") ?? "";
  patch(/** @type {HTMLElement} */ (document.getElementById("page")), h("div", { id: "page" }, signedIn() ? dashboard() : signIn()));
  sweep();
}

// A hidden tab gets no frames, so it neither draws nor polls.
function schedule() {
  if (!scheduled) requestAnimationFrame(draw);
  scheduled = true;
}

for (const event of ["redraw", "hashchange", "storage"]) addEventListener(event, schedule);
addEventListener("keydown", onKey);
setInterval(schedule, 1000);
draw();
