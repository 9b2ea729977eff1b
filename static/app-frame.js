// The sandbox proxy. It runs on the sandbox's origin, holds the app's frame, and passes messages between that and the
// console's page. It turns the app's into text and bounds them, so that a flood stays out of the console's process.
"use strict";
{
  const settings = document.body.dataset;
  const consoleOrigin = settings.console ?? "";
  const messageBytes = Number(settings.messageBytes);
  const frame = document.createElement("iframe");

  /** @param {import("./app-run.js").AppEvent} event */
  const tell = (event) => parent.postMessage(event, consoleOrigin);

  let second = { start: 0, messages: 0, bytes: 0 };

  /**
   * The console applies the exact limits. This stops only what would be past them within one second.
   * @param {number} bytes
   */
  function isFlood(bytes) {
    if (performance.now() - second.start > 1000) second = { start: performance.now(), messages: 0, bytes: 0 };
    second.messages++;
    second.bytes += Math.min(bytes, messageBytes);
    return second.messages > 2 * Number(settings.burstMessages) || second.bytes > 2 * Number(settings.burstBytes);
  }

  /**
   * @param {any} data
   * @returns {import("./app-run.js").AppEvent}
   */
  function eventOf(data) {
    const isReport = typeof data?.mcpscopeReports === "string";
    let text;
    try {
      text = isReport ? data.mcpscopeReports : JSON.stringify(data);
    } catch (error) {
      return { kind: "not-json", text: String(error).split("\n")[0].slice(0, 200) };
    }
    if (text === undefined) return { kind: "not-json", text: "it is undefined" };
    if (text.length <= messageBytes) return { kind: isReport ? "reported" : "posted", text };
    const short = (/** @type {unknown} */ value) => (typeof value === "number" ? value : typeof value === "string" ? value.slice(0, 200) : undefined);
    return { kind: "too-large", size: text.length, text: JSON.stringify({ jsonrpc: "2.0", id: short(data.id), method: short(data.method) }) };
  }

  /** @param {{theme?: string, message?: unknown}} order */
  function obey(order) {
    // A frame's prefers-color-scheme follows this.
    if (order.theme) document.documentElement.style.colorScheme = order.theme;
    if (order.message) frame.contentWindow?.postMessage(order.message, "*");
    else if (!frame.src) start();
  }

  function start() {
    frame.title = "The app";
    frame.setAttribute("sandbox", settings.sandbox ?? "");
    frame.allow = settings.allow ?? "";
    frame.style.cssText = "position: fixed; inset: 0; width: 100%; height: 100%; border: 0";
    frame.src = settings.source ?? "";
    frame.addEventListener("load", () => tell({ kind: "loaded" }));
    document.body.append(frame);
    tell({ kind: "loading" });
  }

  addEventListener("message", (event) => {
    if (event.source === parent && event.origin === consoleOrigin) return obey(event.data);
    if (!frame.isConnected || event.source !== frame.contentWindow) return;
    const seen = eventOf(event.data);
    if (!isFlood(seen.size ?? seen.text?.length ?? 0)) return tell(seen);
    frame.remove();
    tell({ kind: "flooded" });
  });
  addEventListener("securitypolicyviolation", (event) => tell({ kind: "navigated", text: event.blockedURI }));
  tell({ kind: "ready" });
}
