// Resizes the panes, and gives a result the window's width. sizes.js restores the widths on the next page.
import { all, on, setQuery } from "./dom.js";

const keyStep = 24;

export function setUpPanes() {
  on("pointerdown", ".splitter", (splitter, down) => {
    const start = widthAt(splitter);
    down.preventDefault();
    splitter.setPointerCapture(down.pointerId);
    splitter.classList.add("dragged");
    splitter.onpointermove = (move) => resize(splitter, start + sideOf(splitter) * (move.clientX - down.clientX));
    splitter.onlostpointercapture = () => {
      splitter.onpointermove = null;
      splitter.classList.remove("dragged");
    };
  });
  on("dblclick", ".splitter", (splitter) => resize(splitter));
  on("focusin", ".splitter", announce);
  on("keydown", ".splitter", (splitter, event) => {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (direction) resize(splitter, widthAt(splitter) + sideOf(splitter) * direction * keyStep);
    else if (event.key === "Enter") resize(splitter);
    else return;
    event.preventDefault();
  });

  on("click", "#widen", (_, event) => {
    event.preventDefault();
    setQuery({ wide: all(".panes")[0].classList.toggle("wide") ? "true" : "" });
  });
}

/**
 * @param {HTMLElement} splitter
 * @returns {1 | -1} 1 if its pane is on its left
 */
function sideOf(splitter) {
  return splitter.dataset.pane === "pane" ? -1 : 1;
}

/** @param {HTMLElement} splitter */
function widthAt(splitter) {
  return (sideOf(splitter) === 1 ? splitter.previousElementSibling : document.querySelector(".pane"))?.getBoundingClientRect().width ?? 0;
}

/**
 * The style sheet keeps each width within bounds that suit the window.
 * @param {HTMLElement} splitter
 * @param {number} [width] in pixels; without it the pane gets its usual width
 */
function resize(splitter, width) {
  const name = splitter.dataset.pane + "-width";
  const value = width === undefined ? "" : Math.round(width) + "px";
  document.documentElement.style.setProperty("--" + name, value);
  localStorage.setItem(name, value);
  announce(splitter);
}

/** @param {HTMLElement} splitter */
function announce(splitter) {
  splitter.ariaValueNow = String(Math.round((100 * widthAt(splitter)) / innerWidth));
}
