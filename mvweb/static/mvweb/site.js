// What every page shares: forms that are sent once, confirmations, and regions that refresh while a job runs.
import "./picker.js";

if (localStorage.outbox) import("./outbox.js");

// A second click would do the work twice, and cut off the answer to the first.
const REPEAT_AFTER_MS = 10_000; // Someone who has stopped a slow page can send it again.
let sentAt = new WeakMap();
addEventListener("pageshow", () => (sentAt = new WeakMap()));

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post" || form.matches("[data-repeatable]")) return;
  const isRepeat = Date.now() - sentAt.get(form) < REPEAT_AFTER_MS;
  if (isRepeat || (form.dataset.confirm && !confirm(form.dataset.confirm))) return event.preventDefault();
  sentAt.set(form, Date.now());
});

document.addEventListener("change", (event) => {
  if (event.target.matches("[data-submit]")) event.target.form.requestSubmit();
});

document.addEventListener("click", ({ target }) => target.matches("[data-print]") && print());

// The next person at this phone should not find the last search.
document.querySelector("[data-logout]")?.addEventListener("submit", () => sessionStorage.clear());

// A reload would lose what has been typed or ticked.
let hasInput = false;
document.addEventListener("input", () => (hasInput = true));

let pressed = false;
for (const name of ["pointerdown", "pointerup", "pointercancel"]) {
  document.addEventListener(name, () => (pressed = name === "pointerdown"));
}

async function refresh() {
  const shown = document.querySelector("#live[data-live]");
  if (!shown) return;
  try {
    const reply = await fetch(location.href);
    if (reply.status >= 500) throw new Error(reply.statusText);
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    const fresh = page.querySelector("#live");
    if (!fresh?.matches("[data-live]") && !hasInput) return location.reload();
    // Replacing a button while it is held down would swallow the click.
    if (!pressed) {
      document.dispatchEvent(new Event("refreshing"));
      shown.replaceWith(fresh ?? "");
      document.dispatchEvent(new Event("refreshed"));
    }
  } catch {
    // The server is restarting, perhaps behind a proxy that answers for it. The next round will find it.
  }
  setTimeout(refresh, 1000);
}
setTimeout(refresh, 500);
