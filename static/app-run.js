// One run of an MCP App: its frame, and the line between that and the console, which is the host.

/**
 * @typedef {{theme: string, locale: string, timeZone: string, platform: string, mode: string, width: number, height: number}} AppContext
 * @typedef {{kind: string, text?: string, context?: AppContext, approval?: string}} AppEvent
 * @typedef {{version: number, messages: unknown[], from: number, busy: boolean, asks: boolean, state: string, mode: string, modes: string[], height: number}} AppUpdate
 * @typedef {{problem?: string, id: string, link: string, frame: string, allow: string}} AppStarted
 * @typedef {{theme?: string, message?: unknown, checkFocus?: boolean}} AppOrder for the sandbox
 * @typedef {object} AppListener
 * @property {(update: AppUpdate) => void} update
 * @property {() => void} unreachable the sandbox's page did not come
 * @property {() => void} lost the console no longer answers for this run
 */

/** The events that the sandbox may tell. All others are the user's. */
const fromSandbox = new Set(["posted", "not-json", "too-large", "flooded", "reported", "loading", "loaded", "navigated", "silent", "awake", "took-focus"]);

const batchLength = 1 << 20;
const queueLength = 20_000;
const sandboxWait = 20_000;

/**
 * @param {string} address
 * @param {unknown} body
 */
export async function postJSON(address, body) {
  const response = await fetch(address, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

export class AppRun {
  frame = document.createElement("iframe");
  /** @type {AppEvent[]} */
  #queue = [];
  #sending = false;
  #polling = false;
  /** How many of the host's messages the app has been given. */
  #has = 0;
  #version = 0;
  #state = "starting";
  #busy = false;
  #theme = "";
  #ready = false;
  /** The field of the console that had the keyboard before the app. @type {HTMLElement | undefined} */
  #typingIn;
  #tookFocus = false;
  #over = new AbortController();

  /**
   * @param {AppStarted} started
   * @param {AppListener} listener
   */
  constructor(started, listener) {
    this.id = started.id;
    this.link = started.link;
    this.origin = new URL(started.frame).origin;
    this.listener = listener;
    this.frame.title = "The app, in its sandbox";
    this.frame.setAttribute("sandbox", "allow-scripts allow-same-origin allow-forms");
    this.frame.allow = started.allow;
    this.frame.src = started.frame;
    addEventListener("message", (event) => this.#receive(event), { signal: this.#over.signal });
    this.#guardFocus();
    setTimeout(() => this.#ready || this.ended || (this.leave(), listener.unreachable()), sandboxWait);
  }

  /** An app can take the keyboard by script, and would then read what the user goes on typing. */
  #guardFocus() {
    const { signal } = this.#over;
    let tabbed = false;
    addEventListener("keydown", (event) => (tabbed = event.key === "Tab"), { signal });
    addEventListener("focusin", () => (tabbed = false), { signal });
    addEventListener("focusout", ({ target }) => {
      if (tabbed || !(target instanceof HTMLInputElement || target instanceof HTMLTextAreaElement)) return;
      this.#typingIn = target;
      setTimeout(() => document.activeElement === this.frame && this.#order({ checkFocus: true }), 30);
    }, { signal });
  }

  get ended() {
    return this.#over.signal.aborted;
  }

  /** Whether the app has initialized, and so must be told before it goes. */
  get needsTeardown() {
    return !this.ended && (this.#state === "running" || this.#state === "stopping");
  }

  /** @param {MessageEvent} event */
  #receive(event) {
    if (event.source !== this.frame.contentWindow || event.origin !== this.origin) return;
    const { kind, text } = event.data;
    if (kind === "took-focus") {
      this.#tookFocus = true;
      this.#typingIn?.focus({ preventScroll: true });
    }
    if (kind === "ready") {
      this.#ready = true;
      this.#order({ theme: this.#theme });
    } else if (this.#queue.length > queueLength) {
      this.frame.remove();
      this.#queue = [{ kind: "flooded" }];
    } else if (fromSandbox.has(kind)) this.tell({ kind, text });
  }

  /** @param {AppOrder} order */
  #order(order) {
    if (this.#ready) this.frame.contentWindow?.postMessage(order, this.origin);
  }

  /** @param {string} theme */
  setTheme(theme) {
    this.frame.style.colorScheme = this.#theme = theme;
    this.#order({ theme });
  }

  /** @param {AppEvent} event */
  tell(event) {
    if (this.ended) return;
    this.#queue.push(event);
    this.#send();
  }

  /** Sends one batch at a time, so that the events keep their order. */
  async #send() {
    if (this.#sending) return;
    this.#sending = true;
    while (this.#queue.length > 0 && !this.ended) {
      let length = 0;
      const past = this.#queue.findIndex((event) => (length += 100 + (event.text?.length ?? 0)) > batchLength);
      if (await this.#exchange(this.#queue.splice(0, past < 0 ? Infinity : Math.max(1, past)))) this.#poll();
    }
    this.#sending = false;
  }

  async #poll() {
    if (this.#polling) return;
    this.#polling = true;
    while (!this.ended && (await this.#exchange([])));
    this.#polling = false;
  }

  /**
   * @param {AppEvent[]} events
   * @returns {Promise<boolean>} whether more will come
   */
  async #exchange(events) {
    /** @type {AppUpdate | undefined} */
    const update = await postJSON(this.link, { has: this.#has, events }).catch(() => undefined);
    if (this.ended) return false;
    if (!update) {
      this.leave();
      this.listener.lost();
      return false;
    }
    // Two exchanges can be under way, and bring the same messages.
    for (const message of update.messages.slice(Math.max(0, this.#has - update.from))) {
      this.#order({ message });
      this.#has++;
    }
    if (update.version >= this.#version) {
      this.#version = update.version;
      this.#state = update.state;
      this.#busy = update.busy;
      if (update.state === "stopped") this.#end();
      this.listener.update(update);
    }
    return this.#busy;
  }

  #end() {
    this.frame.remove();
    // The app may have taken the keyboard once more since it was last given back.
    if (this.#tookFocus && document.activeElement === document.body) this.#typingIn?.focus({ preventScroll: true });
    this.#over.abort();
  }

  /**
   * Tells the app that it will be closed, and closes it after its answer.
   * @param {number} timeout in milliseconds, after which it is closed all the same
   */
  async stop(timeout) {
    if (this.ended) return;
    this.tell({ kind: "stop" });
    await new Promise((resolve) => {
      this.#over.signal.addEventListener("abort", resolve);
      setTimeout(resolve, timeout);
    });
    this.leave();
  }

  /** Closes the app at once. */
  leave() {
    if (this.ended) return;
    this.#end();
    navigator.sendBeacon(this.link, JSON.stringify({ has: this.#has, events: [{ kind: "left" }] }));
  }
}
