// Pages are never cached, so Back would bring an empty form. Each entry of the history therefore keeps
// what its form held. A call's page keeps it only until it is sent: from then on it shows that call.
import { all, on, toast } from "./dom.js";

/**
 * @typedef {object} Draft
 * @property {number} entry the history entry that it belongs to
 * @property {string} shape
 * @property {string} fields as a query
 * @property {boolean} posted a POST drew the page, so that a reload cannot draw it again
 */

const mostDrafts = 30;

/** @param {boolean} posted whether a POST drew this page */
export function keepDrafts(posted) {
  if (typeof history.state?.entry !== "number") history.replaceState({ entry: Math.random() }, "");
  const { entry } = history.state;
  const [load] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  const found = stored().find((draft) => draft.entry === entry);
  const draft = load?.type === "back_forward" || (load?.type === "reload" && found?.posted) ? found : undefined;

  let edited = posted;
  let sent = false;
  let restoring = draft !== undefined;
  if (draft) {
    restore(draft).then(
      () => ((edited = true), (restoring = false)),
      () => toast("What was typed in this form could not be restored."),
    );
  }
  on("input", "form.editor", () => ((edited = true), (sent = restoring = false)));
  on("submit", "form.editor[data-sent]", () => (sent = true));

  addEventListener("pagehide", () => {
    const form = editor();
    if (!form || (restoring && !sent)) return;
    const drafts = stored().filter((other) => other.entry !== entry);
    if (edited && !sent) drafts.push({ entry, shape: shapeOf(form), fields: String(valuesOf(form)), posted: posted || !!draft?.posted });
    store(drafts.slice(-mostDrafts));
  });
  addEventListener("pageshow", (event) => {
    if (event.persisted && sent) editor()?.reset();
  });
}

export function editor() {
  return /** @type {HTMLFormElement | undefined} */ (all("form.editor")[0]);
}

/** @returns {Draft[]} */
function stored() {
  return JSON.parse(sessionStorage.getItem("drafts") ?? "[]");
}

/**
 * Drops the oldest drafts until the browser has room.
 * @param {Draft[]} drafts
 */
function store(drafts) {
  try {
    sessionStorage.setItem("drafts", JSON.stringify(drafts));
  } catch {
    if (drafts.length > 0) store(drafts.slice(1));
  }
}

/** @param {HTMLFormElement} form */
function controlsOf(form) {
  return /** @type {HTMLInputElement[]} */ (all(":is(input, textarea, select)[name]", form));
}

/** @param {HTMLFormElement} form */
function shapeOf(form) {
  return JSON.stringify(controlsOf(form).map(({ name, type, value }) => (type === "hidden" ? [name, value] : name)));
}

/** @param {HTMLFormElement} form */
function valuesOf(form) {
  return new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));
}

/**
 * Fills the form. If the draft has other fields, such as more rows, the console draws them.
 * @param {Draft} draft
 */
async function restore(draft) {
  const form = editor();
  if (!form) return;
  const fields = new URLSearchParams(draft.fields);
  if (draft.shape === shapeOf(form) || !fields.has("mode")) {
    for (const control of controlsOf(form)) {
      if (control.type === "checkbox") control.checked = fields.getAll(control.name).includes(control.value);
      else if (fields.has(control.name)) control.value = fields.get(control.name) ?? "";
    }
    return;
  }
  await redraw(form, fields);
}

/**
 * Has the console draw a form again, with some values.
 * @param {HTMLFormElement} form
 * @param {URLSearchParams} [fields] by default its own
 * @param {HeadersInit} [headers]
 */
export async function redraw(form, fields = valuesOf(form), headers = {}) {
  // With a view, a post only draws the form: it never calls the tool.
  fields.set("view", fields.get("mode") === "json" ? "json" : "form");
  const focused = form.contains(document.activeElement) ? document.activeElement?.id : "";
  form.inert = true;
  try {
    const response = await fetch(form.action, { method: "POST", body: fields, headers });
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("form.editor");
    if (!fresh) throw new Error(`status ${response.status}`);
    fresh.toggleAttribute("data-sent", form.hasAttribute("data-sent"));
    form.replaceWith(fresh);
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  } finally {
    form.inert = false;
  }
}
