import { call } from "./api.js";
import { h } from "./dom.js";

/** Kills an application once the user confirms. @param {App} app */
export function confirmKill(app) {
  const refusal = h("p.refusal", { role: "alert" });
  const kill = () =>
    call(`/apps/${app.id}/kill`, { method: "POST" }).then(
      () => dialog.close(),
      (error) => refusal.replaceChildren(error.message),
    );
  const dialog = /** @type {HTMLDialogElement} */ (
    h(
      "dialog",
      { "aria-label": "Kill the application", onclose: () => dialog.remove() },
      h("h2", {}, `Kill ${app.name || "application"} (#${app.id})?`),
      h("p.muted", {}, "Its containers are stopped, and those that wait never start."),
      refusal,
      h(
        "footer",
        {},
        h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
        h("button.danger", { type: "button", onclick: kill }, "Kill"),
      ),
    )
  );
  document.body.append(dialog);
  dialog.showModal();
}
