// The check of a query as it is typed, and a running project's progress. The console works without them.
import { getJson } from "./combobox.js";

const query = document.querySelector("input[name=query]"), verdict = document.querySelector("#query-check");
let checking;
query?.addEventListener("input", async () => {
  checking?.abort();
  const { signal } = (checking = new AbortController()), q = query.value.trim();
  await new Promise((resume) => setTimeout(resume, 250));
  try {
    const { problem } = q ? await getJson("api/check-query", { q }, signal) : {};
    if (signal.aborted) return;
    verdict.textContent = problem ? `✗ ${problem[0].toUpperCase()}${problem.slice(1)}.` : q && "✓ The query is fine.";
    query.setAttribute("aria-invalid", Boolean(problem));
  } catch {} // the form is checked again when it is sent
});

function update(part, fresh) {
  const before = part.querySelectorAll("details");
  fresh.querySelectorAll("details").forEach((own, place) => (own.open = before[place]?.open));
  // Replacing what has not changed would take the keyboard's place away.
  if (!part.isEqualNode(fresh)) part.replaceWith(fresh);
}

let took = 0;
while (document.querySelector("[data-busy]")) {
  // A large project is slower to count, so it is asked less often.
  await new Promise((resume) => setTimeout(resume, Math.max(1000, 10 * took)));
  if (document.hidden) continue;
  const began = performance.now();
  const html = await fetch(location.pathname).then((answer) => answer.text(), () => "");
  took = performance.now() - began;
  const page = new DOMParser().parseFromString(html, "text/html");
  for (const fresh of page.querySelectorAll("[data-live]")) update(document.getElementById(fresh.id), fresh);
}
