// Stacks merged into boxes, from either end. Children are made only once a box is wide enough to show them.

import { ROOT } from "#page/data/nodes.js";
import { NO_NAME } from "#page/data/profile.js";
/** @import { Tally } from "#page/data/tally.js" */

export class Box {
  /**
   * @param {Box | null} parent
   * @param {number} key Tells a box from its siblings, in a link too.
   * @param {number} name
   */
  constructor(parent, key, name) {
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.key = key;
    this.name = name;
    /** What the box merges: nodes, stacks or samples, as its tree has it. @type {number[]} */
    this.items = [];
    /** The node that each item has in this box. @type {number[]} */
    this.nodes = [];
    this.start = 0;
    this.width = 0;
    /** @type {Box[] | null} */
    this.children = null;
  }

  /** From the root to this box. */
  path() {
    /** @type {Box[]} */
    const boxes = [];
    for (let box = /** @type {Box | null} */ (this); box; box = box.parent) boxes.push(box);
    return boxes.reverse();
  }
}

/** @typedef {{ after: Tally, before: Tally | null }} Tallies */

/** Roots first. An item is a node. */
export class Tree {
  /** @param {Tallies} tallies */
  constructor({ after, before }) {
    this.profile = after.profile;
    this.after = after;
    this.before = before;
    this.root = new Box(null, 0, NO_NAME);
    this.plant();
    this.root.width = this.root.items.reduce((sum, item) => sum + this.widthOf(item), 0);
  }

  plant() {
    this.root.items = this.root.nodes = [ROOT];
  }

  /**
   * @param {number} item
   * @param {Tally} tally
   */
  weightOf(item, tally) {
    return tally.total(item);
  }

  /**
   * @param {Box} box
   * @param {(item: number, node: number) => void} visit
   */
  forEachNext(box, visit) {
    const { end } = this.profile.nodes;
    for (const node of box.nodes) for (let child = node + 1; child < end[node]; child = end[child]) visit(child, child);
  }

  /**
   * In a diff both sides count alike, so that code which is gone keeps a box.
   * @param {number} item
   */
  widthOf(item) {
    const { after, before } = this;
    const weight = this.weightOf(item, after);
    return before ? after.share(weight) + before.share(this.weightOf(item, before)) : weight;
  }

  /**
   * @param {Box} box
   * @param {Tally} tally
   */
  weigh(box, tally) {
    return box.items.reduce((sum, item) => sum + this.weightOf(item, tally), 0);
  }

  /** @param {Box} box */
  children(box) {
    return (box.children ??= this.split(box));
  }

  /** @param {Box} box */
  split(box) {
    const { nodes, siteName } = this.profile;
    /** @type {Map<number, Box>} */
    const byName = new Map();
    this.forEachNext(box, (item, node) => {
      const width = this.widthOf(item);
      if (width <= 0) return;
      const name = siteName[nodes.site[node]];
      let child = byName.get(name);
      if (!child) byName.set(name, (child = new Box(box, name, name)));
      child.items.push(item);
      child.nodes.push(node);
      child.width += width;
    });
    const children = [...byName.values()].sort((a, b) => a.name - b.name);
    let start = box.start;
    for (const child of children) {
      child.start = start;
      start += child.width;
    }
    return children;
  }

  /**
   * The box at the end of a path of keys, or the last one on the way that exists.
   * @param {number[]} keys
   */
  find(keys) {
    let box = this.root;
    for (const key of keys) {
      const child = this.children(box).find((each) => each.key === key);
      if (!child) break;
      box = child;
    }
    return box;
  }

  /**
   * The site that holds most of a box, which is its hottest line, and its share of the box.
   * @param {Box} box
   */
  hottestSite(box) {
    const { nodes, siteKind, siteModule, siteFile, siteLine } = this.profile;
    if (box.nodes.length === 1) return { site: nodes.site[box.nodes[0]], share: 1 };
    /** @type {Map<string, { site: number, width: number }>} */
    const lines = new Map();
    box.nodes.forEach((node, at) => {
      // Where time is cut into calls, each address of a line has a site.
      const site = nodes.site[node];
      const key = [siteKind[site], siteModule[site], siteFile[site], siteLine[site]].join();
      lines.set(key, { site, width: (lines.get(key)?.width ?? 0) + this.widthOf(box.items[at]) });
    });
    const { site, width } = [...lines.values()].reduce((most, each) => (each.width > most.width ? each : most));
    return { site, share: width / [...lines.values()].reduce((sum, each) => sum + each.width, 0) };
  }
}

/** Leaves first. An item is the node on which a stack ends. */
export class ReversedTree extends Tree {
  /** @override */
  plant() {
    this.root.items = this.profile.stacks.nodes.filter((node) => this.widthOf(node) > 0);
  }

  /** @override @type {Tree["weightOf"]} */
  weightOf(item, tally) {
    return tally.self(item);
  }

  /** @override @type {Tree["forEachNext"]} */
  forEachNext(box, visit) {
    box.items.forEach((item, at) => {
      const node = box.parent ? this.profile.nodes.parent[box.nodes[at]] : item;
      if (node !== ROOT) visit(item, node);
    });
  }
}
