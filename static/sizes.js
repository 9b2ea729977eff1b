// Gives the panes the widths that the user chose. It is no module, so that it runs before the page is first drawn.
for (const pane of ["list", "form", "pane"]) {
  const width = localStorage.getItem(pane + "-width");
  if (width) document.documentElement.style.setProperty(`--${pane}-width`, width);
}
