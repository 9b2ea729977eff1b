import { all } from "./dom.js";
import { submit } from "./forms.js";
import { openPalette } from "./palette.js";

export function setUpKeys() {
  let goPressedAt = 0;
  document.addEventListener("keydown", (event) => {
    if (event.defaultPrevented || event.altKey) return;
    const typing = event.target instanceof Element && event.target.matches("input:not([type=checkbox]), textarea, select");
    const going = Date.now() - goPressedAt < 1500;
    goPressedAt = 0;
    if (event.ctrlKey || event.metaKey) {
      const form = all("form[data-main]")[0];
      if (event.key === "k") openPalette();
      else if (event.key === "Enter" && event.shiftKey) press("restart", event);
      else if (event.key === "Enter" && form && !event.repeat) submit(form);
      else return;
    } else if (document.querySelector("dialog[open]")) return;
    else if (typing && event.key === "Escape" && event.target instanceof HTMLElement) event.target.blur();
    else if (typing) return;
    else if (going) all(`[data-go="${CSS.escape(event.key)}"]`)[0]?.click();
    else if (event.key === "g") goPressedAt = Date.now();
    else if (event.key === "r") press("restart", event);
    else if (event.key === "f") press("widen", event);
    else if (event.key === "/") all("input[type=search]")[0]?.focus();
    else if (event.key === "j" || event.key === "k") step(event.key === "j" ? 1 : -1);
    else if (event.key === "?") /** @type {HTMLDialogElement | null} */ (document.getElementById("shortcuts"))?.showModal();
    else return;
    event.preventDefault();
  });
}

/**
 * Opens the next or previous item of the page's list. In a table it moves the focus, for Enter to open.
 * @param {1 | -1} by
 */
function step(by) {
  const rows = all(".item-link");
  if (rows.length > 0) {
    rows[rows.findIndex((row) => row === document.activeElement) + by]?.focus();
    return;
  }
  const items = all(".item").length > 0 ? all(".item") : all(".entry");
  items[items.findIndex((item) => item.matches("[aria-current], .marked")) + by]?.click();
}

/**
 * Clicks a control once, however long its key is held.
 * @param {string} id
 * @param {KeyboardEvent} event
 */
function press(id, event) {
  if (!event.repeat) document.getElementById(id)?.click();
}
