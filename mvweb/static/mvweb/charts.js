// Draws each chart from the JSON inside it. The camera button saves it as SVG.

const options = {
  responsive: true,
  displaylogo: false,
  modeBarButtons: [["toImage"]],
  toImageButtonOptions: { format: "svg", width: 720 },
};

function draw() {
  for (const holder of document.querySelectorAll("[data-chart]:not(.js-plotly-plot)")) {
    const { data, layout } = JSON.parse(holder.querySelector("script").textContent);
    // On a phone, a legend has one entry a line, and would squeeze the plot.
    if (holder.clientWidth < 480 && data.length > 4) layout.height += 16 * data.length;
    holder.style.minHeight = `${layout.height}px`;
    Plotly.newPlot(holder, data, layout, options);
  }
}

// A live page replaces its charts, and Plotly holds on to those that are not purged.
document.addEventListener("refreshing", () => document.querySelectorAll(".js-plotly-plot").forEach(Plotly.purge));
document.addEventListener("refreshed", draw);
draw();
