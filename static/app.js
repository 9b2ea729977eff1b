// Gives the page's MCP App its panel, and tells the app before the page or a live update takes it away.
import { beforeRemoval } from "./swap.js";

/** @type {import("./app-panel.js").AppPanel | undefined} */
let panel;
let leaveWait = 0;
/** The display mode of the panel that a live update has taken away. @type {string | undefined} */
let lastMode;

export function setUpApp() {
  attach();
  document.addEventListener("swapped", attach);
  addEventListener("pagehide", () => panel?.run?.leave());
  addEventListener("pageshow", (event) => event.persisted && panel?.start(false));

  // These run last, so they see only what will load another page.
  addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a[href]") : null;
    if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    const stays = link.target || link.hasAttribute("download") || link.hash || /\.\w+$/.test(link.pathname); // the last is a file
    if (stays || event.defaultPrevented || !panel?.run?.needsTeardown) return;
    event.preventDefault();
    panel.run.stop(leaveWait).then(() => location.assign(link.href));
  });
  addEventListener("submit", async (event) => {
    const { target: form, submitter } = event;
    if (!(form instanceof HTMLFormElement) || form.method === "dialog" || event.defaultPrevented || !panel?.run?.needsTeardown) return;
    event.preventDefault();
    // The app must see how its call goes on after Cancel, or after the answer to a question.
    const stays = form.closest("#result[data-running], #questions") && (await isAccepted(form, submitter));
    form.ariaBusy = null;
    if (stays) return;
    await panel.run.stop(leaveWait);
    form.requestSubmit(submitter?.isConnected ? submitter : null);
  });
}

/**
 * Sends a form without leaving the page. One that is not accepted has changed nothing, and can be sent again for the page that says why.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} submitter
 */
async function isAccepted(form, submitter) {
  const body = new URLSearchParams([...new FormData(form, submitter)].map(([name, value]) => [name, String(value)]));
  // A field named "action" hides the form's own property.
  const response = await fetch(form.getAttribute("action") ?? "", { method: "POST", body, redirect: "manual" }).catch(() => undefined);
  return response?.type === "opaqueredirect";
}

async function attach() {
  const element = document.getElementById("app-panel");
  if (!element) return;
  // Before any wait, so that no click reaches a new question.
  if (panel?.element === element) return panel.guardApproval();
  const module = await import("./app-panel.js");
  leaveWait = module.leaveWait;
  if (panel?.element !== element && element.isConnected) {
    const own = (panel = new module.AppPanel(element, lastMode));
    beforeRemoval(element, async () => void (lastMode = await own.remove()));
  }
}
