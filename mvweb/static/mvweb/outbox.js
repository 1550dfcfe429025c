// Products that have been saved on this phone, and wait to reach the server. Sending one twice does no harm.
import { csrfHeader, formOf } from "./dom.js";
import { allStashed, stash, unstash } from "./stash.js";

const PREFIX = "outbox ";
const RETRY_MS = 4000;
const TIMEOUT_MS = 180_000;

/** By id. An item has its `fields`, `address`, `title` and `state`, and then an `error` or a `product`. */
export const items = new Map();
export const changes = new EventTarget();
let isSending = false;

function note(item, changed) {
  items.set(item.id, Object.assign(item, changed));
  changes.dispatchEvent(new Event("change"));
}

export async function post(address, title, fields, id = PREFIX + Date.now()) {
  const item = { id, address, title, fields };
  await stash(id, item);
  localStorage.outbox = "waiting"; // Every page looks at this, and only then loads this script.
  note(item, { state: "waiting" });
  send();
}

export async function discard(item) {
  await unstash(item.id);
  items.delete(item.id);
  changes.dispatchEvent(new Event("change"));
}

async function send() {
  if (isSending) return;
  isSending = true;
  for (const item of items.values()) {
    if (["waiting", "offline", "logged out"].includes(item.state) && !(await deliver(item))) break;
  }
  isSending = false;
  if (!(await allStashed(PREFIX)).length) localStorage.removeItem("outbox");
}

/** Whether the server has answered, so that the next one is worth trying. */
async function deliver(item) {
  note(item, { state: "sending" });
  try {
    const headers = { Accept: "application/json", ...csrfHeader() };
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const reply = await fetch(item.address, { method: "POST", body: formOf(item.fields), headers, signal });
    if (reply.redirected || reply.status === 403) return note(item, { state: "logged out" });
    if (reply.status >= 500) return note(item, { state: "offline" });
    const answer = await reply.json().catch(() => ({ error: `The server refused it (${reply.status})` }));
    if (answer.product) await unstash(item.id);
    note(item, { ...answer, state: answer.product ? "saved" : "refused" });
    return true;
  } catch {
    return note(item, { state: "offline" });
  }
}

export const loaded = allStashed(PREFIX).then((waiting) => {
  for (const item of waiting) if (!items.has(item.id)) note(item, { state: "waiting" });
  send();
});
setInterval(send, RETRY_MS);
addEventListener("online", send);
