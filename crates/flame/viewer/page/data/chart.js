// The flame chart: one thread on a scale of time, where only neighbours merge.

import { ROOT } from "#page/data/nodes.js";
import { Box, Tree } from "#page/data/trees.js";
/** @import { Nodes } from "#page/data/nodes.js" */
/** @import { Profile } from "#page/data/profile.js" */
/** @import { Span } from "#page/data/selection.js" */
/** @import { Tally } from "#page/data/tally.js" */

/** Timers jitter, so a pause of less than this part of the time between samples is no gap. */
const LEAST_GAP = 0.5;

/** An item is a sample. Starts and widths are nanoseconds, not weights. */
export class Chart extends Tree {
  /**
   * @param {Tally} after
   * @param {Span | null} range
   */
  constructor(after, range) {
    super({ after, before: null });
    const { items } = this.root;
    const { from, to } = placeInTime(this.profile, items, range ?? { from: 0, to: Infinity });
    /** Where each sample begins and ends. */
    this.from = from;
    this.to = to;
    this.root.start = range?.from ?? 0;
    const end = Math.max(range?.to ?? this.profile.samples.times?.duration ?? 0, to[items[items.length - 1]]);
    this.root.width = items.length > 0 ? end - this.root.start : 0;
  }

  /** @override */
  plant() {
    this.after.weights.forEach((weight, sample) => weight > 0 && this.root.items.push(sample));
    this.root.nodes = this.root.items.map(() => ROOT);
  }

  /** @override @type {Tree["weightOf"]} */
  weightOf(item, tally) {
    return tally.weights[item];
  }

  /** @override @type {Tree["split"]} */
  split(box) {
    const { samples, nodes, siteName } = this.profile;
    /** @type {Box[]} */
    const children = [];
    /** @type {Box | null} */
    let open = null;
    box.items.forEach((sample, at) => {
      if (samples.node[sample] === box.nodes[at]) {
        open = null;
        return;
      }
      const node = stepTowards(nodes, box.nodes[at], samples.node[sample]);
      if (open?.name !== siteName[nodes.site[node]] || this.from[sample] > this.to[box.items[at - 1]]) {
        children.push((open = new Box(box, sample, siteName[nodes.site[node]])));
        open.start = this.from[sample];
      }
      open.items.push(sample);
      open.nodes.push(node);
      open.width = this.to[sample] - open.start;
    });
    return children;
  }

  /**
   * A key is a box's first sample, which a range can cut away. So this goes by the last key, which all on the way hold.
   * @override
   * @type {Tree["find"]}
   */
  find(keys) {
    const [sample, depth] = [keys[keys.length - 1], keys.length];
    let box = this.root;
    while (box.depth < depth) {
      const child = this.children(box).findLast(({ key }) => key <= sample);
      if (!child?.items.includes(sample)) break;
      box = child;
    }
    return box;
  }
}

/**
 * Gives each of one thread's samples a stretch of time of its own, inside a span.
 * @param {Profile} profile
 * @param {number[]} items In order of time.
 * @param {Span} span
 */
function placeInTime({ samples, unit }, items, span) {
  const { time, waits, weight } = samples;
  const [from, to] = [new Float64Array(time.length), new Float64Array(time.length)];
  const interval = samples.times?.interval ?? usualStep(time, items);
  items.forEach((sample, at) => {
    const before = items[at - 1];
    let [start, length] = [time[sample], waits?.length[sample] || interval];
    if (waits?.state[sample] === 0 && unit === "ns") {
      // Beside waits, a running sample stands for the time that its thread had run since the last one.
      [start, length] = [start - weight[sample], weight[sample]];
    }
    const end = Math.min(start + length, span.to);
    start = Math.max(start, span.from);
    if (at > 0 && start < to[before] + LEAST_GAP * interval) {
      // Measured time keeps its length. An instant lasts until the next one.
      if (waits && start < to[before]) from[sample] = to[before];
      else from[sample] = to[before] = start;
    } else {
      from[sample] = start;
    }
    to[sample] = Math.min(from[sample] + Math.max(end - start, 0), span.to);
  });
  return { from, to };
}

/**
 * The time between samples while the thread is busy, for an input that does not say.
 * @param {Float64Array} time
 * @param {number[]} items
 */
function usualStep(time, items) {
  const steps = Float64Array.from(items.slice(1), (sample, at) => time[sample] - time[items[at]]);
  const sorted = steps.filter((step) => step > 0).sort();
  return sorted[Math.floor(sorted.length / 2)] ?? 1e6;
}

/**
 * The child of `node` that leads to `leaf`.
 * @param {Nodes} nodes
 * @param {number} node
 * @param {number} leaf
 */
function stepTowards({ parent, end }, node, leaf) {
  // Searching from both ends is quick for deep stacks and for nodes with many children.
  for (let child = node + 1, above = leaf; ; child = end[child], above = parent[above]) {
    if (leaf < end[child]) return child;
    if (parent[above] === node) return above;
  }
}
