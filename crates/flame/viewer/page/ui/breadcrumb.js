// The way from the root to the zoomed box, on one line.

import { Memory } from "#page/data/analysis.js";
import { byId, element } from "#page/ui/dom.js";
import { boxName } from "#page/ui/graph-paint.js";
import { briefName } from "#page/ui/names.js";
import { zoomText } from "#page/view.js";
/** @import { Analysis } from "#page/data/analysis.js" */
/** @import { Box } from "#page/data/trees.js" */
/** @import { Go } from "#page/view.js" */

const MOST_CRUMBS = 8;
const LONGEST_CRUMB = 28;

export class Breadcrumb {
  #memory = new Memory();
  #line = byId("breadcrumb");

  /**
   * @param {Analysis} analysis
   * @param {Go} go
   */
  constructor(analysis, go) {
    this.analysis = analysis;
    this.go = go;
    new ResizeObserver(() => this.render()).observe(this.#line);
  }

  render() {
    const [line, { zoomed }] = [this.#line, this.analysis];
    this.#memory.keep("crumbs", [zoomed, line.clientWidth], () => {
      // A crumb that is replaced would drop the focus.
      if (line.contains(document.activeElement)) byId("graph").focus();
      const [root, ...path] = zoomed.path();
      for (let count = Math.min(path.length, MOST_CRUMBS); ; count--) {
        const nearestLeftOut = path.at(-count - 1);
        const ellipsis = nearestLeftOut ? [this.#crumb(nearestLeftOut, "…")] : [];
        line.replaceChildren(this.#crumb(root), ...ellipsis, ...path.slice(-count).map((box) => this.#crumb(box)));
        if (count <= 1 || [line, ...line.children].every((each) => each.scrollWidth <= each.clientWidth)) break;
      }
    });
  }

  /**
   * @param {Box} box
   * @param {string} [label]
   */
  #crumb(box, label) {
    const title = boxName(this.analysis.profile, box);
    const onclick = () => this.go({ zoom: zoomText(box) });
    return element("button", { title, onclick }, label ?? briefName(title, LONGEST_CRUMB));
  }
}
