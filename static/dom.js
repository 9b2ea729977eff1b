/** The sub-path under which the console is served. */
export const base = document.body.dataset.base ?? "";

/**
 * @param {string} selector
 * @param {ParentNode} [root]
 * @returns {HTMLElement[]}
 */
export function all(selector, root = document) {
  return /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]);
}

/**
 * Listens on the document, so that it holds for elements that a live update brings.
 * @template {keyof DocumentEventMap} K
 * @param {K} type
 * @param {string} selector
 * @param {(element: HTMLElement, event: DocumentEventMap[K]) => void} handle
 */
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target instanceof Element ? event.target.closest(selector) : null;
    if (element instanceof HTMLElement) handle(element, event);
  });
}

/**
 * Returns a function that runs only the last of a burst of tasks, and aborts the one before.
 * @param {number} delay in milliseconds
 * @returns {(task: (signal: AbortSignal) => Promise<void>) => void}
 */
export function latest(delay) {
  let controller = new AbortController();
  let timer = 0;
  return (task) => {
    controller.abort();
    clearTimeout(timer);
    const { signal } = (controller = new AbortController());
    // A task fails when it is aborted or the console does not answer; the next keystroke tries again.
    timer = setTimeout(() => task(signal).catch(() => {}), delay);
  };
}

/**
 * @param {HTMLFormElement} form
 * @returns {URLSearchParams} the fields that are not empty
 */
export function fieldsOf(form) {
  const fields = new URLSearchParams();
  for (const [name, value] of new FormData(form)) {
    if (typeof value === "string" && value !== "") fields.append(name, value);
  }
  return fields;
}

let toastTimer = 0;

/**
 * Shows a short message. With a time of 0 it stays.
 * @param {string} text
 * @param {number} [milliseconds]
 */
export function toast(text, milliseconds = 1800) {
  const box = document.getElementById("toast");
  if (!box) return;
  box.textContent = text;
  clearTimeout(toastTimer);
  if (milliseconds > 0) toastTimer = setTimeout(() => (box.textContent = ""), milliseconds);
}

/**
 * Changes the query of the page's address, and loads nothing. An empty value removes its name.
 * @param {Record<string, string>} values
 */
export function setQuery(values) {
  const address = new URL(location.href);
  for (const [name, value] of Object.entries(values)) {
    if (value) address.searchParams.set(name, value);
    else address.searchParams.delete(name);
  }
  history.replaceState(history.state, "", address);
}
