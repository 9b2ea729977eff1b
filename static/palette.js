import { all, base, latest, on } from "./dom.js";

/** @typedef {{label: string, hint: string, link: string}} Destination */

const dialog = /** @type {HTMLDialogElement | null} */ (document.getElementById("palette"));
const input = dialog?.querySelector("input");
const search = latest(30);
/** Enter was pressed before the matches had arrived. */
let enterPending = false;
let stale = false;

export function openPalette() {
  if (!dialog || !input || dialog.open) return;
  input.value = "";
  dialog.showModal();
  find();
}

export function setUpPalette() {
  on("click", '[data-open="palette"]', openPalette);
  on("click", "dialog", (box, event) => {
    const { left, right, top, bottom } = box.getBoundingClientRect();
    const outside = event.clientX < left || event.clientX > right || event.clientY < top || event.clientY > bottom;
    if (event.target === box && outside && box instanceof HTMLDialogElement) box.close();
  });
  input?.addEventListener("input", find);
  input?.addEventListener("keydown", (event) => {
    const options = all("#palette [role=option]");
    const at = options.findIndex((option) => option.ariaSelected === "true");
    if (event.key === "ArrowDown") select((at + 1) % options.length);
    else if (event.key === "ArrowUp") select((at + options.length - 1) % options.length);
    else if (event.key === "Enter" && stale) enterPending = true;
    else if (event.key === "Enter") options[at]?.click();
    else return;
    event.preventDefault();
  });
}

function find() {
  stale = true;
  enterPending = false;
  search(async (signal) => {
    const connection = location.pathname.match(/\/c\/([^/]+)/)?.[1] ?? "";
    const response = await fetch(`${base}/palette?${new URLSearchParams({ q: input?.value ?? "", connection })}`, { signal });
    /** @type {Destination[]} */
    const found = await response.json();
    const options = found.map(option);
    document.getElementById("palette-results")?.replaceChildren(...options);
    stale = false;
    select(0);
    if (enterPending) options[0]?.click();
  });
}

/**
 * @param {Destination} destination
 * @param {number} index
 */
function option({ label, hint, link }, index) {
  const element = Object.assign(document.createElement("a"), { href: link, id: "match-" + index, role: "option", tabIndex: -1 });
  element.append(
    Object.assign(document.createElement("span"), { textContent: label }),
    Object.assign(document.createElement("span"), { textContent: hint, className: "muted" }),
  );
  return element;
}

/** @param {number} index */
function select(index) {
  const options = all("#palette [role=option]");
  options.forEach((element, i) => (element.ariaSelected = String(i === index)));
  input?.setAttribute("aria-activedescendant", options[index]?.id ?? "");
}
