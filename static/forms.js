import { all, fieldsOf, latest, on, toast } from "./dom.js";
import { swap } from "./swap.js";

export function setUpForms() {
  const filter = latest(90);
  // data-filter names the regions that a GET form's fields select the content of.
  on("input", "form[data-filter]", (form) => {
    if (!(form instanceof HTMLFormElement)) return;
    filter(async (signal) => {
      const address = new URL(location.href);
      const typed = fieldsOf(form);
      // A call's page has the list's filter too, and stays where it is.
      if (address.pathname === new URL(form.action).pathname) address.search = String(typed);
      else address.searchParams.set("q", typed.get("q") ?? "");
      history.replaceState(history.state, "", address);
      await swap(address.href, form.dataset.filter?.split(" ") ?? [], signal);
    });
  });

  on("change", "select[data-submit]", (select) => select.closest("form")?.requestSubmit());
  on("change", "select[data-switch]", (select) => all('[data-verb="switch"]', select.parentElement ?? select)[0]?.click());

  on("keydown", "form[method=post]", (form, event) => {
    if (event.key !== "Enter" || event.isComposing || event.shiftKey) return;
    const oneLine = event.target instanceof Element && event.target.matches("textarea.line");
    if (oneLine || event.ctrlKey || event.metaKey) {
      event.preventDefault();
      if (!event.repeat) submit(form);
    } else if (event.repeat && event.target instanceof Element && !event.target.matches("textarea")) event.preventDefault();
  });

  sendOnce();
  on("submit", "form[data-stay]", (form, event) => {
    if (event.defaultPrevented || !(form instanceof HTMLFormElement)) return;
    event.preventDefault();
    sendAndStay(form);
  });
}

/** Keeps a double click, a second click and a key that is held from calling a tool twice. */
function sendOnce() {
  // The second click may land on the same button of the page that the first one brought.
  on("click", "form[method=post] button:not([type=button], [data-verb])", (_, event) => {
    if (event.detail > 1) event.preventDefault();
  });
  on("submit", "form[method=post]", (form, event) => {
    if (form.ariaBusy) return event.preventDefault();
    form.ariaBusy = "true";
    // Nothing tells a page that the user has stopped the load of the next.
    setTimeout(() => (form.ariaBusy = null), 10_000);
  });
  addEventListener("pageshow", (event) => {
    if (event.persisted) for (const form of all("form[aria-busy]")) form.ariaBusy = null;
  });
}

/**
 * Sends a form and leaves the page to its live regions, so that what is typed in it stays. It goes
 * on only to a page other than the one that data-stay names, which explains a failure.
 * @param {HTMLFormElement} form
 */
async function sendAndStay(form) {
  try {
    const response = await fetch(form.action, { method: "POST", body: fieldsOf(form) });
    if (!response.redirected) form.submit();
    else if (new URL(response.url).pathname !== form.dataset.stay) location.assign(response.url);
    else if (form.dataset.done) toast(form.dataset.done);
  } catch {
    toast("The console is not answering.");
  }
  form.ariaBusy = null;
}

/**
 * Presses a form's first button, as Enter does.
 * @param {HTMLElement} form
 */
export function submit(form) {
  all("button:not([type=button])", form)[0]?.click();
}
