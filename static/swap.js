import { all } from "./dom.js";

/** The markup that each region last came with, so that an update that changes nothing does nothing. */
const drawn = new WeakMap();

/** How many restarts the page knew of when it was loaded. */
const restarts = document.getElementById("loop-bar")?.dataset.restarts ?? "";

/** @type {Map<HTMLElement, () => Promise<void>>} */
const lastSteps = new Map();

/**
 * Has an update wait for a step before it takes an element away, which it does only when a data-key around it changes.
 * @param {HTMLElement} element
 * @param {() => Promise<void>} step
 */
export function beforeRemoval(element, step) {
  lastSteps.set(element, step);
}

/**
 * Fetches a page, and replaces the regions with these ids by its own.
 * @param {string} address
 * @param {string[]} ids
 * @param {AbortSignal} [signal]
 * @param {(region: HTMLElement) => boolean} [skip] says which of them to leave as they are
 * @returns {Promise<boolean>} whether the console had the page
 */
export async function swap(address, ids, signal, skip) {
  const response = await fetch(address, { signal, headers: liveHeaders() });
  if (!response.ok) return false;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const id of ids) {
    const old = document.getElementById(id);
    const fresh = page.getElementById(id);
    // The console marks a region as stale if what the page has is better than what it can draw now.
    if (!old || !fresh || fresh.dataset.stale !== undefined || skip?.(old)) continue;
    for (const [element, step] of lastSteps) {
      if (old.contains(element) && old.dataset.key !== fresh.dataset.key && lastSteps.delete(element)) await step();
    }
    replace(old, fresh);
  }
  document.dispatchEvent(new Event("swapped"));
  return true;
}

/** Says what the page has, so that the console can bring the call that a restart has made, and leave out a result that is here. */
export function liveHeaders() {
  return { "X-Live-Update": "1", "X-Restarts": restarts, "X-Shown-Call": document.getElementById("result")?.dataset.key ?? "" };
}

/**
 * Keeps what the user did in a region: its typing, its open sections, its scroll and its focus. A
 * region with a data-key holds a form, and is replaced only when the key changes.
 * @param {HTMLElement} old
 * @param {HTMLElement} fresh
 */
function replace(old, fresh) {
  const markup = fresh.outerHTML;
  if (markup === (drawn.get(old) ?? old.outerHTML)) return;
  if (fresh.dataset.key !== undefined && fresh.dataset.key === old.dataset.key) return;
  drawn.set(fresh, markup);

  if (fresh.dataset.key === undefined) {
    for (const fold of all("details[id]", old)) {
      fresh.querySelector("#" + CSS.escape(fold.id))?.toggleAttribute("open", fold.hasAttribute("open"));
    }
  }
  const focused = document.activeElement;
  const inside = focused instanceof HTMLElement && old.contains(focused);
  const panes = all("[id]", old).filter((pane) => pane.matches("pre, .scroll") && pane.scrollTop !== 0).map(({ id, scrollTop }) => ({ id, scrollTop }));
  const follows = old.dataset.follow !== undefined;
  const work = document.getElementById("work");
  const atEnd = follows && work !== null && work.scrollHeight - work.scrollTop - work.clientHeight < 60;
  const { scrollTop, scrollLeft } = old;

  old.replaceWith(fresh);
  keepTyping(old, fresh);
  for (const pane of panes) document.getElementById(pane.id)?.scrollTo(0, pane.scrollTop);
  if (scrollTop > 0 || scrollLeft > 0) fresh.scrollTo(scrollLeft, scrollTop);
  if (atEnd) work.scrollTop = work.scrollHeight;
  if (inside) (focused.isConnected ? focused : findReplacement(focused, fresh))?.focus({ preventScroll: true });
}

/**
 * Moves over the forms that are still the same, and the text boxes that were typed in.
 * @param {HTMLElement} old
 * @param {HTMLElement} fresh
 */
function keepTyping(old, fresh) {
  for (const kept of all("form[id][data-keep], textarea[id], input[id]", old)) {
    const box = kept instanceof HTMLTextAreaElement || kept instanceof HTMLInputElement;
    if (!old.contains(kept) || (box && kept.value === kept.defaultValue)) continue;
    fresh.querySelector("#" + CSS.escape(kept.id))?.replaceWith(kept);
  }
}

/**
 * @param {HTMLElement} element of the old region
 * @param {HTMLElement} fresh
 * @returns {HTMLElement | null | undefined} the same element in the new one
 */
function findReplacement(element, fresh) {
  if (element.id) return document.getElementById(element.id);
  const href = element.getAttribute("href");
  return all(element.localName, fresh).find((other) => (href ? other.getAttribute("href") === href : other.textContent === element.textContent));
}
