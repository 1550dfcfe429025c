import { askForBox, drawBox } from "./crop.js";
import { onChoose, onDrop } from "./drop.js";
import { shrink } from "./shrink.js";

const DOUBLE_CLICK_MS = 600;

const form = document.querySelector("#query");
const tray = document.querySelector("#photos");
const results = document.querySelector("#results");
const confirmations = document.querySelector("#confirmed");
const start = [...results.children];
const photos = new Map(); // From its element in the tray to its file and crop box.
let running, visit;
let confirmedAt = 0;
let confirming = Promise.resolve();

const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const isLoggedOut = (reply) => reply.redirected || reply.status === 403;
const copyOf = (template) => document.querySelector(template).content.firstElementChild.cloneNode(true);

async function add(files) {
  if (!files.length) return;
  if (photos.size + files.length > form.dataset.maxPhotos) {
    return showError(`A search takes up to ${form.dataset.maxPhotos} photos.`);
  }
  if (!photos.size) {
    visit = crypto.getRandomValues(new Uint32Array(3)).join("-");
    clearSentNotices();
  }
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
  running = new AbortController();
  try {
    const { reply, part } = await post(location.pathname, currentQuery(), running.signal);
    if (isLoggedOut(reply)) return location.reload();
    if (reply.status === 503) return showError("The server is busy.", search);
    if (reply.status >= 500) return showError("The search failed on the server.", search);
    show(part);
  } catch (error) {
    if (error.name !== "AbortError") showError("The server cannot be reached.", search);
  }
}

/** A confirmation has its own request and its own notice, so that no later search cuts it off. */
function confirmProduct(product) {
  confirmedAt = Date.now();
  const body = currentQuery();
  body.append("product", product);
  const notice = make("div", { className: "stack tight" });
  clearSentNotices();
  confirmations.append(notice);
  queueConfirmation(body, notice);
  notice.scrollIntoView({ block: "center" });
}

function queueConfirmation(body, notice) {
  notice.dataset.state = "sending";
  notice.replaceChildren(make("p", { className: "notice", textContent: "Sending your confirmation…" }));
  // One at a time, so that a correction arrives after what it corrects.
  confirming = confirming.then(async () => {
    const { reply, part } = await post(form.dataset.confirmUrl, body).catch(() => ({}));
    if (!reply || reply.status >= 500 || isLoggedOut(reply)) {
      notice.dataset.state = "unsent";
      const advice = reply && isLoggedOut(reply) ? " You have been logged out." : "";
      const retry = () => queueConfirmation(body, notice);
      notice.replaceChildren(...errorParts(`Your confirmation has not arrived.${advice}`, retry));
    } else {
      if (notice.previousElementSibling?.dataset.state === "sent") notice.previousElementSibling.remove();
      notice.dataset.state = "sent";
      notice.replaceChildren(part);
    }
  });
}

function clearSentNotices() {
  for (const notice of confirmations.querySelectorAll("[data-state=sent]")) notice.remove();
}

function currentQuery() {
  const body = new FormData(form);
  body.append("visit", visit);
  for (const { file, box } of photos.values()) {
    body.append("photos", file);
    body.append("crop", box?.join(",") ?? "");
  }
  return body;
}

/** The reply, and the part of the page that it holds. */
async function post(address, body, signal) {
  const reply = await fetch(address, { method: "POST", body, signal });
  return { reply, part: document.createRange().createContextualFragment(await reply.text()) };
}

function show(...nodes) {
  results.replaceChildren(...nodes);
  results.ariaBusy = "false";
}

function showLoading() {
  if (!results.querySelector("article")) results.replaceChildren(copyOf("#loading"));
  results.ariaBusy = "true";
}

function showError(message, retry) {
  show(...errorParts(message, retry));
}

function errorParts(message, retry) {
  const alert = make("p", { className: "notice error", role: "alert", textContent: message });
  return retry ? [alert, make("button", { textContent: "Try again", onclick: retry })] : [alert];
}

async function fetchPhoto(image) {
  const reply = await fetch(image.dataset.photo);
  return new File([await reply.blob()], "sample.jpg");
}

form.addEventListener("change", ({ target }) => {
  if (target.type === "file") return;
  if (target.name === "attribute") form.elements.value.setAttribute("list", `values-${target.selectedIndex}`);
  document.querySelector("#filtered").hidden = ![...form.querySelectorAll("#filter input")].some((one) => one.value);
  if (target.name === "catalog") {
    location.search = new URLSearchParams({ catalog: target.value });
  } else if (photos.size) {
    search();
  }
});
form.addEventListener("submit", (event) => event.preventDefault());
// The notice moves the page, so the second half of a double click would land on something else.
document.addEventListener("click", (event) => {
  if (Date.now() - confirmedAt > DOUBLE_CLICK_MS || event.detail < 2) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });
results.addEventListener("click", async ({ target }) => {
  if (target.matches("[data-right]")) return confirmProduct(target.dataset.right);
  if (target.matches("[data-clear-filter]")) {
    for (const input of form.querySelectorAll("#filter input")) input.value = "";
    return form.dispatchEvent(new Event("change"));
  }
  const sample = target.closest("[data-sample]");
  if (sample) add(await Promise.all([...sample.children].map(fetchPhoto)));
});
document.querySelector("#clear").addEventListener("click", () => remove([...photos.keys()]));
addEventListener("beforeunload", (event) => {
  if (confirmations.querySelector("[data-state]:not([data-state=sent])")) event.preventDefault();
});
document.addEventListener("paste", (event) => add([...event.clipboardData.files]));
onChoose(form, (input) => {
  add([...input.files]);
  input.value = "";
});
onDrop((dropped) => add([...dropped.files]));
