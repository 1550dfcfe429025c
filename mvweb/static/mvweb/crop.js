// A box is [left, top, right, bottom] in fractions of the upright photo, or null for all of it.

const dialog = document.querySelector("#cropper");
const frame = dialog.querySelector(".frame");
const SMALLEST = 0.03;
let start, box;

export function drawBox(holder, box) {
  const element = holder.querySelector(".box");
  element.hidden = !box;
  if (box) element.style.inset = [box[1], 1 - box[2], 1 - box[3], box[0]].map((side) => `${100 * side}%`).join(" ");
}

/** Lets the user drag a box. Escape keeps the one that the photo has. */
export function askForBox(source, current) {
  frame.querySelector("img").src = source;
  drawBox(frame, (box = current));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((done) => {
    dialog.onclose = () => done({ box, whole: null, "": current }[dialog.returnValue]);
  });
}

function place({ clientX, clientY }) {
  const { left, top, width, height } = frame.getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height].map((share) => Math.min(1, Math.max(0, share)));
}

frame.onpointerdown = (event) => {
  start = place(event);
  frame.setPointerCapture(event.pointerId);
};
frame.onpointerup = frame.onpointercancel = () => (start = null);
frame.onpointermove = (event) => {
  if (!start) return;
  const end = place(event);
  const edges = [Math.min, Math.max].flatMap((pick) => [0, 1].map((axis) => pick(start[axis], end[axis])));
  if (Math.min(edges[2] - edges[0], edges[3] - edges[1]) > SMALLEST) drawBox(frame, (box = edges));
};
