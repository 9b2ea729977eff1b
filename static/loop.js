// The edit loop. A restart never loads a page: live updates bring the repeated call, and the form keeps what is typed.
import { all, fieldsOf, on, toast } from "./dom.js";
import { editor, redraw } from "./drafts.js";
import { refresh } from "./live.js";
import { revealResult } from "./place.js";
import { liveHeaders } from "./swap.js";

export function setUpLoop() {
  on("submit", "form[data-loop]", async (form, event) => {
    if (event.defaultPrevented || !(form instanceof HTMLFormElement)) return;
    event.preventDefault();
    const body = fieldsOf(form);
    if (event.submitter instanceof HTMLButtonElement && event.submitter.name) body.set(event.submitter.name, event.submitter.value);
    const response = await fetch(form.action, { method: "POST", body, headers: liveHeaders() }).catch(() => undefined);
    form.ariaBusy = null;
    if (!response) toast("The console is not answering.");
    else if (!response.ok) form.submit(); // for the page that says why
  });

  let shown = document.getElementById("loop-bar")?.dataset.call;
  let drawn = "";
  let problem = "";
  let waited = false;
  document.addEventListener("swapped", () => {
    const bar = document.getElementById("loop-bar");
    if (!bar) return;
    const { call, schema, open } = bar.dataset;
    // While the server is not there, the console can draw no form, and so no button to put in this one's place.
    document.getElementById("send")?.toggleAttribute("disabled", open === undefined);
    if (call && call !== shown) moveTo((shown = call));
    // A question or a failure must be seen, however far the page is scrolled.
    const urgent = document.querySelector("#loop [data-urgent]") ? (bar.dataset.restarts ?? "") : "";
    if (urgent && urgent !== problem) document.getElementById("loop")?.scrollIntoView({ block: "nearest" });
    problem = urgent;
    const form = editor();
    // The note on a new form is old at the next restart, unless it has values that the form lost.
    const waits = document.querySelector("#loop [data-waits]") !== null;
    if (waits && !waited) all(".editor > .stack > .field-warning").find((note) => note.textContent?.endsWith("its new form."))?.remove();
    waited = waits;
    const field = form?.elements.namedItem("drawn");
    if (form && schema && field instanceof HTMLInputElement && field.value !== schema && drawn !== field.value + schema) {
      drawn = field.value + schema;
      redraw(form, undefined, liveHeaders()).catch(() => toast("The tool's form has changed, but could not be drawn again."));
    }
  });
}

/**
 * Makes the page that of another call, read in the same way.
 * @param {string} call the path of its page
 */
function moveTo(call) {
  const address = new URL(location.href);
  address.pathname = call;
  for (const name of ["name", "blank", "draft", "at", "from"]) address.searchParams.delete(name);
  history.replaceState(history.state, "", address);
  revealResult();
  const log = document.getElementById("call-log");
  if (log) Object.assign(log.dataset, { live: "logs calls", src: call + "/log" });
  const entries = document.getElementById("entries");
  if (!entries?.dataset.src) return;
  const source = new URL(entries.dataset.src, address);
  source.searchParams.set("marked", call.split("/").at(-1) ?? "");
  entries.dataset.src = source.href;
  refresh("transcript", "logs");
}
