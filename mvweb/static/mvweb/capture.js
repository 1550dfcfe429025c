// Enters one product after another. What is half entered is kept, since a phone may close the page for its camera.
import { copyOf, csrfHeader, formOf, make } from "./dom.js";
import { onChoose } from "./drop.js";
import { showOutbox } from "./outbox-list.js";
import { items, loaded, post } from "./outbox.js";
import { showable } from "./showable.js";
import { shrink } from "./shrink.js";
import { stash, stashed } from "./stash.js";

const PICTURE_SIDE = 2000;
const CHECKED_PHOTOS = 8;

const form = document.querySelector("#capture");
const part = (name) => form.querySelector(`[data-${name}]`);
const inputs = [...part("details").querySelectorAll("input:not([type]), textarea")];
const nameOf = (input) => input.dataset.field ?? input.name;
const wanted = new URLSearchParams(location.search).get("to");
// The products that need photos, if that is the work at hand.
let queue = JSON.parse(document.querySelector("#queue")?.textContent ?? "null");
const draftKey = `draft ${form.dataset.catalog} ${queue ? "queue" : wanted ?? ""}`;
// By its element: the `file` to store, and a copy to show and to check.
const photos = new Map();
// The product that the photos are for, if it exists already.
let target = wanted && { key: wanted, title: wanted };
let freeKey = form.dataset.nextKey;
let checking, isSaving;

// Each step waits for the one before, so that Save includes a photo that is still being shrunk.
let lastStep = restore();
const inTurn = (step) => (lastStep = lastStep.then(step, step));

async function restore() {
  const draft = JSON.parse(localStorage[draftKey] ?? "{}");
  for (const input of inputs) input.value = draft[nameOf(input)] || input.value;
  const [kept] = await Promise.all([stashed(draftKey), loaded]).catch(() => []);
  const unsent = [...items.values()].filter((item) => item.address === location.pathname);
  const usedKeys = unsent.map((item) => item.fields.find(([name]) => name === "key")[1]);
  while (usedKeys.includes(freeKey)) freeKey = String(Number(freeKey) + 1);
  queue &&= queue.filter((product) => !usedKeys.includes(product.key));
  if (form.elements.key.value === form.dataset.nextKey) form.elements.key.value = freeKey;
  for (const photo of kept?.photos ?? []) show(photo);
  aimAt((kept?.photos.length && kept.target) || target || queue?.[0]);
  check();
}

/** Not in the stash, whose last writes a closing page would cut off. */
function keepText() {
  const typed = inputs.filter((input) => input.name !== "key" || input.value !== freeKey);
  localStorage[draftKey] = JSON.stringify(Object.fromEntries(typed.map((input) => [nameOf(input), input.value])));
}

function keepPhotos(kept = [...photos.values()]) {
  return stash(draftKey, { target, photos: kept }).catch(console.warn);
}

function aimAt(product) {
  target = product;
  const isDone = queue && !product;
  part("heading").textContent = isDone ? "Every product here has a photo" : product ? `Photos of ${product.title}` : "Add a product";
  part("facts").textContent = product ? [product.key, ...(product.facts ?? []), queue && `${queue.length} to go`].filter(Boolean).join(" · ") : "";
  part("facts").hidden = !product;
  part("details").hidden = Boolean(product || isDone);
  part("skip").hidden = !product;
  part("skip").textContent = queue ? "Skip" : "Cancel";
  form.querySelector(".thumb").hidden = Boolean(isDone);
}

function show(photo) {
  const item = copyOf("#photo");
  item.querySelector("img").src = URL.createObjectURL(photo.small);
  item.querySelector(".remove").onclick = () => {
    forget(item);
    keepPhotos();
    check();
  };
  photos.set(item, photo);
  part("photos").append(item);
}

function forget(item) {
  URL.revokeObjectURL(item.querySelector("img").src);
  photos.delete(item);
  item.remove();
}

/** A photo appears once it is kept, so that what is on the screen outlasts the page. */
async function add(files) {
  for (const original of files) {
    const file = await shrink(original, PICTURE_SIDE);
    const photo = { file, small: await showable(file) };
    await keepPhotos([...photos.values(), photo]);
    show(photo);
  }
  check();
}

async function ask(fields, signal) {
  const reply = await fetch(form.dataset.check, { method: "POST", body: formOf(fields), headers: csrfHeader(), signal });
  return reply.json();
}

/** The warnings are advice, so without a connection there are none. */
async function check() {
  checking?.abort();
  const { signal } = (checking = new AbortController());
  const checked = [...photos].slice(0, CHECKED_PHOTOS);
  const key = target || form.elements.key.value === freeKey ? "" : form.elements.key.value.trim();
  const fields = [["key", key], ...checked.map(([, { small }]) => ["photos", small])];
  const found = key || checked.length ? await ask(fields, signal).catch(() => ({})) : {};
  if (signal.aborted) return;
  checked.forEach(([item], number) => (item.querySelector(".badge").hidden = !found.blurred?.[number]));
  const isOther = found.known && ![target?.key, found.holder?.key].includes(found.known.key);
  warn(
    found.error && notice(found.error),
    found.blurred?.includes(true) && notice("A photo is blurred. Remove it and take it again, holding still."),
    found.holder && offer(found.holder, `This item number is in use for ${found.holder.title}.`),
    isOther && offer(found.known, `This looks like ${found.known.title}, which you have.`),
  );
}

const notice = (text) => make("p", { className: "notice" }, text);
const warn = (...notices) => part("warnings").replaceChildren(...notices.filter(Boolean));

function offer(product, text) {
  function accept() {
    aimAt(product);
    keepPhotos();
    check();
  }
  const button = make("button", { type: "button", className: "slim", onclick: accept }, "Add the photos to it");
  return make("div", { className: "notice lost" }, make("img", { src: product.picture, alt: "" }), make("div", {}, make("p", {}, text), button));
}

async function scan(file) {
  const found = await ask([["scan", ""], ["photos", await shrink(file, PICTURE_SIDE)]]).catch(() => ({}));
  if (!found.key) return warn(notice(found.error ?? "Scanning needs a connection. Type the number instead."));
  form.elements.key.value = found.key;
  keepText();
  check();
}

async function save() {
  if (!photos.size) return warn(notice("Take a photo first."));
  const typed = [...new FormData(form)].filter(([name]) => !["csrfmiddlewaretoken", "pictures"].includes(name));
  const isFreeKey = !target && form.elements.key.value === freeKey;
  const fields = target ? [["key", target.key], ["clash", "ADD"]] : [...typed, ["clash", isFreeKey ? "TAKE_NEXT" : ""]];
  fields.push(...[...photos.values()].map(({ file }) => ["pictures", file]));
  try {
    await post(location.pathname, target?.title ?? (form.elements.name.value || form.elements.key.value), fields);
  } catch {
    return warn(notice("This browser has no room to keep the photos, so nothing was saved."));
  }
  if (isFreeKey) freeKey = String(Number(freeKey) + 1);
  await keepPhotos([]);
  [...photos.keys()].forEach(forget);
  for (const input of inputs) if (!input.matches("[data-carried]")) input.value = "";
  form.elements.key.value = freeKey;
  keepText();
  next();
}

function next() {
  queue &&= queue.filter((product) => product.key !== target?.key);
  aimAt(queue?.[0]);
  keepPhotos();
  check();
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (isSaving) return;
  isSaving = true;
  await inTurn(save).finally(() => (isSaving = false));
});
form.addEventListener("input", ({ target: input }) => input.type !== "file" && keepText());
form.elements.key.addEventListener("change", check);
// A barcode scanner ends with Enter, and the product may not be finished by then.
form.elements.key.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  form.elements.name.focus();
});
part("skip").addEventListener("click", () => {
  if (queue) [...photos.keys()].forEach(forget);
  next();
});
onChoose(form, (input) => {
  const files = [...input.files];
  input.value = "";
  if (input.matches("[data-scan]")) scan(files[0]);
  else inTurn(() => add(files));
});
showOutbox(document.querySelector("[data-outbox]"));
