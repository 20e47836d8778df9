// Suggestions and keys. The page works without them.

import { combobox, getJson } from "./combobox.js";

const form = document.querySelector("form[role=search]"), input = form.elements.q;
form.method = "get"; // results get an address that can be shared, and Back needs no resending

combobox(input, async (q, signal) => {
  const { suggestions } = await getJson("api/suggest", { q, project: form.elements.project?.value }, signal);
  return suggestions.map((label) => ({ label, choose() { input.value = label; form.submit(); } }));
});

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".tools details[open]")) menu.open = menu.contains(except);
}

document.addEventListener("click", (event) => closeMenus(event.target));
document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  const stops = [input, ...document.querySelectorAll(".results h2 a")];
  const place = stops.indexOf(event.target), step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "Escape") {
    closeMenus(null);
  } else if (event.key === "/" && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    input.focus();
    input.select();
  } else if (step && place >= 0 && stops[place + step]) {
    event.preventDefault();
    stops[place + step].focus();
  }
});
