// What every page shares: confirmations, and regions that refresh while a job runs.

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

document.addEventListener("change", (event) => {
  if (event.target.matches("[data-submit]")) event.target.form.requestSubmit();
});

let pressed = false;
for (const name of ["pointerdown", "pointerup", "pointercancel"]) {
  document.addEventListener(name, () => (pressed = name === "pointerdown"));
}

async function refresh() {
  const shown = document.querySelector("#live[data-live]");
  if (!shown) return;
  try {
    const reply = await fetch(location.href);
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    const fresh = page.querySelector("#live");
    if (!fresh?.matches("[data-live]")) return location.reload();
    // Replacing a button while it is held down would swallow the click.
    if (!pressed) {
      document.dispatchEvent(new Event("refreshing"));
      shown.replaceWith(fresh);
      document.dispatchEvent(new Event("refreshed"));
    }
  } catch {
    // The server is restarting. The next round will find it.
  }
  setTimeout(refresh, 1000);
}
setTimeout(refresh, 500);
