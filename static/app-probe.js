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
  function reportLoad(type, directive, address) {
    const own = address.startsWith(ownOrigin + "/");
    report({ type, directive, own, address: (own ? address.slice(ownOrigin.length).replace(/^\/app\//, "") : address).slice(0, textLength) });
  }

  /** @type {Record<string, string>} */
  const directives = { script: "script-src", link: "style-src", img: "img-src", audio: "media-src", video: "media-src", source: "media-src" };

  addEventListener("error", (event) => {
    const { target } = event;
    if (target instanceof Element) {
      const address = target.getAttribute("src") || target.getAttribute("href");
      const directive = directives[target.localName];
      if (address && directive && !/^(data|blob):/.test(address)) reportLoad("failed", directive, URL.parse(address, document.baseURI)?.href ?? address);
    } else if (!event.message?.startsWith("ResizeObserver loop")) { // that one is a notice, and no fault
      const place = event.lineno ? tidy(`${event.filename}, line ${event.lineno}, column ${event.colno}`) : "";
      report({ type: "error", text: tidy(event.error ? describe(event.error) : (event.message ?? "")), place, stack: tidy(String(event.error?.stack ?? "")) });
    }
  }, true);
  addEventListener("unhandledrejection", ({ reason }) => {
    report({ type: "rejection", text: tidy("A promise was rejected: " + describe(reason)), stack: tidy(String(reason?.stack ?? "")) });
  });
  addEventListener("securitypolicyviolation", (event) => {
    // Zod, and so the SDK, makes an empty function to learn whether eval is allowed.
    if (event.blockedURI === "eval" && /^(\(?function anonymous\()?\s*(\)\s*\{\s*\}\)?)?$/.test(event.sample)) return;
    // The app's own meta element may hold a policy too.
    if (event.originalPolicy.includes("sandbox ")) reportLoad("blocked", event.effectiveDirective, event.blockedURI);
    else report({ type: "error", text: tidy(`The policy in the app's own HTML blocks ${event.blockedURI} (${event.effectiveDirective}).`) });
  }, true);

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
      const range = new Range();
      range.selectNode(child);
      const box = (child instanceof Element ? child : range).getBoundingClientRect();
      if ((box.width > 0 && box.height > 0) || hasDrawn(child)) return true;
    }
    return false;
  }

  let layout = "";
  function watchLayout() {
    if (document.body) {
      const now = { type: "layout", drawn: hasDrawn(document.body), content: document.documentElement.scrollHeight, window: innerHeight };
      if (stringify(now) !== layout) report(now);
      layout = stringify(now);
    }
    // A browser does not render a frame that is out of view, and the app then reports no size either.
    later(() => requestAnimationFrame(watchLayout), 300);
  }
  requestAnimationFrame(watchLayout);

  // Without an origin of its own a page has no storage, and many apps would end at their first line.
  if (origin === "null") {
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
