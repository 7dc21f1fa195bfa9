// The words around the graph: the breadcrumb, what the axes mean, and the legend.

import { Memory } from "#page/data/analysis.js";
import { STATES } from "#page/data/profile.js";
import { zoomText } from "#page/view.js";
import { byId, element } from "#page/ui/dom.js";
import { momentText, percentText, weightText } from "#page/ui/format.js";
import { boxName } from "#page/ui/graph-paint.js";
import { briefName } from "#page/ui/names.js";
import { swatch } from "#page/ui/palette.js";
import { roundStep } from "#page/ui/time-plots.js";
/** @import { Analysis } from "#page/data/analysis.js" */
/** @import { Box } from "#page/data/trees.js" */
/** @import { Go } from "#page/view.js" */

const MOST_CRUMBS = 5;
const LONGEST_CRUMB = 28;
const MOST_TICKS = 8;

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
    byId("clear-filters").onclick = () => go({ cgroup: "", process: "", thread: "", space: "", state: "", range: "" });
  }

  render() {
    const { zoomed, tree, after, profile } = this.analysis;
    this.#memory.keep("frame", [zoomed, this.analysis.view.order], () => {
      const [root, ...path] = zoomed.path();
      const skipped = path.length > MOST_CRUMBS ? [element("span", {}, "…")] : [];
      const last = path.slice(-MOST_CRUMBS).map((box) => this.#crumb(box));
      byId("breadcrumb").replaceChildren(this.#crumb(root), ...skipped, ...last);
      const weight = tree.weigh(zoomed, after);
      const share = zoomed === root ? "" : ` · ${percentText(after.share(weight))}`;
      byId("shown").textContent = weightText(weight, profile.unit) + share;
      byId("caption").textContent = this.#caption();
      this.#showScale();
      const entries = this.#legend().map(([color, label]) => element("span", {}, swatch(color), label));
      byId("legend").replaceChildren(...entries);
    });
  }

  /** @param {Box} box */
  #crumb(box) {
    const title = boxName(this.analysis.profile, box);
    const onclick = () => {
      // The crumb is about to be replaced, which would drop the focus.
      byId("graph").focus();
      this.go({ zoom: zoomText(box) });
    };
    return element("button", { title, onclick }, briefName(title, LONGEST_CRUMB));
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
    const { order, change, charted, view } = this.analysis;
    if (charted) {
      const [{ name, tid }, { length }] = [charted.thread, this.analysis.threads];
      const others = length > 1 ? `, one of ${length} threads; the menu has the others` : "";
      return `Flame chart of ${name} ${tid ?? ""}${others}. Left to right is time.`;
    }
    if (order === "time") return "Flame chart. Left to right is time.";
    const whyNot =
      view.order === "time" ? `${change ? "A comparison" : "Input without times"} has no flame chart. ` : "";
    const width = change ? "Width is the mean of the shares before and after" : "Width is the share of the total";
    return `${order === "leaves" ? "Leaves first, then their callers. " : whyNot}${width}; left to right is not time.`;
  }

  #legend() {
    const { change, states, profile } = this.analysis;
    if (change) {
      return Object.entries({ more: "grew", less: "shrank", same: change.judgesNoise ? "within noise" : "unchanged" });
    }
    if (states) return STATES.map((state) => [state, state]);
    const languages = Object.fromEntries(profile.languages.map(({ kind, name }) => [kind, name]));
    const all = { user: "user", inlined: "inlined", jit: "JIT", ...languages, kernel: "kernel" };
    return Object.entries({ ...all, marker: "frames missing" }).filter(([kind]) => this.kinds.has(kind));
  }
}
