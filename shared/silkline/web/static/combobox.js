// A list of options under a search box, by the ARIA combobox pattern.
// `find(text, signal)` gives options, each with `label`, `choose()` and perhaps `detail`.

const TYPING_PAUSE_MS = 60;

export async function getJson(path, parameters, signal) {
  const url = new URL(`../${path}`, import.meta.url);
  url.search = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  const response = await fetch(url, { signal });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return response.json();
}

export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export function combobox(input, find) {
  const list = element("ul", { id: "suggestions", role: "listbox", "aria-label": "Suggestions" });
  let options = [], active = -1, timer, request;
  input.form.append(list);
  input.setAttribute("role", "combobox");
  input.setAttribute("aria-autocomplete", "list");
  input.setAttribute("aria-controls", list.id);

  function show(found) {
    options = found;
    list.replaceChildren(...options.map((option, place) => {
      const item = element("li", { id: `suggestion-${place}`, role: "option", dir: "auto" }, element("span", {}, option.label));
      if (option.detail) item.append(element("small", {}, option.detail));
      item.onclick = option.choose;
      return item;
    }));
    list.hidden = !options.length;
    input.setAttribute("aria-expanded", !list.hidden);
    activate(-1);
  }

  function activate(place) {
    active = place;
    [...list.children].forEach((item, own) => item.setAttribute("aria-selected", own === place));
    if (place < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", list.children[place].id);
  }

  function cancel() {
    clearTimeout(timer);
    request?.abort();
  }

  function close() {
    cancel();
    show([]);
  }

  input.addEventListener("input", () => {
    if (!input.value.trim()) return close();
    cancel();
    const { signal } = request = new AbortController();
    // The form works without its options, so a failure only hides them.
    timer = setTimeout(() => find(input.value, signal).then(show, () => signal.aborted || show([])), TYPING_PAUSE_MS);
  });
  input.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key], places = options.length + 1;
    if (list.hidden || event.isComposing) return;
    if (step) activate((active + 1 + step + places) % places - 1);
    else if (event.key === "Escape") close();
    else if (event.key === "Enter" && active >= 0) options[active].choose();
    else return;
    event.preventDefault();
  });
  input.addEventListener("blur", close);
  list.addEventListener("mousedown", (event) => event.preventDefault()); // or the blur would come before the click
  show([]);
}
