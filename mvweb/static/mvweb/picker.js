// Offers the products that fit what is typed into a `data-pick` box, as choices of its form.

const PAUSE_MS = 150;
let timer, asking;

async function offer(input) {
  asking?.abort();
  const { signal } = (asking = new AbortController());
  const words = input.value.trim();
  const choices = input.form.querySelector("[data-picked]");
  try {
    const reply = words && (await fetch(`${input.dataset.pick}&q=${encodeURIComponent(words)}`, { signal }));
    if (reply.redirected) return location.reload();
    choices.innerHTML = reply.ok ? await reply.text() : "";
  } catch {
    if (!signal.aborted) choices.textContent = "The server cannot be reached.";
  }
}

document.addEventListener("input", ({ target }) => {
  if (!target.matches("[data-pick]")) return;
  clearTimeout(timer);
  timer = setTimeout(offer, PAUSE_MS, target);
});

// Enter would press the form's first button, whichever box it is typed in.
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key !== "Enter" || !target.matches("[data-pick], [data-enter]")) return;
  event.preventDefault();
  target.form.querySelector(`button[value="${target.dataset.enter}"]`)?.click();
});
