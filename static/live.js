// An element with data-live names the topics that it shows. The console says which have changed,
// and each such region is fetched again: from data-src, or else as part of this page.
import { all } from "./dom.js";
import { followChanges } from "./stream.js";
import { swap } from "./swap.js";

/** @type {Set<string>} */
const changed = new Set();
/** The ids of regions whose update waits, because text in them is selected. @type {Set<string>} */
const held = new Set();
let fetching = false;
let pressed = false;

/**
 * Fetches the regions that show some topics again.
 * @param {string[]} topics
 */
export function refresh(...topics) {
  for (const topic of topics) changed.add(topic);
  update();
}

export function setUpLive() {
  followChanges((topics) => refresh(...topics));

  // A button that is replaced between press and release is never clicked.
  addEventListener("pointerdown", () => (pressed = true));
  for (const type of ["pointerup", "pointercancel", "blur"]) {
    addEventListener(type, () => {
      pressed = false;
      setTimeout(update, 50);
    });
  }
  document.addEventListener("selectionchange", () => held.size > 0 && update());
  setInterval(() => {
    for (const clock of all("[data-since]")) {
      clock.textContent = Math.max(0, Math.round((Date.now() - Number(clock.dataset.since)) / 1000)) + "s";
    }
  }, 1000);
}

/**
 * Puts off the update of lines in which text is selected, which could otherwise never be copied.
 * @param {HTMLElement} region
 */
function hold(region) {
  const selection = getSelection();
  if (region.id === "lines" && selection && !selection.isCollapsed && region.contains(selection.anchorNode)) held.add(region.id);
  return held.has(region.id);
}

/**
 * Reports whether a region got another source during a fetch. The answer would bring the old one back.
 * @param {HTMLElement} region
 * @param {string} source the address that was fetched
 */
function hasLeft(region, source) {
  return (region.dataset.src ?? source) !== source;
}

/** Runs one round at a time; what changes meanwhile is merged into the next. */
async function update() {
  if (fetching || pressed || changed.size + held.size === 0) return;
  /** @type {Map<string, string[]>} */
  const regions = new Map();
  for (const region of all("[data-live]")) {
    if (!held.delete(region.id) && !region.dataset.live?.split(" ").some((topic) => topic && changed.has(topic))) continue;
    if (hold(region)) continue;
    const source = region.dataset.src ?? location.href;
    regions.set(source, [...(regions.get(source) ?? []), region.id]);
  }
  changed.clear();
  if (regions.size === 0) return;
  fetching = true;
  await Promise.allSettled([...regions].map(([source, ids]) => swap(source, ids, undefined, (region) => hasLeft(region, source) || hold(region))));
  fetching = false;
  update();
}
