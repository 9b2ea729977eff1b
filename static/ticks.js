// The lines that are ticked in the transcript stay so when it is updated, filtered, sorted or paged.
import { all, on } from "./dom.js";

const box = 'input[form="ticked"]';

export function setUpTicks() {
  const lines = document.querySelector("#lines[data-ticks]");
  if (!lines?.parentElement) return;
  /** @type {Set<string>} */
  const ticked = new Set(continuesVisit() ? JSON.parse(sessionStorage.getItem("ticked") ?? "[]") : []);
  const show = () => {
    sessionStorage.setItem("ticked", JSON.stringify([...ticked]));
    draw(ticked);
  };
  on("change", box, (input) => {
    if (!(input instanceof HTMLInputElement)) return;
    if (input.checked) ticked.add(input.value);
    else ticked.delete(input.value);
    show();
  });
  on("click", "#untick", () => {
    ticked.clear();
    show();
    document.getElementById("report")?.focus();
  });
  // Some of them may not be on this page.
  on("formdata", "#ticked", (_, { formData }) => {
    formData.delete("entry");
    for (const id of ticked) formData.append("entry", id);
  });
  new MutationObserver(show).observe(lines.parentElement, { childList: true });
  show();
}

/** Reports whether this page was reached from the transcript itself, by a reload, or by going back. */
function continuesVisit() {
  const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  return navigation?.type !== "navigate" || URL.parse(document.referrer)?.pathname === location.pathname;
}

/** @param {Set<string>} ticked */
function draw(ticked) {
  let here = 0;
  for (const input of /** @type {HTMLInputElement[]} */ (all(box))) {
    input.checked = ticked.has(input.value);
    if (input.checked) here++;
  }
  const elsewhere = ticked.size > here ? `, ${ticked.size - here} not on this page` : "";
  for (const count of all("#tick-count")) count.textContent = ticked.size > 0 ? `${ticked.size} ticked${elsewhere}` : (count.dataset.none ?? "");
  for (const button of all("#untick")) button.hidden = ticked.size === 0;
  for (const button of all("#compare")) button.toggleAttribute("disabled", ticked.size !== 2);
}
