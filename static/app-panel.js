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
  #approval = { id: "", since: 0 };
  #toldContext = "";

  /** @param {HTMLElement} element */
  constructor(element) {
    this.element = element;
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
    if (choice) this.run?.tell({ kind: "answered", text: choice, approval: all("[data-approval]", this.element)[0]?.dataset.approval });
    else if (pressed.id === "app-stop") this.run?.stop(stopWait);
    else if (pressed.id === "app-inline" || pressed.matches(".app-head a")) this.run?.tell({ kind: "mode", text: "inline" });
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
    if (asked.dataset.approval !== this.#approval.id) this.#approval = { id: asked.dataset.approval ?? "", since: performance.now() };
    const left = this.#approval.since + approvalDelay - performance.now();
    asked.toggleAttribute("data-new", left > 0);
    if (left > 0) setTimeout(() => this.guardApproval(), left);
  }

  #context() {
    const chosen = this.element.dataset.mode === "pip" ? 0 : Number(this.controls.field("width").value);
    const height = this.element.dataset.mode === "inline" ? 0 : this.stage.clientHeight;
    this.stage.style.setProperty("--app-width", chosen ? chosen + "px" : "100%");
    return { ...this.controls.values(), width: chosen || this.stage.clientWidth || this.element.clientWidth, height };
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
      lost: () => this.#fail("The app was stopped, because the console no longer has its run."),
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

  /** @param {import("./app-run.js").AppUpdate} update */
  #update({ state, mode, modes, height }) {
    this.stage.style.setProperty("--app-height", height + "px");
    const changed = mode !== this.element.dataset.mode;
    this.#show(state, mode, modes);
    if (changed) this.tellContext();
  }

  /** @param {string} state */
  #show(state, mode = "inline", modes = ["inline"]) {
    if (state !== this.element.dataset.state || mode !== this.element.dataset.mode) this.controls.showMode(mode, modes);
    Object.assign(this.element.dataset, { state, mode });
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
