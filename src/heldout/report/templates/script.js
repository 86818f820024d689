// The slider only shows figures that the library worked out; it computes none.
for (const form of document.querySelectorAll("form.slider")) {
  const stops = JSON.parse(form.dataset.stops);
  const fields = form.elements;
  const cells = form.querySelectorAll("tbody td");
  const cursors = form.querySelectorAll(".cursor circle");
  const show = (at) => {
    const [threshold, precision, recall, counts, shades, places] = stops[at];
    fields.threshold.value = threshold;
    fields.precision.value = precision;
    fields.recall.value = recall;
    fields.stop.setAttribute("aria-valuetext", threshold);
    cells.forEach((cell, n) => {
      cell.textContent = counts.flat()[n];
      cell.className = counts.flat()[n] === "0" ? "none" : "";
      cell.style.setProperty("--shade", shades.flat()[n]);
    });
    cursors.forEach((cursor, n) => {
      cursor.setAttribute("cx", `${places[n][0]}%`);
      cursor.setAttribute("cy", `${places[n][1]}%`);
    });
  };
  form.addEventListener("input", () => show(fields.stop.value));
  form.addEventListener("reset", () => show(fields.stop.defaultValue));
  show(fields.stop.value);
}

// Paper cannot be clicked, so folds are opened for it.
addEventListener("beforeprint", () => {
  const shut = document.querySelectorAll("details:not([open], .unprinted)");
  const setOpen = (open) => shut.forEach((fold) => (fold.open = open));
  setOpen(true);
  addEventListener("afterprint", () => setOpen(false), { once: true });
});
