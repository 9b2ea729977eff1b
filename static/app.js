// Gives the page's MCP App its panel, and tells the app before the page or a live update takes it away.
import { beforeRemoval } from "./swap.js";

/** @type {import("./app-panel.js").AppPanel | undefined} */
let panel;
let leaveWait = 0;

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
    if (!stays) stopFirst(event, () => location.assign(link.href));
  });
  addEventListener("submit", (event) => {
    const { target: form, submitter } = event;
    if (!(form instanceof HTMLFormElement) || form.method === "dialog") return;
    stopFirst(event, () => {
      form.ariaBusy = null;
      form.requestSubmit(submitter?.isConnected ? submitter : null);
    });
  });
}

/**
 * @param {Event} event
 * @param {() => void} again does what the event would have done
 */
function stopFirst(event, again) {
  if (event.defaultPrevented || !panel?.run?.needsTeardown) return;
  event.preventDefault();
  panel.run.stop(leaveWait).then(again);
}

async function attach() {
  const element = document.getElementById("app-panel");
  if (!element) return;
  const module = await import("./app-panel.js");
  leaveWait = module.leaveWait;
  if (panel?.element !== element && element.isConnected) {
    const own = (panel = new module.AppPanel(element));
    beforeRemoval(element, async () => own.run?.stop(leaveWait));
  }
  panel?.guardApproval();
}
