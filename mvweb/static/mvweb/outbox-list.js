// Shows how far each saved product has come, and what can be done about one that was refused.
import { make } from "./dom.js";
import { changes, discard, items, post } from "./outbox.js";

const SHOWN_SAVED = 5;
const BADGES = {
  waiting: ["", "Waiting"],
  sending: ["running", "Sending"],
  offline: ["running", "Waiting for a connection"],
  "logged out": ["failed", "Log in to send it"],
  refused: ["failed", "Not saved"],
  saved: ["done", "Saved"],
};

function remedies(item) {
  const again = (clash) => () => post(item.address, item.title, [...item.fields, ["clash", clash]], item.id);
  const button = (label, onclick) => make("button", { className: "slim", onclick }, label);
  return make(
    "div",
    { className: "row wide" },
    item.isTaken && button("Add the photos to that product", again("ADD")),
    item.isTaken && button("Take the next free number", again("TAKE_NEXT")),
    button("Discard", () => confirm("Discard it and its photos?") && discard(item)),
  );
}

function line(item) {
  const [kind, words] = BADGES[item.state];
  const { product, state } = item;
  const title = product ? make("a", { href: product.address }, product.title) : item.title;
  const remarks = state === "refused" ? [item.error] : item.leftOut ?? [];
  const row = make(
    "div",
    {},
    make("span", { className: "grow" }, title, product?.title !== product?.key && ` · ${product.key}`),
    make("span", { className: `badge ${kind}` }, words),
    ...remarks.map((text) => make("p", { className: "bad small wide" }, text)),
    state === "refused" && remedies(item),
  );
  row.dataset.sent = state;
  return row;
}

export function showOutbox(section) {
  function draw() {
    const newestFirst = [...items.values()].reverse();
    const saved = newestFirst.filter((item) => item.state === "saved");
    const shown = newestFirst.filter((item) => !saved.slice(SHOWN_SAVED).includes(item));
    const waiting = newestFirst.length - saved.length;
    const heading = `${saved.length} saved${waiting ? `, ${waiting} not sent yet` : ""}`;
    const list = make("div", { className: "list outbox" }, ...shown.map(line));
    section.replaceChildren(...(shown.length ? [make("h2", {}, heading), list] : []));
  }
  changes.addEventListener("change", draw);
  draw();
}
