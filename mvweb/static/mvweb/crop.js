// A box is [left, top, right, bottom] in fractions of the upright photo.

const dialog = document.querySelector("#cropper");
const frame = dialog.querySelector(".frame");
const WHOLE = [0, 0, 1, 1];
const SMALLEST = 0.03;
const LARGEST_MOVABLE = 0.7; // Around a larger box there is no room to start a new one.
let box, offered, drag;

const area = ([left, top, right, bottom]) => (right - left) * (bottom - top);
const holds = ([left, top, right, bottom], [x, y]) => left <= x && x <= right && top <= y && y <= bottom;
const inset = ([left, top, right, bottom]) => [top, 1 - right, 1 - bottom, left].map((gap) => `${100 * gap}%`).join(" ");
const clamp = (value, least, most) => Math.min(most, Math.max(least, value));

export function drawBox(holder, box) {
  const element = holder.querySelector(".box");
  element.hidden = !box || area(box) === 1;
  if (box) element.style.inset = inset(box);
}

/** Lets the user draw a box, move the shown one, or tap one of those offered. Escape gives nothing. */
export function askForBox(source, shown, boxes) {
  frame.querySelector("img").src = source;
  drawBox(frame, (box = shown));
  offered = boxes.toSorted((one, other) => area(one) - area(other));
  for (const outline of frame.querySelectorAll(".offered")) outline.remove();
  for (const edges of offered) {
    frame.appendChild(Object.assign(document.createElement("span"), { className: "offered" })).style.inset = inset(edges);
  }
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((done) => {
    dialog.onclose = () => done({ box, whole: WHOLE }[dialog.returnValue]);
  });
}

function place({ clientX, clientY }) {
  const { left, top, width, height } = frame.getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height].map((share) => clamp(share, 0, 1));
}

function moved(edges, start, end) {
  const shift = [0, 1].map((axis) => clamp(end[axis] - start[axis], -edges[axis], 1 - edges[axis + 2]));
  return edges.map((edge, side) => clamp(edge + shift[side % 2], 0, 1));
}

frame.onpointerdown = (event) => {
  const start = place(event);
  drag = { start, held: box && area(box) < LARGEST_MOVABLE && holds(box, start) ? box : null, isTap: true };
  frame.setPointerCapture(event.pointerId);
};
frame.onpointermove = (event) => {
  if (!drag) return;
  const { start, held } = drag;
  const end = place(event);
  drag.isTap &&= Math.hypot(end[0] - start[0], end[1] - start[1]) < SMALLEST;
  if (drag.isTap) return;
  const drawn = [Math.min, Math.max].flatMap((pick) => [0, 1].map((axis) => pick(start[axis], end[axis])));
  if (held) drawBox(frame, (box = moved(held, start, end)));
  else if (Math.min(drawn[2] - drawn[0], drawn[3] - drawn[1]) > SMALLEST) drawBox(frame, (box = drawn));
};
frame.onpointerup = () => {
  if (drag?.isTap) drawBox(frame, (box = offered.find((edges) => holds(edges, drag.start)) ?? box));
  drag = null;
};
frame.onpointercancel = () => (drag = null);
