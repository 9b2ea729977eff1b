// An element with data-live names the topics that it shows. The console says which have changed,
// and each such region is fetched again: from data-src, or else as part of this page.
import { all, base, toast } from "./dom.js";
import { swap } from "./swap.js";

/** @type {Set<string>} */
const changed = new Set();
/** The ids of regions whose update waits, because text in them is selected. @type {Set<string>} */
const held = new Set();
let fetching = false;
let pressed = false;
/** How many attempts to reach the console have failed in a row. */
let failures = 0;
/** @type {EventSource | undefined} */
let stream;

export function setUpLive() {
  // A browser allows six connections to a host, so only a visible tab holds one.
  document.addEventListener("visibilitychange", follow);
  addEventListener("pageshow", follow);
  addEventListener("pagehide", stop);
  follow();
  setInterval(() => document.hidden && fetch(base + "/alive").catch(() => {}), 60_000);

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

function stop() {
  stream?.close();
  stream = undefined;
}

function follow() {
  if (document.hidden) return stop();
  if (stream || document.body.dataset.version === undefined) return;
  const source = (stream = new EventSource(`${base}/events?since=${document.body.dataset.version}`));
  source.onmessage = (event) => {
    if (failures > 1) toast("");
    failures = 0;
    for (const topic of String(event.data).split(" ")) changed.add(topic);
    update();
  };
  source.onerror = () => {
    if (++failures > 1) toast("The console is not answering. Trying again…", 0);
    // A browser gives up for good on an error status, such as a proxy's 502.
    if (source.readyState === EventSource.CLOSED && stream === source) {
      stop();
      retry();
    }
  };
}

async function retry() {
  const answer = await fetch(base + "/alive").catch(() => undefined);
  if (answer?.status !== 401) return void setTimeout(follow, 3000);
  failures = 2;
  toast("This session has ended. Open the console's link in a new tab, and this page goes on.", 0);
  setTimeout(retry, 3000);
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
  await Promise.allSettled([...regions].map(([source, ids]) => swap(source, ids, undefined, hold)));
  fetching = false;
  update();
}
