// Runs in the app's frame before the app's own scripts, and reports what only that frame can see: console output, errors,
// blocked loads, and whether anything is drawn. It adds no global name, so the app finds what it would in any host.
"use strict";
(() => {
  /** @typedef {{type: string} & Record<string, string | number | boolean | undefined>} Report */

  const post = parent.postMessage.bind(parent);
  const { stringify } = JSON;
  const later = setTimeout.bind(window);
  const ownOrigin = new URL(location.href).origin;
  const ownPage = location.href.split("#")[0];
  document.currentScript?.remove();

  const batchLength = 40;
  const textLength = 2000;
  /** @type {Report[]} */
  let batch = [];
  let skipped = 0;

  /** @param {Report} report */
  function report(report) {
    // Output must not crowd out a fault.
    if (batch.length >= (report.type === "console" ? batchLength : 2 * batchLength)) skipped++;
    else if (batch.push(report) === 1) later(flush, 100);
  }

  function flush() {
    if (skipped > 0) batch.push({ type: "console", level: "notice", text: `${skipped} lines came too fast, and were left out.` });
    post({ mcpscopeReports: stringify(batch) }, "*");
    batch = [];
    skipped = 0;
  }

  /** @param {string} text */
  const tidy = (text) => text.replaceAll(ownPage, "app.html").slice(0, textLength);

  /** @param {unknown} value */
  function describe(value) {
    try {
      if (typeof value === "string") return value;
      if (value instanceof Element) return `<${value.localName}>`;
      if (value instanceof Error || typeof value !== "object") return String(value);
      // A large object would take long to write, and only its start is shown.
      let room = 200;
      return stringify(value, (_, member) => (room-- <= 0 ? undefined : member instanceof Error ? String(member) : typeof member === "string" ? member.slice(0, 500) : member));
    } catch {
      return Object.prototype.toString.call(value);
    }
  }

  /** @param {unknown[]} values as console.log takes them */
  function format(values) {
    const [first, ...rest] = values;
    if (typeof first !== "string") return values.map(describe).join(" ");
    const filled = first.replace(/%[sdifoOc]/g, (mark) => (rest.length === 0 ? mark : mark === "%c" ? (rest.shift(), "") : describe(rest.shift())));
    return [filled, ...rest.map(describe)].join(" ");
  }

  for (const [name, level] of /** @type {const} */ ([["log", "info"], ["info", "info"], ["warn", "warning"], ["error", "error"]])) {
    const write = console[name];
    console[name] = (...values) => {
      report({ type: "console", level, text: batch.length < batchLength ? tidy(format(values)) : "" });
      write(...values);
    };
  }

  /**
   * @param {string} type
   * @param {string} directive
   * @param {string} address
   */
  function reportLoad(type, directive, address, ownPolicy = false) {
    if (address.startsWith(ownPage + "#")) return;
    const own = address.startsWith(ownOrigin + "/");
    report({ type, directive, own, ownPolicy, address: tidy(address).replace(ownOrigin + "/app/", "").replace(ownOrigin, "") });
  }

  /** @type {Record<string, string>} */
  const directives = { script: "script-src", link: "style-src", img: "img-src", audio: "media-src", video: "media-src", source: "media-src" };

  /** @param {Element} element */
  function reportFailedLoad(element) {
    const address = element.getAttribute("src") || element.getAttribute("href");
    const directive = directives[element.localName];
    if (address && directive && !/^(data|blob):/.test(address)) reportLoad("failed", directive, URL.parse(address, document.baseURI)?.href ?? address);
    if (address || element.localName !== "script") return;
    // A module does not say which of its imports has failed.
    const loads = /** @type {PerformanceResourceTiming[]} */ (performance.getEntriesByType("resource"));
    const failed = loads.findLast((load) => load.initiatorType === "script" && load.responseStatus >= 400);
    reportLoad("failed", directive, failed?.name ?? "");
  }

  /** The errors of failed requests. They say only "Failed to fetch", so the request is reported in their place. */
  const fetchErrors = new WeakSet();
  const plainFetch = fetch.bind(window);
  window.fetch = (resource, options) => plainFetch(resource, options).catch((error) => {
    const address = URL.parse(resource instanceof Request ? resource.url : String(resource), document.baseURI);
    if (error instanceof TypeError && /^(Failed to fetch|NetworkError|Load failed)/.test(error.message) && address) {
      fetchErrors.add(error);
      reportLoad("failed", "connect-src", address.href);
    }
    throw error;
  });

  /**
   * @param {any} error
   * @param {string} text
   */
  const thrown = (error, text) => ({ text: tidy(text), stack: tidy(String(error?.stack ?? "")), ofFetch: fetchErrors.has(error) });

  addEventListener("error", (event) => {
    if (event.target instanceof Element) reportFailedLoad(event.target);
    else if (!event.message?.startsWith("ResizeObserver loop")) { // that one is a notice, and no fault
      const place = { file: tidy(event.filename ?? ""), line: event.lineno, column: event.colno };
      report({ type: "error", ...thrown(event.error, event.error ? describe(event.error) : (event.message ?? "")), ...place });
    }
  }, true);
  addEventListener("unhandledrejection", ({ reason }) => report({ type: "rejection", ...thrown(reason, "A promise was rejected: " + describe(reason)) }));
  addEventListener("securitypolicyviolation", (event) => {
    // Zod, and so the SDK, makes an empty function to learn whether eval is allowed.
    if (event.blockedURI === "eval" && /^(\(?function anonymous\()?\s*(\)\s*\{\s*\}\)?)?$/.test(event.sample)) return;
    // A meta element of the app's may hold a policy too, but not this directive.
    reportLoad("blocked", event.effectiveDirective, event.blockedURI, !event.originalPolicy.includes("sandbox "));
  }, true);
  addEventListener("keydown", (event) => event.key === "Escape" && later(() => event.defaultPrevented || report({ type: "escape" })));
  setInterval(() => post({ mcpscopeReports: "" }, "*"), 1000);

  for (const name of /** @type {const} */ (["open", "alert", "confirm", "prompt"])) {
    const blocked = /** @type {Function} */ (window[name]).bind(window);
    Object.assign(window, { [name]: (/** @type {unknown[]} */ ...values) => (report({ type: "feature", text: `window.${name}()` }), blocked(...values)) });
  }
  addEventListener("click", (event) => {
    const link = event.composedPath().find((node) => node instanceof HTMLAnchorElement);
    const what = link?.hasAttribute("download") ? "a link with download" : /^_(blank|top|parent)$/.test(link?.target ?? "") ? `a link with target="${link?.target}"` : "";
    if (what) later(() => event.defaultPrevented || report({ type: "feature", text: what }));
  }, true);

  /**
   * @param {Node} node
   * @returns {boolean} whether something inside it takes room
   */
  function hasDrawn(node) {
    for (const child of [...node.childNodes, ...(node instanceof Element ? (node.shadowRoot?.childNodes ?? []) : [])]) {
      if (child instanceof Element && getComputedStyle(child).opacity === "0") continue;
      const range = new Range();
      range.selectNode(child);
      const box = (child instanceof Element ? child : range).getBoundingClientRect();
      const holder = child instanceof Element ? child : child.parentElement;
      if ((box.width > 0 && box.height > 0 && (!holder || getComputedStyle(holder).visibility === "visible")) || hasDrawn(child)) return true;
    }
    return false;
  }

  /** Returns the page's text if that only says to wait, and else "". */
  function placeholder() {
    if (document.body.querySelector("canvas, img, video, iframe, input, button")) return "";
    const text = document.body.innerText.trim();
    return text.length < 60 && /\b(loading|waiting|please wait)\b/i.test(text) ? text : "";
  }

  let layout = "";
  function watchLayout() {
    if (document.body) {
      const now = { type: "layout", drawn: getComputedStyle(document.body).opacity !== "0" && hasDrawn(document.body), text: placeholder(),
        content: document.documentElement.scrollHeight, window: innerHeight };
      if (stringify(now) !== layout) report(now);
      layout = stringify(now);
    }
    // A browser does not render a frame that is out of view, and the app then reports no size either.
    later(() => requestAnimationFrame(watchLayout), 300);
  }
  requestAnimationFrame(watchLayout);

  // A frame has no storage without an origin of its own, or if the browser blocks that of third parties. Many apps would
  // then end at their first line.
  try {
    localStorage.length;
  } catch {
    report({ type: "no storage" });
    for (const name of ["localStorage", "sessionStorage"]) Object.defineProperty(window, name, { value: memoryStorage(), configurable: true });
    Object.defineProperty(document, "cookie", { get: () => "", set() {}, configurable: true });
  }

  function memoryStorage() {
    /** @type {Record<string, string>} */
    const items = Object.create({
      getItem: (/** @type {string} */ key) => (Object.hasOwn(items, key) ? String(items[key]) : null),
      setItem: (/** @type {string} */ key, /** @type {unknown} */ value) => void (items[key] = String(value)),
      removeItem: (/** @type {string} */ key) => void delete items[key],
      clear: () => Object.keys(items).forEach((key) => delete items[key]),
      key: (/** @type {number} */ index) => Object.keys(items)[index] ?? null,
      get length() { return Object.keys(items).length; },
    });
    return items;
  }
})();
