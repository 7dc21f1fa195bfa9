// What was recorded, and how far it can be trusted. None of it changes with the view.

import { byId, element } from "./dom.js";
import { countText, durationText } from "./format.js";
/** @import { Profile, Run, Verdict } from "../data/profile.js" */

/** A merged profile can have hundreds of hosts. */
const MOST_LISTED = 3;

/** @param {Profile} profile */
export function showHeader({ title, samples, baseline, verdict }) {
  /** @param {(run: Run) => string | null} fact */
  const listed = (fact) => {
    const values = [...new Set(samples.runs.map(fact))].filter(Boolean);
    const more = values.length > MOST_LISTED ? ` and ${values.length - MOST_LISTED} more` : "";
    return values.slice(0, MOST_LISTED).join(", ") + more;
  };
  const heading = title ?? (baseline ? "What changed" : listed((run) => run.target) || "Flame graph");
  document.title = `${heading} · prof`;
  Object.assign(byId("title"), { textContent: heading, title: heading });
  const start = samples.times?.unixStartMs;
  const facts = [
    countText(samples.count, "sample") + (baseline ? ` against ${countText(baseline.count, "sample")} before` : ""),
    samples.times && durationText(samples.times.duration),
    listed(({ event, frequency }) => (frequency ? `${event} at ${frequency} Hz` : event)),
    listed((run) => run.walk),
    listed((run) => run.host),
    start && new Date(start).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" }),
  ];
  byId("facts").replaceChildren(...facts.flatMap((fact) => (fact ? [element("span", {}, fact)] : [])));
  showVerdict(verdict);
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
