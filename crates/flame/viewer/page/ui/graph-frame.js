// The words around the graph: its weight, what the axes mean, the legend, and why it is empty.

import { Memory } from "#page/data/analysis.js";
import { STATES } from "#page/data/profile.js";
import { byId, element } from "#page/ui/dom.js";
import { momentText, percentText, weightText } from "#page/ui/format.js";
import { swatch } from "#page/ui/palette.js";
import { roundStep } from "#page/ui/time-plots.js";
/** @import { Analysis } from "#page/data/analysis.js" */
/** @import { Thread } from "#page/data/profile.js" */
/** @import { Go, View } from "#page/view.js" */

const MOST_TICKS = 8;
const CLEAR_ALL = "Clear the filters and the range";
const CHART_AXIS = "Left to right is time; a box fades where it has no samples.";
/** @type {Map<string | null, string>} */
const WIDTHS = new Map([
  ["heap-held", "Width is the bytes not freed by the end: leaks show here"],
  ["heap-allocated", "Width is the bytes allocated, freed or not: leaks show in heap-held"],
]);

export class GraphFrame {
  #memory = new Memory();

  /**
   * @param {Analysis} analysis
   * @param {Go} go
   */
  constructor(analysis, go) {
    this.analysis = analysis;
    this.go = go;
    /** @type {Set<string>} */
    this.kinds = new Set(analysis.profile.siteKind);
  }

  render() {
    const { zoomed, tree, after, profile } = this.analysis;
    this.#memory.keep("frame", [zoomed, this.analysis.view.order], () => {
      const weight = tree.weigh(zoomed, after);
      const share = zoomed === tree.root ? "" : ` · ${percentText(weight / after.all)}`;
      byId("shown").textContent = weightText(weight, profile.unit) + share;
      byId("caption").textContent = this.#caption();
      this.#showScale();
      this.#showEmptiness();
      const entries = this.#legend().map(([color, label]) => element("span", {}, swatch(color), label));
      byId("legend").replaceChildren(...entries);
    });
  }

  #showEmptiness() {
    const { emptySide } = this.analysis;
    byId("no-samples").hidden = !emptySide;
    if (!emptySide) return;
    const [problem, remedy, changes] = this.#whyEmpty();
    byId("why-empty").textContent = problem;
    Object.assign(byId("clear-filters"), { textContent: remedy, onclick: () => this.go(changes) });
  }

  /** @returns {[problem: string, remedy: string, changes: Partial<View>]} */
  #whyEmpty() {
    const { profile, emptySide, before, charted, threads } = this.analysis;
    const all = { cgroup: "", process: "", thread: "", space: "", state: "", range: "", calls: "" };
    if (charted && threads.some(({ inRange }) => inRange > 0)) {
      return [
        `${threadText(charted.thread)} has no samples in this range.`,
        "Chart the busiest thread",
        { charted: "" },
      ];
    }
    if (!before || this.analysis.chosenCalls) return ["No samples are selected.", CLEAR_ALL, all];
    const own = emptySide === "before" ? "The baseline" : "The range";
    const side = profile.baseline ? `What is selected of the profile ${emptySide}` : own;
    const problem = `${side} has no samples, so there is nothing to compare.`;
    if (emptySide === "before" && !profile.baseline) return [problem, "Clear the baseline", { baseline: "" }];
    return [problem, CLEAR_ALL, all];
  }

  #showScale() {
    const { start, width } = this.analysis.zoomed;
    const [scale, step] = [byId("chart-scale"), roundStep(width / MOST_TICKS, 1e3)];
    scale.hidden = this.analysis.order !== "time";
    scale.replaceChildren();
    for (let time = Math.ceil(start / step) * step; !scale.hidden && time < start + 0.95 * width; time += step) {
      scale.appendChild(element("span", {}, momentText(time, 6))).style.left = `${(100 * (time - start)) / width}%`;
    }
  }

  #caption() {
    const { profile, order, change, charted, view } = this.analysis;
    if (charted) {
      const { length } = this.analysis.threads;
      const others = length > 1 ? `, one of ${length} threads` : "";
      return `Flame chart of ${threadText(charted.thread)}${others}. ${CHART_AXIS}`;
    }
    if (order === "time") return `Flame chart. ${CHART_AXIS}`;
    const whyNot =
      view.order === "time" ? `${change ? "A comparison" : "Input without times"} has no flame chart. ` : "";
    const usual = WIDTHS.get(profile.event) ?? "Width is the share of the total";
    const compared = this.analysis.chosenCalls
      ? "Width is the time in a chosen call and in another"
      : "Width is the mean of the shares before and after";
    const width = change ? compared : usual;
    return `${order === "leaves" ? "Leaves first, then their callers. " : whyNot}${width}. Left to right is not time.`;
  }

  #legend() {
    const { change, states, profile } = this.analysis;
    if (change && this.analysis.chosenCalls) {
      return Object.entries({ more: "longer in a chosen call", less: "shorter" });
    }
    if (change) {
      return Object.entries({ more: "grew", less: "shrank", same: change.judgesNoise ? "within noise" : "unchanged" });
    }
    if (states) return STATES.map((state) => [state, state]);
    const languages = Object.fromEntries(profile.languages.map(({ kind, name }) => [kind, name]));
    const all = { user: "user", inlined: "inlined", jit: "JIT", ...languages, kernel: "kernel" };
    return Object.entries({ ...all, marker: "frames missing" }).filter(([kind]) => this.kinds.has(kind));
  }
}

/** @param {Thread} thread */
function threadText({ name, tid }) {
  return tid === null ? name : `${name} ${tid}`;
}
