// <script src="https://search.example.org/static/embed.js" data-project="docs"></script>
// puts a search box where it stands.

(async (script) => {
  const near = (path) => new URL(path, script.src).href, project = script.dataset.project;
  const { combobox, element, getJson } = await import(near("combobox.js"));
  const label = script.dataset.label || "Search";
  const input = element("input", { type: "search", name: "q", "aria-label": label, placeholder: label, autocomplete: "off" });
  const form = element("form", { role: "search", action: near("../"), "accept-charset": "utf-8" }, input, element("button", {}, label));
  if (project) form.append(element("input", { type: "hidden", name: "project", value: project }));
  const box = element("div", { class: "silkline" });
  box.attachShadow({ mode: "open" }).append(element("link", { rel: "stylesheet", href: near("combobox.css") }), form);
  if (document.body?.contains(script)) script.after(box);
  else if (document.body) document.body.prepend(box);
  else addEventListener("DOMContentLoaded", () => document.body.prepend(box));

  combobox(input, async (typed, signal) => {
    // The last word is probably unfinished.
    const q = /\p{L}{3}$/u.test(typed) ? `${typed}*` : typed;
    const { results } = await getJson("api/search", { q, project, limit: 6, correct: true }, signal);
    return results.filter((hit) => /^https?:/.test(hit.url)).map((hit) => ({
      label: hit.title || hit.url,
      detail: hit.snippet,
      choose: () => location.assign(hit.section_url || hit.url),
    }));
  });
})(document.currentScript);
