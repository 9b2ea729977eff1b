// Folds a JSON tree, moves in it by keyboard, and copies from it. A node's children are fetched when it first unfolds.
import { copy } from "./copy.js";
import { all, on, toast } from "./dom.js";

const item = "[role=treeitem]";

/** The buttons of a row. There is one set, which moves to the row that the user is at. */
const tools = Object.assign(document.createElement("span"), { className: "tree-tools", ariaHidden: "true" });
for (const [value, textContent] of Object.entries({ value: "Copy value", path: "Copy path", expect: "Expect…" })) {
  tools.append(Object.assign(document.createElement("button"), { type: "button", tabIndex: -1, value, textContent }));
}

/**
 * What the user did in each view of a tree, so that the tree of a repeated call can be made the same.
 * @typedef {{folds: Map<string, string>, focus: string | undefined, scroll: number, tree: Element}} Place
 * @type {Map<string, Place>}
 */
const places = new Map();
const maxPlaces = 60; // each jq filter that is typed makes one

export function setUpTrees() {
  enter();
  document.addEventListener("swapped", () => {
    enter();
    all(".tree").forEach(restore);
  });
  document.addEventListener("scroll", ({ target }) => target instanceof HTMLElement && target.matches(".tree") && (placeOf(target).scroll = target.scrollTop), true);
  document.addEventListener("focusin", ({ target }) => {
    for (const place of places.values()) place.focus = target instanceof HTMLElement && place.tree.contains(target) ? target.dataset.at : undefined;
  });
  on("pointerover", ".tree-row", showTools);
  on("focusin", item, (node) => {
    for (const other of all('[tabindex="0"]', node.closest(".tree") ?? node)) other.tabIndex = -1;
    node.tabIndex = 0;
    placeOf(node).focus = node.dataset.at;
    showTools(all(".tree-row", node)[0]);
  });
  on("click", item, (node, event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    event.preventDefault();
    if (target instanceof HTMLButtonElement && target.value === "expect") return expect(node);
    if (target instanceof HTMLButtonElement) return void copyFrom(node, node.dataset.at ?? "", target.value);
    if (!target.closest(".tree-row") || !getSelection()?.isCollapsed) return;
    focus(node);
    toggle(node);
  });
  on("keydown", item, (node, event) => {
    if (!event.ctrlKey && !event.metaKey && !event.altKey && press(node, event.key)) {
      event.preventDefault();
    }
  });
  on("click", "[data-copy-value]", (button) => copyFrom(button, button.dataset.copyValue ?? "", "value"));
  on("click", "[data-fold]", (button) => {
    const body = button.closest(".viewer-body") ?? button;
    for (const node of all('[aria-expanded="true"]', body)) setExpanded(node, false);
    for (const node of all('[role=group] [tabindex="0"]', body)) node.tabIndex = -1;
    enter();
  });
}

/** @param {HTMLElement} inside a tree */
function placeOf(inside) {
  const tree = inside.closest(".tree") ?? inside;
  const body = /** @type {HTMLElement | null} */ (inside.closest(".viewer-body"));
  const key = body?.dataset.query + (tree.ariaLabel ?? "");
  const place = places.get(key) ?? { folds: new Map(), focus: undefined, scroll: 0, tree };
  places.set(key, place);
  if (places.size > maxPlaces) places.delete([...places.keys()][0]);
  return place;
}

/**
 * @param {HTMLElement} node
 * @param {boolean} expanded
 */
function setExpanded(node, expanded) {
  node.ariaExpanded = String(expanded);
  placeOf(node).folds.set(node.dataset.at ?? "", node.ariaExpanded);
}

/**
 * Gives the tree of another call the folds, the scroll and the focus of the one that it replaces.
 * @param {HTMLElement} tree
 */
async function restore(tree) {
  const place = placeOf(tree);
  const callOf = (/** @type {Element} */ element) => element.closest("form")?.dataset.viewer;
  const before = place.tree;
  place.tree = tree;
  if (before === tree) return;
  // The user has asked for another view of the same call, such as Unfold.
  if (!callOf(before) || callOf(before) === callOf(tree)) return place.folds.clear();
  const nodeAt = (/** @type {string} */ at) => all(`[data-at="${CSS.escape(at)}"]:not(.tree-more)`, tree)[0];
  const { focus, scroll } = place;
  for (const [at, expanded] of [...place.folds]) {
    if (nodeAt(at)?.ariaExpanded && nodeAt(at).ariaExpanded !== expanded) await toggle(nodeAt(at));
  }
  tree.scrollTop = scroll;
  const focused = focus !== undefined && document.activeElement === document.body && nodeAt(focus);
  if (focused) Object.assign(focused, { tabIndex: 0 }).focus({ preventScroll: true });
}

/** Makes each tree one stop of the Tab key. */
function enter() {
  for (const link of all(".tree a:not([tabindex])")) link.tabIndex = -1;
  for (const tree of all('.tree:not(:has([tabindex="0"]))')) all(item, tree)[0]?.setAttribute("tabindex", "0");
}

/** @param {HTMLElement | undefined} row */
function showTools(row) {
  if (row && !row.parentElement?.matches(".tree-more") && tools.parentElement !== row) row.append(tools);
}

/** @param {Element | null | undefined} node */
function focus(node) {
  if (!(node instanceof HTMLElement)) return;
  node.tabIndex = 0;
  node.focus({ preventScroll: true });
  placeOf(node).focus = node.dataset.at; // a window in the background has no focus events
  (node.firstElementChild ?? node).scrollIntoView({ block: "nearest" });
}

/**
 * @param {HTMLElement} node
 * @param {string} key
 * @returns {boolean} whether the key means something in a tree
 */
function press(node, key) {
  const shown = all(item, node.closest(".tree") ?? node).filter((other) => !other.parentElement?.closest('[aria-expanded="false"]'));
  const at = shown.indexOf(node);
  if (key === "ArrowDown" || (key === "ArrowRight" && node.ariaExpanded === "true")) focus(shown[at + 1]);
  else if (key === "ArrowUp") focus(shown[at - 1]);
  else if (key === "Home" || key === "End") focus(shown.at(key === "Home" ? 0 : -1));
  else if (key === "ArrowLeft" && node.ariaExpanded !== "true") focus(node.parentElement?.closest(item));
  else if (["ArrowLeft", "ArrowRight", "Enter", " "].includes(key)) toggle(node);
  else if (key === "c" || key === "p") copyFrom(node, node.dataset.at ?? "", key === "c" ? "value" : "path");
  else if (key === "e") expect(node);
  else return false;
  return true;
}

/**
 * Unfolds or folds a node. The row for more children is replaced by those.
 * @param {HTMLElement} node
 */
async function toggle(node) {
  const isMore = node.matches(".tree-more");
  if (node.ariaBusy || (!isMore && !node.ariaExpanded)) return;
  if (node.querySelector("[role=group]")) return setExpanded(node, node.ariaExpanded !== "true");
  node.ariaBusy = "true";
  const markup = await ask(node, "children", { at: node.dataset.at ?? "", from: node.dataset.from ?? "" });
  node.ariaBusy = null;
  if (markup === undefined) return;
  const group = Object.assign(document.createElement("ul"), { role: "group", innerHTML: markup });
  if (isMore) {
    const first = group.firstElementChild;
    node.replaceWith(...group.children);
    focus(first);
  } else {
    node.append(group);
    setExpanded(node, true);
  }
  enter();
}

/**
 * Copies the server's own text of a value, in which a big integer has all its digits.
 * @param {HTMLElement} inside any element of the viewer
 * @param {string} at the node's address
 * @param {string} what "value" or "path"
 */
async function copyFrom(inside, at, what) {
  const text = await ask(inside, "value", { at, path: what === "path" ? "true" : "" });
  if (text !== undefined) await copy(text, what === "path" ? "Copied " + text.slice(0, 80) : "Copied the value");
}

/**
 * Begins a test which expects a node's value.
 * @param {HTMLElement} node
 */
function expect(node) {
  location.assign(addressOf(node, "test", { at: node.dataset.at ?? "" }));
}

/**
 * @param {HTMLElement} inside any element of the viewer
 * @param {string} route under the call's page
 * @param {Record<string, string>} query
 */
function addressOf(inside, route, query) {
  const body = /** @type {HTMLElement} */ (inside.closest(".viewer-body"));
  return `${body.closest("form")?.dataset.viewer}/${route}${body.dataset.query}&${new URLSearchParams(query)}`;
}

/** @param {Parameters<typeof addressOf>} what */
async function ask(...what) {
  const response = await fetch(addressOf(...what)).catch(() => undefined);
  if (response?.ok) return response.text();
  toast(response ? "This result is no longer stored." : "The console is not answering.");
  return undefined;
}
