// The list under a search for all products: each thing's choice, and the counts that follow from those.

export function startCounting(results) {
  const form = results.querySelector("#counts");
  if (!form) return;
  const lines = new Map(); // From a product's key to its line. Unknown things have an empty key.

  // It adds to the count that stands there, which the user may have corrected.
  function count(key, title, change) {
    if (!lines.has(key)) {
      const line = form.querySelector("template").content.firstElementChild.cloneNode(true);
      line.querySelector("span").textContent = title;
      line.querySelector("[name=product]").value = key;
      lines.set(key, form.querySelector("[data-lines]").appendChild(line));
    }
    const number = lines.get(key).querySelector("[name=count]");
    number.value = Math.max(0, Number(number.value) + change);
    if (number.value !== "0") return;
    lines.get(key).remove();
    lines.delete(key);
  }

  for (const thing of results.querySelectorAll("[data-thing]")) {
    const [picture, select] = thing.querySelectorAll("img, select");
    let counted;
    select.onchange = () => {
      const [chosen] = select.selectedOptions;
      if (counted) count(counted.value, counted.text, -1);
      counted = chosen.matches("[data-ignored]") ? null : chosen;
      if (counted) count(counted.value, counted.text, 1);
      picture.style.visibility = chosen.dataset.picture ? "" : "hidden";
      if (chosen.dataset.picture) picture.src = chosen.dataset.picture;
    };
    select.onchange();
  }

  const missed = form.querySelector("[data-missed]");
  const addMissed = () => {
    const key = missed.value.trim();
    if (key) count(key, key, 1);
    missed.value = "";
  };
  form.querySelector("[data-add]").onclick = addMissed;
  missed.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    addMissed();
  };
}
