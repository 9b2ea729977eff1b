import { all } from "./dom.js";
import { swap } from "./swap.js";

/** Counts down to the time in data-until, in the words that the page came with. Then it fetches the new verdict. */
export function setUpCountdown() {
  setInterval(() => {
    for (const badge of all("[data-until]")) {
      const left = Math.ceil((Number(badge.dataset.until) - Date.now()) / 1000);
      const hours = left >= 3600 ? Math.floor(left / 3600) + "h" : "";
      const minutes = left >= 60 ? (Math.floor(left / 60) % 60) + "m" : "";
      if (left <= 0 && badge.classList.contains("good")) void swap(location.href, ["verdict", "token", "chain"]);
      badge.textContent = left > 0 ? `expires in ${hours}${minutes}${left % 60}s` : "expired";
      badge.className = left > 0 ? "badge good" : "badge warn";
    }
  }, 1000);
}
