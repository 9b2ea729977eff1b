import { on, toast } from "./dom.js";

export function setUpCopy() {
  on("click", "[data-copy]", (button) => copy(document.getElementById(button.dataset.copy ?? "")?.textContent ?? ""));
}

/**
 * @param {string} text
 * @param {string} [done] the message that says so
 */
export async function copy(text, done = "Copied") {
  try {
    await navigator.clipboard.writeText(text);
    toast(done);
  } catch {
    toast(copyBySelection(text) ? done : "The browser did not allow copying. Select the text instead.");
  }
}

/**
 * A page on plain http, other than on loopback, has no navigator.clipboard.
 * @param {string} text
 */
function copyBySelection(text) {
  const area = Object.assign(document.createElement("textarea"), { value: text, className: "unseen" });
  const focused = document.activeElement;
  document.body.append(area);
  area.select();
  const copied = document.execCommand("copy");
  area.remove();
  if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
  return copied;
}
