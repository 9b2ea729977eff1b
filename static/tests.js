// Adds an expectation without loading the page again, selects a line of the test file, and warns of edits that are not saved.
import { all, on } from "./dom.js";

export function setUpTests() {
  on("click", '[data-verb="expect"]', (button, event) => {
    const box = document.getElementById("expect");
    if (!(box instanceof HTMLTextAreaElement && button instanceof HTMLButtonElement)) return;
    event.preventDefault();
    const lines = linesOf(box);
    box.value = (lines.includes(button.value) ? lines.filter((line) => line !== button.value) : [...lines, button.value]).join("\n");
    box.scrollTop = box.scrollHeight;
    box.dispatchEvent(new Event("input", { bubbles: true }));
  });
  on("input", "#expect", (box) => {
    const lines = linesOf(/** @type {HTMLTextAreaElement} */ (box));
    for (const button of all('[data-verb="expect"]')) button.ariaPressed = String(lines.includes(button.getAttribute("value") ?? ""));
  });
  on("keydown", "[data-enter]", (field, event) => {
    if (event.key !== "Enter" || event.isComposing || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    document.getElementById(field.dataset.enter ?? "")?.click();
  });
  warnOfUnsavedText();
  on("click", "[data-line]", (link, event) => {
    const box = document.getElementById("test-text");
    if (!(box instanceof HTMLTextAreaElement)) return;
    event.preventDefault();
    select(box, Number(link.dataset.line));
  });
}

function warnOfUnsavedText() {
  let sent = false;
  on("submit", ".test-editor", () => (sent = true));
  on("input", "#test-text", () => (sent = false));
  addEventListener("beforeunload", (event) => {
    const box = document.getElementById("test-text");
    if (!sent && box instanceof HTMLTextAreaElement && box.value !== box.defaultValue) event.preventDefault();
  });
}

/** @param {HTMLTextAreaElement} box */
function linesOf(box) {
  return box.value.split("\n").map((line) => line.trim()).filter(Boolean);
}

/**
 * @param {HTMLTextAreaElement} box
 * @param {number} number of the line, from 1
 */
function select(box, number) {
  const lines = box.value.split("\n");
  const start = lines.slice(0, number - 1).reduce((sum, line) => sum + line.length + 1, 0);
  box.focus();
  box.setSelectionRange(start, start + (lines[number - 1]?.length ?? 0));
  box.scrollTop = (number - 1) * parseFloat(getComputedStyle(box).lineHeight) - box.clientHeight / 2;
}
