import { onDrop } from "./drop.js";
import { shrink } from "./shrink.js";

const form = document.querySelector("#query");
const tray = document.querySelector("#photos");
const results = document.querySelector("#results");
const start = [...results.children];
const photos = new Map(); // From its element in the tray to its file.
let running;

const copyOf = (template) => document.querySelector(template).content.firstElementChild.cloneNode(true);

async function add(files) {
  if (!files.length) return;
  if (photos.size + files.length > form.dataset.maxPhotos) {
    return showError(`A search takes up to ${form.dataset.maxPhotos} photos.`);
  }
  showLoading();
  for (const file of files) {
    const small = await shrink(file);
    const item = copyOf("#photo");
    Object.assign(item.querySelector("img"), { src: URL.createObjectURL(small), alt: file.name });
    item.querySelector(".remove").addEventListener("click", () => remove([item]));
    photos.set(item, small);
    tray.append(item);
  }
  search();
}

function remove(items) {
  for (const item of items) {
    URL.revokeObjectURL(item.querySelector("img").src);
    photos.delete(item);
    item.remove();
  }
  search();
}

async function search() {
  running?.abort();
  form.classList.toggle("has-photos", photos.size > 0);
  if (!photos.size) return show(...start);
  showLoading();
  const body = new FormData(form);
  for (const file of photos.values()) body.append("photos", file);
  running = new AbortController();
  try {
    const reply = await fetch(location.pathname, { method: "POST", body, signal: running.signal });
    if (reply.redirected || reply.status === 403) return location.reload(); // Logged out.
    if (reply.status >= 500) return showError("The search failed on the server.", true);
    show(document.createRange().createContextualFragment(await reply.text()));
  } catch (error) {
    if (error.name !== "AbortError") showError("The server cannot be reached.", true);
  }
}

function show(...nodes) {
  results.replaceChildren(...nodes);
  results.ariaBusy = "false";
}

function showLoading() {
  if (!results.querySelector("article")) results.replaceChildren(copyOf("#loading"));
  results.ariaBusy = "true";
}

function showError(message, canRetry = false) {
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  show(make("p", { className: "notice error", role: "alert", textContent: message }));
  if (canRetry) results.append(make("button", { textContent: "Try again", onclick: search }));
}

async function fetchPhoto(image) {
  const reply = await fetch(image.dataset.photo);
  return new File([await reply.blob()], "sample.jpg");
}

form.addEventListener("change", ({ target }) => {
  if (target.type === "file") {
    add([...target.files]);
    target.value = "";
  } else if (target.name === "catalog") {
    location.search = new URLSearchParams({ catalog: target.value });
  } else if (photos.size) {
    search();
  }
});
form.addEventListener("submit", (event) => event.preventDefault());
results.addEventListener("click", async ({ target }) => {
  const sample = target.closest("[data-sample]");
  if (sample) add(await Promise.all([...sample.children].map(fetchPhoto)));
});
document.querySelector("#clear").addEventListener("click", () => remove([...photos.keys()]));
document.addEventListener("paste", (event) => add([...event.clipboardData.files]));
onDrop((dropped) => add([...dropped.files]));
