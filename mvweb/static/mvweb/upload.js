// Sends a zip, or a folder's files with their paths, or a feed's address, and shows how far it has come.

import { onChoose, onDrop } from "./drop.js";

const form = document.querySelector("[data-upload]");
const problem = form.querySelector("[data-error]");
const bar = form.querySelector("progress");
const button = form.querySelector("button.primary");
let chosen = []; // Pairs of a path and a file.
let chosenLabel = "";
const prompt = form.querySelector("[data-chosen]").textContent;

const megabytes = () => chosen.reduce((sum, [, file]) => sum + file.size, 0) / 1e6;

function choose(pairs, label) {
  [chosen, chosenLabel] = [pairs, label];
  if (form.elements.url) form.elements.url.value = "";
  const count = pairs.length === 1 ? "" : `${pairs.length.toLocaleString()} files, `;
  form.querySelector("[data-chosen]").textContent = `${label} (${count}${Math.max(0.1, megabytes()).toFixed(1)} MB)`;
  if (form.elements.catalog?.value === "") form.elements.catalog.value = label.replace(/\.\w{3,4}$/, "");
  problem.hidden = true;
}

// Only the source that was given last counts.
form.elements.url?.addEventListener("input", () => {
  chosen = [];
  form.querySelector("[data-chosen]").textContent = prompt;
});

function fail(message) {
  problem.textContent = message;
  problem.hidden = button.disabled = false;
  bar.hidden = true;
}

// Back may bring the page as it was left, in the middle of sending.
addEventListener("pageshow", () => {
  button.disabled = false;
  bar.hidden = true;
});

async function walk(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((ok, no) => entry.file(ok, no))]];
  const reader = entry.createReader();
  const pairs = [];
  // A reader gives at most 100 entries a call.
  for (let batch; (batch = await new Promise((ok, no) => reader.readEntries(ok, no))).length; ) {
    pairs.push(...(await Promise.all(batch.map(walk))).flat());
  }
  return pairs;
}

const inside = ([path, file]) => [path.slice(path.indexOf("/") + 1), file];

onDrop(async (dropped) => {
  const entries = [...dropped.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (!entries.length) return;
  const pairs = (await Promise.all(entries.map(walk))).flat();
  choose(entries.length === 1 ? pairs.map(inside) : pairs, entries.length === 1 ? entries[0].name : "Dropped files");
});

onChoose(form, (input) => {
  const pairs = [...input.files].map((file) => [file.webkitRelativePath || file.name, file]);
  choose(pairs.map(inside), pairs[0][0].split("/")[0]);
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (megabytes() > form.dataset.maxMb) return fail(`An upload may have up to ${form.dataset.maxMb} MB.`);
  const body = new FormData(form);
  body.set("label", chosenLabel);
  for (const [path, file] of chosen) body.append(`path:${encodeURIComponent(path)}`, file);
  const request = new XMLHttpRequest(); // Unlike fetch, it reports an upload's progress.
  request.open("POST", location.pathname);
  request.responseType = "json";
  request.upload.onprogress = ({ loaded, total }) => (bar.value = loaded / total);
  request.onerror = () => fail("The upload was cut off. Nothing was imported.");
  request.onload = () => {
    if (request.responseURL.includes("/accounts/login/")) location.href = request.responseURL;
    else if (request.response?.next) location.href = request.response.next;
    else fail(request.response?.error ?? `The upload was refused (${request.status}). Reload the page and try again.`);
  };
  bar.hidden = false;
  problem.hidden = button.disabled = true;
  request.send(body);
});
