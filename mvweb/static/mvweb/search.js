import { askForBox, drawBox } from "./crop.js";
import { onDrop } from "./drop.js";
import { shrink } from "./shrink.js";

const form = document.querySelector("#query");
const tray = document.querySelector("#photos");
const results = document.querySelector("#results");
const start = [...results.children];
const photos = new Map(); // From its element in the tray to its file and crop box.
let running, visit;

const copyOf = (template) => document.querySelector(template).content.firstElementChild.cloneNode(true);

async function add(files) {
  if (!files.length) return;
  if (photos.size + files.length > form.dataset.maxPhotos) {
    return showError(`A search takes up to ${form.dataset.maxPhotos} photos.`);
  }
  if (!photos.size) visit = crypto.getRandomValues(new Uint32Array(3)).join("-");
  showLoading();
  for (const file of files) {
    const small = await shrink(file);
    const item = copyOf("#photo");
    Object.assign(item.querySelector("img"), { src: URL.createObjectURL(small), alt: file.name });
    item.querySelector(".remove").addEventListener("click", () => remove([item]));
    item.querySelector(".frame").addEventListener("click", () => crop(item));
    photos.set(item, { file: small, box: null });
    tray.append(item);
  }
  search();
}

async function crop(item) {
  const photo = photos.get(item);
  photo.box = await askForBox(item.querySelector("img").src, photo.box);
  drawBox(item, photo.box);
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
  await send(location.pathname, {}, show);
}

async function confirmProduct(product) {
  const notice = results.querySelector("#confirmed");
  await send(form.dataset.confirmUrl, { product }, (part) => notice.replaceChildren(part));
  notice.scrollIntoView({ block: "center" });
}

/** Posts the photos, and hands over the part of the page that comes back. */
async function send(address, fields, receive) {
  const body = new FormData(form);
  for (const [name, value] of Object.entries({ visit, ...fields })) body.append(name, value);
  for (const { file, box } of photos.values()) {
    body.append("photos", file);
    body.append("crop", box?.join(",") ?? "");
  }
  running = new AbortController();
  try {
    const reply = await fetch(address, { method: "POST", body, signal: running.signal });
    if (reply.redirected || reply.status === 403) return location.reload(); // Logged out.
    if (reply.status === 503) return showError("The server is busy.", true);
    if (reply.status >= 500) return showError("The search failed on the server.", true);
    receive(document.createRange().createContextualFragment(await reply.text()));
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
  if (target.name === "attribute") form.elements.value.setAttribute("list", `values-${target.selectedIndex}`);
  document.querySelector("#filtered").hidden = ![...form.querySelectorAll("#filter input")].some((one) => one.value);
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
  if (target.matches("[data-right]")) return confirmProduct(target.dataset.right);
  const sample = target.closest("[data-sample]");
  if (sample) add(await Promise.all([...sample.children].map(fetchPhoto)));
});
document.querySelector("#clear").addEventListener("click", () => remove([...photos.keys()]));
document.addEventListener("paste", (event) => add([...event.clipboardData.files]));
onDrop((dropped) => add([...dropped.files]));
