// Each cell holds its value at every q. Without this script the page shows one of them.
for (const box of document.querySelectorAll(".slider")) {
  const input = box.querySelector("input");
  const show = () => {
    for (const cell of box.querySelectorAll("[data-values]")) {
      cell.textContent = JSON.parse(cell.dataset.values)[input.value];
    }
    input.setAttribute("aria-valuetext", box.querySelector("output").textContent);
  };
  input.hidden = false;
  input.addEventListener("input", show);
  show();
}
