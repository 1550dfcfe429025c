import { startCounting } from "./counts.js";
import { askForBox, drawBox } from "./crop.js";
import { copyOf, make } from "./dom.js";
import { onChoose, onDrop } from "./drop.js";
import { showable } from "./showable.js";
import { stash, stashed, unstash } from "./stash.js";

const DOUBLE_CLICK_MS = 600;

const form = document.querySelector("#query");
const tray = document.querySelector("#photos");
const results = document.querySelector("#results");
const confirmations = document.querySelector("#confirmed");
const hint = document.querySelector("#hint");
const filters = [...form.querySelectorAll("#filter input")];
const start = [...results.children];
const promptForWords = form.elements.text.placeholder;
// By its element in the tray: a photo's `file` and a `small` copy, the user's `box`, and from the
// last answer the box that was `found` and all that were `offered`.
const photos = new Map();
let running, visit;
let confirmedAt = 0;
// Photos that have been chosen, and are not in the tray yet.
let arriving = 0;
let wantsScroll = false;
let confirming = Promise.resolve();

const isLoggedOut = (reply) => reply.redirected || reply.status === 403;
const wantsAll = () => form.elements.all.value === "true";
const words = () => (wantsAll() ? "" : form.elements.text.value.trim());
const edgesOf = (button) => button.dataset.box.split(",").map(Number);

async function add(files) {
  if (!files.length) return;
  await resumed;
  if (photos.size + arriving + files.length > form.dataset.maxPhotos) {
    hint.textContent = `A search takes up to ${form.dataset.maxPhotos} photos. Remove one to add another.`;
    hint.hidden = false;
    return;
  }
  if (!photos.size) {
    visit = crypto.getRandomValues(new Uint32Array(3)).join("-");
    clearSentNotices();
  }
  showLoading();
  arriving += files.length;
  for (const file of files) {
    putInTray({ file, small: await showable(file), box: null });
    arriving -= 1;
  }
  wantsScroll = true;
  search();
}

function putInTray(photo) {
  const item = copyOf("#photo");
  Object.assign(item.querySelector("img"), { src: URL.createObjectURL(photo.small), alt: photo.file.name });
  item.querySelector(".remove").addEventListener("click", () => remove([item]));
  item.querySelector(".frame").addEventListener("click", () => crop(item));
  photos.set(item, { ...photo, found: null, offered: [] });
  tray.append(item);
}

/** The search is kept in this browser, for the way back from a product and for a reload. */
function remember() {
  const fields = [...new FormData(form)].filter(([name]) => name !== "csrfmiddlewaretoken");
  sessionStorage.search = JSON.stringify({ visit, fields, hasPhotos: photos.size > 0 });
  const kept = [...photos.values()].map(({ file, small, box }) => ({ file, small, box }));
  (kept.length ? stash("search", { visit, photos: kept }) : unstash("search")).catch(console.warn);
}

async function resume() {
  const isReturn = performance.getEntriesByType("navigation")[0].type !== "navigate" || location.search.includes("resume");
  const last = isReturn ? JSON.parse(sessionStorage.search ?? "null") : null;
  const values = Object.fromEntries(last?.fields ?? []);
  if (values.catalog === form.elements.catalog.value) {
    for (const [name, value] of last.fields) {
      const field = form.elements[name];
      if (field?.type === "checkbox") field.checked = true;
      else if (field) field.value = value;
    }
    const kept = last.hasPhotos && (await stashed("search").catch(console.warn));
    visit = last.visit;
    if (kept && kept.visit === visit) kept.photos.forEach(putInTray);
  } else if (!sessionStorage.search) {
    unstash("search").catch(console.warn);
  }
  if (photos.size || words()) search();
  else showFilterState();
}

function showFilterState() {
  document.querySelector("#filtered").hidden = !filters.some((input) => input.value);
}

function clearFilter() {
  for (const input of filters) input.value = "";
}

async function crop(item) {
  const photo = photos.get(item);
  const box = await askForBox(item.querySelector("img").src, photo.box ?? photo.found, photo.offered);
  if (!box) return;
  photo.box = box;
  search();
}

/** A tap on a box in the answer: the searched one is moved, and any other is searched for alone. */
function chooseBox(button) {
  const item = tray.children[button.parentElement.dataset.photo];
  if (button.matches(".searched")) return crop(item);
  if (wantsAll()) {
    // The other photos show other things.
    forget([...photos.keys()].filter((other) => other !== item));
    form.elements.all.value = "false";
  }
  photos.get(item).box = edgesOf(button);
  search();
}

function remove(items) {
  forget(items);
  search();
}

function forget(items) {
  for (const item of items) {
    URL.revokeObjectURL(item.querySelector("img").src);
    photos.delete(item);
    item.remove();
  }
}

/** The small copies get a quick answer. The files themselves then get the one that the API gives. */
async function search() {
  running?.abort();
  form.classList.toggle("has-photos", photos.size > 0);
  for (const [item, photo] of photos) drawBox(item, photo.box ?? (photo.found = null));
  form.elements.text.placeholder = photos.size ? "Add words, such as a colour" : promptForWords;
  hint.hidden = true;
  showFilterState();
  remember();
  if (!(photos.size || words())) return show(...start);
  showLoading();
  const { signal } = (running = new AbortController());
  results.toggleAttribute("data-asking", true);
  try {
    await askTwice(signal);
  } catch (error) {
    if (!signal.aborted) showError("The server cannot be reached.", search);
  }
  if (!signal.aborted) results.toggleAttribute("data-asking", false);
}

async function askTwice(signal) {
  if (!wantsAll()) {
    const body = currentQuery(({ small, box }) => [small, box]);
    // Words take no closer look, so the small copies are enough for them.
    const wasShrunk = !words() && [...photos.values()].some(({ file, small }) => file !== small);
    body.append("quick", "on");
    if (wasShrunk) body.append("more", "on");
    if (!showReply(await post(location.pathname, body, signal))) return;
    if (!wasShrunk && !results.querySelector("[data-provisional]")) return;
  }
  const full = await post(location.pathname, currentQuery(({ file, box }) => [file, box]), signal);
  // A sure answer that has not changed stays put, since a finger may be on its way to it.
  if (!sureMatchIn(full.part) || sureMatchIn(full.part) !== sureMatchIn(results)) showReply(full);
}

function sureMatchIn(part) {
  if (part.querySelector("[data-provisional], .scene") || !part.querySelector("[data-verdict=match]")) return null;
  return part.querySelector("[data-product]").dataset.product;
}

/** Whether it was an answer. */
function showReply({ reply, part }) {
  if (isLoggedOut(reply)) location.reload();
  else if (reply.status === 503) showError("The server is busy.", search);
  else if (reply.status >= 500) showError("The search failed on the server.", search);
  else show(part);
  for (const scene of results.querySelectorAll(".scene")) {
    const item = tray.children[scene.dataset.photo];
    const [photo, searched] = [photos.get(item), scene.querySelector(".searched")];
    photo.offered = [...scene.querySelectorAll("[data-box]")].map(edgesOf);
    if (searched) drawBox(item, (photo.found = edgesOf(searched)));
  }
  startCounting(results);
  if (wantsScroll) results.querySelector("article")?.scrollIntoView({ block: "nearest" });
  wantsScroll = false;
  return reply.ok && !reply.redirected;
}

/** A confirmation has its own request and its own notice, so that no later search cuts it off. */
function confirmProduct(product) {
  confirmedAt = Date.now();
  const body = currentQuery(({ file, small, box, found }) => [box ?? found ? file : small, box ?? found]);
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

/** `pick` gives the file and the box to send for a photo. */
function currentQuery(pick) {
  const body = new FormData(form);
  body.append("visit", visit ?? "");
  for (const [file, box] of [...photos.values()].map(pick)) {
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
  if (!results.querySelector("article, .things")) results.replaceChildren(copyOf("#loading"));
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

const resumed = resume();
form.addEventListener("change", ({ target }) => {
  if (target.type === "file" || target.name === "text") return;
  if (target.name === "attribute") form.elements.value.setAttribute("list", `values-${target.selectedIndex}`);
  if (target.name === "catalog") {
    location.search = new URLSearchParams({ catalog: target.value });
  } else {
    search();
  }
});
form.addEventListener("submit", (event) => event.preventDefault());
// Not on leaving the box, since that would replace the result on which a finger is coming down.
form.elements.text.addEventListener("keydown", ({ key, isComposing, target }) => {
  if (key !== "Enter" || isComposing) return;
  if (matchMedia("(pointer: coarse)").matches) target.blur(); // The keyboard would hide the results.
  search();
});
// A box that is cleared by its x sends no change.
form.addEventListener("input", ({ target }) => target.type === "search" && !target.value && search());
// The notice moves the page, so the second half of a double click would land on something else.
document.addEventListener("click", (event) => {
  if (Date.now() - confirmedAt > DOUBLE_CLICK_MS || event.detail < 2) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });
results.addEventListener("click", async ({ target }) => {
  if (target.matches("[data-right]")) return confirmProduct(target.dataset.right);
  if (target.closest("[data-box]") && results.ariaBusy !== "true") return chooseBox(target.closest("[data-box]"));
  if (target.matches("[data-find-all]")) {
    form.elements.all.value = "true";
    return search();
  }
  if (target.matches("[data-clear-filter]")) {
    clearFilter();
    return search();
  }
  if (target.matches("[data-words]")) {
    form.elements.all.value = "false";
    form.elements.text.value = target.textContent;
    return search();
  }
  const sample = target.closest("[data-sample]");
  if (!sample || sample.disabled) return;
  sample.disabled = true; // A second tap would add its photos again.
  form.elements.all.value = String(sample.dataset.sample === "all");
  await Promise.all([...sample.querySelectorAll("img")].map(fetchPhoto)).then(add).finally(() => (sample.disabled = false));
});
document.querySelector("#clear").addEventListener("click", () => {
  form.elements.text.value = "";
  clearFilter();
  remove([...photos.keys()]);
});
addEventListener("beforeunload", (event) => {
  if (confirmations.querySelector("[data-state]:not([data-state=sent])")) event.preventDefault();
});
document.addEventListener("paste", (event) => add([...event.clipboardData.files]));
onChoose(form, (input) => {
  add([...input.files]);
  input.value = "";
});
onDrop((dropped) => add([...dropped.files]));
