// What was recorded, and how far it can be trusted. None of it changes with the view.

import { byId, element } from "#page/ui/dom.js";
import { countText } from "#page/ui/format.js";
/** @import { Profile, Verdict } from "#page/data/profile.js" */

/** @param {Profile} profile */
export function showHeader({ title, subtitle, verdict, event, samples }) {
  const heading = title ?? "Flame graph";
  document.title = `${heading} · prof`;
  Object.assign(byId("title"), { textContent: heading, title: heading });
  for (const line of subtitle?.split("\n") ?? []) {
    byId("facts").append(element("div", { title: line }, line.replace(` · ${heading} · `, " · ")));
  }
  showVerdict(verdict);
  const subject = event?.startsWith("heap-") ? "heap" : samples.waits ? "wall" : "samples";
  for (const text of byId("help").querySelectorAll("p")) text.hidden = (text.dataset.subject ?? subject) !== subject;
}

/** @param {Verdict} verdict */
function showVerdict({ summary, findings }) {
  const button = byId("verdict-button");
  button.textContent = findings.length ? countText(findings.length, "warning") : "No warnings";
  button.classList.toggle("warning", findings.length > 0);
  button.title = summary;
  byId("verdict-summary").textContent = summary;
  const items = findings.map(({ problem, fix }) => element("li", {}, element("b", {}, problem), fix ?? ""));
  byId("verdict-findings").replaceChildren(...items);
}
