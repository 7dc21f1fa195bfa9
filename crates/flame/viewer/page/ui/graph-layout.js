// Places the boxes that are wide enough to see.

import { Chart } from "#page/data/chart.js";
/** @import { Box, Tree } from "#page/data/trees.js" */

export const ROW_HEIGHT = 18;
/** In CSS pixels. */
const NARROWEST = 0.75;

export class Layout {
  /**
   * @param {Tree} tree
   * @param {Box} zoomed
   * @param {number} width
   */
  constructor(tree, zoomed, width) {
    this.zoomed = zoomed;
    this.width = width;
    this.scale = zoomed.width > 0 ? width / zoomed.width : 0;
    /** By depth, each from left to right. */
    this.rows = zoomed.path().map((box) => [box]);
    for (let depth = zoomed.depth; depth < this.rows.length; depth++) {
      /** @type {Box[]} */
      const next = [];
      // In a chart an empty stretch says that nothing ran, so of narrow boxes there is one in each pixel.
      let free = tree instanceof Chart ? 0 : Infinity;
      for (const box of this.rows[depth]) {
        for (const child of tree.children(box)) {
          if (child.width * this.scale < NARROWEST && this.leftOf(child) < free) continue;
          next.push(child);
          free = Math.max(free, Math.floor(this.leftOf(child)) + 1);
        }
      }
      if (next.length > 0) this.rows.push(next);
    }
  }

  /** @param {Box} box */
  leftOf(box) {
    return Math.max((box.start - this.zoomed.start) * this.scale, 0);
  }

  /** @param {Box} box */
  widthOf(box) {
    return Math.min(box.width * this.scale, this.width);
  }

  /**
   * @param {number} depth
   * @param {number} x
   */
  boxAt(depth, x) {
    const box = this.rows[depth]?.findLast((each) => this.leftOf(each) <= x);
    return box && x < this.leftOf(box) + Math.max(this.widthOf(box), 1) ? box : null;
  }

  /**
   * The box, or its nearest caller that is wide enough to be here.
   * @param {Box} box
   */
  nearest(box) {
    return box.path().findLast((each) => this.rows[each.depth]?.includes(each)) ?? this.zoomed;
  }

  /**
   * The next box in a row.
   * @param {Box} box
   * @param {1 | -1} step
   */
  beside(box, step) {
    const row = this.rows[box.depth];
    return row[row.indexOf(box) + step] ?? box;
  }

  /** @param {Box} box */
  widestChild(box) {
    const children = this.rows[box.depth + 1]?.filter((each) => each.parent === box) ?? [];
    return children.sort((a, b) => b.width - a.width)[0] ?? box;
  }
}
