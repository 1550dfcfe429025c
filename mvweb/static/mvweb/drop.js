/** Hand over the files that are chosen in a form, also those chosen before this script had loaded. */
export function onChoose(form, receive) {
  for (const input of form.querySelectorAll("[type=file]")) {
    const handOver = () => input.files.length && receive(input);
    input.addEventListener("change", handOver);
    handOver();
  }
}

/** Hand over whatever is dropped anywhere on the page. */
export function onDrop(receive) {
  const highlight = (on) => document.body.classList.toggle("dragging", on);
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    highlight(true);
  });
  document.addEventListener("dragleave", () => highlight(false));
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    highlight(false);
    receive(event.dataTransfer);
  });
}
