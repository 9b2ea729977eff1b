// Keeps the current connection's chip in view when there are more chips than fit.

export function setUpChips() {
  const bar = document.getElementById("chips")?.parentElement;
  if (!bar) return;
  const reveal = () => {
    const chip = bar.querySelector("#chips [aria-current]");
    if (!chip?.parentElement) return;
    const inner = chip.getBoundingClientRect();
    const outer = chip.parentElement.getBoundingClientRect();
    if (inner.right > outer.right) chip.parentElement.scrollLeft += inner.right - outer.right + 2;
    else if (inner.left < outer.left) chip.parentElement.scrollLeft -= outer.left - inner.left + 2;
  };
  // A live update replaces the list, and an observer of the size also runs once at the start.
  new MutationObserver(reveal).observe(bar, { childList: true });
  new ResizeObserver(reveal).observe(bar);
}
