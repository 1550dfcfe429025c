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
