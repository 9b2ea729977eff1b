// Keeps the user's place across the page loads that forms and links cause.
import { all, on } from "./dom.js";
import { keepDrafts } from "./drafts.js";

/** @typedef {{scroll: Record<string, number>, form?: {title: string, focus: string, caret: number, scroll: number}}} Place */

export function setUpPlace() {
  // A page that a POST drew has an address of its own, which a reload can GET.
  const address = document.body.dataset.address;
  const posted = !!address && new URL(address, location.href).pathname !== location.pathname;
  if (posted) history.replaceState(history.state, "", address);

  restore(JSON.parse(sessionStorage.getItem("place") ?? '{"scroll":{}}'));

  keepDrafts(posted);

  /** @type {Place["form"]} */
  let form;
  on("submit", "form[data-main]", () => {
    const focused = document.activeElement;
    const caret = focused instanceof HTMLTextAreaElement || focused instanceof HTMLInputElement ? focused.selectionStart : 0;
    form = { title: document.title, focus: focused?.id ?? "", caret: caret ?? 0, scroll: all(".editor > .stack")[0]?.scrollTop ?? 0 };
  });
  addEventListener("pagehide", () => {
    const scroll = Object.fromEntries(all("[data-scroll]").map((pane) => [pane.dataset.scroll ?? "", pane.scrollTop]));
    sessionStorage.setItem("place", JSON.stringify({ scroll, form }));
  });
}

/** @param {Place} place */
function restore({ scroll, form }) {
  for (const pane of all("[data-scroll]:not(#work)")) pane.scrollTop = scroll[pane.dataset.scroll ?? ""] ?? 0;
  for (const chosen of all(".item[aria-current], .entry.marked")) reveal(chosen);
  const work = document.getElementById("work");
  if (work && all("[data-follow]").length > 0) work.scrollTop = work.scrollHeight;
  if (form?.title !== document.title) return;

  all(".editor > .stack")[0]?.scrollTo(0, form.scroll);
  const fault = all('[aria-invalid="true"]')[0] ?? all('.editor [aria-describedby$="-warnings"]')[0];
  const focus = fault ?? all("[autofocus]")[0] ?? document.getElementById(form.focus);
  focus?.focus({ preventScroll: !fault });
  if (!fault && focus instanceof HTMLTextAreaElement) focus.setSelectionRange(form.caret, form.caret);
  else if (focus instanceof HTMLInputElement && focus.type === "text") focus.setSelectionRange(form.caret, form.caret);

  revealResult();
}

/** Where the panes are stacked, the result is below the form. */
export function revealResult() {
  const section = document.getElementById("result")?.parentElement;
  const bottom = Math.min(innerHeight, document.getElementById("work")?.getBoundingClientRect().bottom ?? innerHeight);
  if (section && section.getBoundingClientRect().top > bottom - 120) section.scrollIntoView();
}

/**
 * Scrolls an element's own pane, and not the page, until it shows.
 * @param {HTMLElement} element
 */
function reveal(element) {
  const pane = element.parentElement;
  if (!pane) return;
  const inner = element.getBoundingClientRect();
  const outer = pane.getBoundingClientRect();
  if (inner.top < outer.top || inner.bottom > outer.bottom + 1) pane.scrollTop += inner.top - outer.top - outer.height / 3;
}
