// The panel of a call's MCP App: it starts and stops runs, and passes on what the user does.
import { AppControls, prefersDark } from "./app-controls.js";
import { AppRun, postJSON } from "./app-run.js";
import { all, latest } from "./dom.js";
import { refresh } from "./live.js";

/** How long the user waits for an app's answer to its teardown, in milliseconds: after Stop, and when something else is next. */
const stopWait = 3000;
export const leaveWait = 600;

/** How long a new question ignores clicks. An app could otherwise ask just as the user clicks where the button will be. */
const approvalDelay = 500;

export class AppPanel {
  /** @type {AppRun | undefined} */
  run;
  /** The id of the latest run, also of one that had no frame. */
  #previous = "";
  #starts = 0;
  #sensitive = false;
  #approval = { id: "", since: 0, answered: false };
  #toldContext = "";

  /** The display mode that the user had before a restart, until the new run can take it. */
  #wantedMode;
  #height = 0;

  /**
   * @param {HTMLElement} element
   * @param {string} [mode] of the panel that it replaces
   */
  constructor(element, mode = "inline") {
    this.element = element;
    this.#wantedMode = mode;
    this.stage = this.#part("stage");
    this.controls = new AppControls(/** @type {HTMLFormElement} */ (this.#part("controls")));
    this.controls.form.addEventListener("change", ({ target }) => {
      if (target === this.controls.field("mode")) this.run?.tell({ kind: "mode", text: this.controls.field("mode").value });
      else if (target === this.controls.field("delivery")) this.start(false);
      else this.tellContext();
    });
    element.addEventListener("click", (event) => this.#click(event));
    element.addEventListener("keydown", (event) => event.key === "Escape" && this.run?.tell({ kind: "mode", text: "inline" }));
    const settle = latest(80);
    new ResizeObserver(() => settle(async () => this.tellContext())).observe(this.stage);
    prefersDark.addEventListener("change", () => this.tellContext());
    if (element.dataset.waits === undefined) this.start(false);
  }

  /** @param {string} name */
  #part(name) {
    return all("#app-" + name, this.element)[0];
  }

  /** @param {MouseEvent} event */
  #click(event) {
    const pressed = event.target instanceof Element ? event.target.closest("button, a") : null;
    if (!(pressed instanceof HTMLElement)) return;
    const { choice, appGrant, appRevoke } = pressed.dataset;
    if (pressed.closest("[data-new]")) event.preventDefault();
    else if (choice) {
      this.run?.tell({ kind: "answered", text: choice, approval: this.#approval.id });
      this.run?.frame.focus({ preventScroll: true });
      this.#approval.answered = true;
      this.guardApproval();
    } else if (pressed.id === "app-stop") this.run?.stop(stopWait);
    else if (pressed.matches("[data-app-inline], .app-head a")) this.run?.tell({ kind: "mode", text: "inline" });
    else if (pressed.id === "app-reload") this.start(true);
    else if (appRevoke !== undefined) this.run?.tell({ kind: "revoked" });
    else if (appGrant !== undefined) {
      this.#sensitive = true;
      this.start(false);
    }
  }

  /** Call it after each live update. */
  guardApproval() {
    const asked = all("[data-approval]", this.element)[0];
    if (!asked) return;
    if (asked.dataset.approval !== this.#approval.id) this.#approval = { id: asked.dataset.approval ?? "", since: performance.now(), answered: false };
    const left = this.#approval.since + approvalDelay - performance.now();
    asked.toggleAttribute("data-new", left > 0);
    for (const button of all("button[data-choice]", asked)) button.toggleAttribute("disabled", left > 0 || this.#approval.answered);
    if (left > 0 && asked.contains(document.activeElement)) asked.focus({ preventScroll: true });
    if (left > 0) setTimeout(() => this.guardApproval(), left);
  }

  #context() {
    const mode = this.element.dataset.mode ?? "inline";
    const room = this.stage.clientWidth || this.element.clientWidth;
    const width = (mode !== "pip" && Number(this.controls.field("width").value)) || room;
    // A frame that is wider than its room is drawn smaller.
    const scale = Math.min(1, room / width);
    this.stage.style.setProperty("--app-width", width === room ? "100%" : width + "px");
    this.stage.style.setProperty("--app-scale", String(scale));
    return { ...this.controls.values(), mode, width, height: mode === "inline" ? 0 : Math.round(this.stage.clientHeight / scale) };
  }

  tellContext() {
    const context = this.#context();
    if (JSON.stringify(context) === this.#toldContext) return;
    this.#toldContext = JSON.stringify(context);
    this.run?.setTheme(context.theme);
    this.run?.tell({ kind: "context", context });
  }

  /** @param {boolean} reread whether the server is asked for the app's HTML, whatever the transcript has */
  async start(reread) {
    const number = ++this.#starts;
    const isCurrent = () => number === this.#starts && this.element.isConnected;
    if (this.run) this.#wantedMode = this.element.dataset.mode ?? "inline";
    await this.run?.stop(leaveWait);
    for (const name of ["problem", "unreachable", "imported"]) this.#part(name)?.toggleAttribute("hidden", true);
    this.#show("starting");
    const secondPort = !(await answers(this.element.dataset.sandbox + "/ready"));
    if (!isCurrent()) return;
    if (secondPort && this.element.dataset.secondPort === undefined) return this.#fail();
    const context = this.#context();
    const body = { previous: this.#previous, reread, secondPort, sensitive: this.#sensitive, delivery: this.controls.field("delivery").value, context };
    /** @type {import("./app-run.js").AppStarted} */
    const started = await postJSON(this.element.dataset.start ?? "", body).catch(() => ({ problem: "The console did not start the app. Load the page again." }));
    if (started.problem) return isCurrent() && this.#fail(started.problem);
    const run = started.frame ? new AppRun(started, {
      update: (update) => this.#update(update),
      unreachable: () => this.#fail(),
      lost: () => this.#fail("The app was stopped: the console does not answer, or has been restarted or cleared. Press Reload."),
    }) : undefined;
    if (!isCurrent()) return run?.leave();
    this.run = run;
    this.#previous = started.id;
    this.#toldContext = JSON.stringify(context);
    this.#part("reload").textContent = "Reload";
    for (const name of ["state", "asks", "notes"]) Object.assign(this.#part(name).dataset, { live: "apps", src: started.link });
    refresh("apps");
    if (!run) return this.#show("not run");
    run.setTheme(context.theme);
    this.stage.append(run.frame);
  }

  /** Stops the app before its panel goes, and returns the display mode that it had. */
  async remove() {
    const { mode } = this.element.dataset;
    await this.run?.stop(leaveWait);
    this.#show("stopped");
    return mode;
  }

  /** @param {import("./app-run.js").AppUpdate} update */
  #update({ state, mode, modes, height, asks }) {
    // A page that gets shorter may scroll, and so bring the buttons of an approval under the pointer.
    this.#height = asks ? Math.max(this.#height, height) : height;
    this.stage.style.setProperty("--app-height", this.#height + "px");
    this.#show(state, mode, modes);
    this.tellContext();
    if (state !== "running" || this.#wantedMode === "inline") return;
    this.run?.tell({ kind: "mode", text: this.#wantedMode });
    this.#wantedMode = "inline";
  }

  /** @param {string} state */
  #show(state, mode = "inline", modes = ["inline"]) {
    if (state === this.element.dataset.state && mode === this.element.dataset.mode) return;
    this.controls.showMode(mode, modes);
    Object.assign(this.element.dataset, { state, mode });
    // What a full screen hides must not take the focus.
    for (let inner = this.element; inner.parentElement && inner !== document.body; inner = inner.parentElement) {
      for (const beside of inner.parentElement.children) beside.toggleAttribute("inert", mode === "fullscreen" && beside !== inner && beside.localName !== "dialog");
    }
  }

  /** @param {string} [problem] without one, the sandbox could not be reached */
  #fail(problem) {
    const notice = this.#part(problem ? "problem" : "unreachable");
    if (problem) notice.textContent = problem;
    notice.hidden = false;
    for (const name of ["state", "asks"]) {
      this.#part(name).replaceChildren();
      delete this.#part(name).dataset.live;
    }
    this.#show("stopped");
  }
}

/** @param {string} address */
async function answers(address) {
  const response = await fetch(address, { credentials: "omit", signal: AbortSignal.timeout(10_000) }).catch(() => undefined);
  return response?.status === 204;
}
