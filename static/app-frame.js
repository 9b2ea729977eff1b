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

  const tooLarge = new RangeError();

  /**
   * Stops at the limit. A small value can refer to one part so often that its JSON would have no end.
   * @param {unknown} data
   */
  function boundedJSON(data) {
    let room = messageBytes;
    return JSON.stringify(data, function (key, value) {
      room -= 2 + (Array.isArray(this) ? 0 : key.length) + (typeof value === "string" ? value.length : 0);
      if (room < 0) throw tooLarge;
      return value;
    });
  }

  /**
   * @param {any} data
   * @returns {import("./app-run.js").AppEvent}
   */
  function eventOf(data) {
    const isReport = typeof data?.mcpscopeReports === "string";
    try {
      const text = isReport ? data.mcpscopeReports : boundedJSON(data);
      if (text === undefined) return { kind: "not-json", text: "it is undefined" };
      if (text.length <= messageBytes) return { kind: isReport ? "reported" : "posted", text };
    } catch (error) {
      if (error !== tooLarge) return { kind: "not-json", text: String(error).split("\n")[0].slice(0, 200) };
    }
    const short = (/** @type {unknown} */ value) => (typeof value === "number" ? value : typeof value === "string" ? value.slice(0, 200) : undefined);
    return { kind: "too-large", text: JSON.stringify({ jsonrpc: "2.0", id: short(data.id), method: short(data.method) }) };
  }

  /** The seconds since the app last sent anything. The script that watches it sends an empty report each second. */
  let silence = 0;
  const silenceLimit = 6;
  setInterval(() => frame.isConnected && !document.hidden && ++silence === silenceLimit && tell({ kind: "silent" }), 1000);

  /** @param {import("./app-run.js").AppOrder} order */
  function obey(order) {
    // A frame's prefers-color-scheme follows this.
    if (order.theme) document.documentElement.style.colorScheme = order.theme;
    if (order.message) frame.contentWindow?.postMessage(order.message, "*");
    // A click in the app activates this frame too, and one in the console does not.
    else if (order.checkFocus && navigator.userActivation?.isActive === false) tell({ kind: "took-focus" });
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
    if (silence >= silenceLimit) tell({ kind: "awake" });
    silence = 0;
    if (isFlood(seen.kind === "too-large" ? messageBytes : (seen.text?.length ?? 0))) {
      frame.remove();
      tell({ kind: "flooded" });
    } else if (seen.kind !== "reported" || seen.text) tell(seen);
  });
  addEventListener("securitypolicyviolation", (event) => tell({ kind: "navigated", text: event.blockedURI }));
  tell({ kind: "ready" });
}
