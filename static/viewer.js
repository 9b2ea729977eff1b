// Changes how a part of a result is read. The console does the work, so the browser never holds all of a large value.
import { fieldsOf, latest, on, setQuery, toast } from "./dom.js";
import { swap } from "./swap.js";

/** The names in a call's address that say how one of its parts is read. */
const names = ["part", "view", "find", "jq", "at", "from", "sort", "descending", "unfolded"];

/** @type {Map<string, ReturnType<typeof latest>>} */
const typing = new Map();

export function setUpViewers() {
  on("input", "form.viewer", (form) => read(form, ownFields(form), 160));
  on("submit", "form.viewer", (form, event) => {
    event.preventDefault();
    if (event.submitter instanceof HTMLButtonElement && event.submitter.name === "view") field(form, "view").value = event.submitter.value;
    read(form, ownFields(form), 0);
  });
  on("click", "form.viewer a[data-reading]", (link, event) => {
    const form = link.closest("form");
    if (!form || !(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const query = new URLSearchParams(link.search);
    for (const name of ["view", "find"]) field(form, name).value = query.get(name) ?? "";
    read(form, query, 0);
  });
}

/**
 * @param {HTMLElement} form
 * @param {string} name
 */
function field(form, name) {
  return /** @type {HTMLInputElement} */ (form.querySelector(`input[name=${name}]`));
}

/**
 * Returns what is typed in a viewer, with the order of its table.
 * @param {HTMLElement} form
 */
function ownFields(form) {
  const query = fieldsOf(/** @type {HTMLFormElement} */ (form));
  const current = new URLSearchParams(location.search);
  for (const name of current.get("part") === form.id ? ["sort", "descending"] : []) query.set(name, current.get(name) ?? "");
  return query;
}

/**
 * @param {HTMLElement} form
 * @param {URLSearchParams} query
 * @param {number} delay in milliseconds, for more typing
 */
function read(form, query, delay) {
  const run = typing.get(form.id) ?? latest(0);
  typing.set(form.id, run);
  run(async (signal) => {
    await new Promise((resolve) => setTimeout(resolve, delay));
    signal.throwIfAborted();
    setQuery(Object.fromEntries(names.map((name) => [name, query.get(name) ?? ""])));
    query.set("show", new URLSearchParams(location.search).get("show") ?? "");
    form.ariaBusy = "true";
    try {
      if (!(await swap(`${form.dataset.viewer}/viewer?${query}`, [form.id + "-views", form.id + "-body"], signal))) toast("This result is no longer stored.");
    } finally {
      if (!signal.aborted) form.ariaBusy = null;
    }
  });
}
