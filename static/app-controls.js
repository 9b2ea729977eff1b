// The controls with which the user chooses what the host tells an app. Their values last for the tab.

const storageKey = "app controls";
const remembered = ["theme", "width", "platform", "locale", "timeZone"];

export const prefersDark = matchMedia("(prefers-color-scheme: dark)");

export class AppControls {
  /** The last values that were valid. */
  #valid = { locale: navigator.language, timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone };

  /** @param {HTMLFormElement} form */
  constructor(form) {
    this.form = form;
    /** @type {Record<string, string>} */
    const values = { ...this.#valid, ...JSON.parse(sessionStorage.getItem(storageKey) ?? "{}") };
    for (const name of remembered) if (values[name]) this.field(name).value = values[name];
    this.#validate();
    form.addEventListener("submit", (event) => event.preventDefault());
    form.addEventListener("change", () => {
      if (this.#validate()) sessionStorage.setItem(storageKey, JSON.stringify(Object.fromEntries(remembered.map((name) => [name, this.field(name).value]))));
      else form.reportValidity();
    });
    this.field("timeZone").addEventListener("focus", () => {
      form.querySelector("#app-time-zones")?.append(...["UTC", ...Intl.supportedValuesOf("timeZone")].map((zone) => new Option("", zone)));
    }, { once: true });
  }

  /** @param {string} name */
  field(name) {
    return /** @type {HTMLInputElement | HTMLSelectElement} */ (this.form.elements.namedItem(name));
  }

  #validate() {
    /**
     * @param {"locale" | "timeZone"} name
     * @param {(text: string) => string} canonical throws for a wrong text
     * @param {string} problem
     */
    const check = (name, canonical, problem) => {
      try {
        this.#valid[name] = canonical(this.field(name).value.trim());
        problem = "";
      } catch {}
      this.field(name).setCustomValidity(problem);
    };
    check("locale", (text) => Intl.getCanonicalLocales(text.replaceAll("_", "-"))[0], "Type a language tag, such as de-CH.");
    check("timeZone", (timeZone) => Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone, "Type a time zone, such as Asia/Tokyo.");
    return this.form.checkValidity();
  }

  /** Returns all of the app's context but its size. */
  values() {
    return { ...this.#valid, theme: this.field("theme").value || (prefersDark.matches ? "dark" : "light"), platform: this.field("platform").value };
  }

  /**
   * @param {string} mode
   * @param {string[]} usable
   */
  showMode(mode, usable) {
    const select = /** @type {HTMLSelectElement} */ (this.field("mode"));
    for (const option of select.options) option.disabled = !usable.includes(option.value);
    select.value = mode;
  }
}
