// The flame chart: one thread on a scale of time, where only neighbours merge.

import { ROOT } from "#page/data/nodes.js";
import { timeInside } from "#page/data/selection.js";
import { Box, Tree } from "#page/data/trees.js";
/** @import { Nodes } from "#page/data/nodes.js" */
/** @import { Profile, Samples } from "#page/data/profile.js" */
/** @import { Span } from "#page/data/selection.js" */
/** @import { Tally } from "#page/data/tally.js" */

/**
 * @typedef {object} Piece A sample, or as much of a wait as lies in one slice of a stripe.
 * @property {number} sample
 * @property {number} slice The number of its period, or 0 without a stripe.
 * @property {number} part Of the sample's selected weight.
 * @property {number} from
 * @property {number} to
 */

/** Timers jitter, so less than this part of the time between samples is no pause. */
const LEAST_PAUSE = 0.5;
/**
 * Most threads pause too often for a name to fit in between. So a box goes on over a pause of up to so many times the
 * mean distance of samples, but within these parts of the chart's width.
 */
const BRIDGED = { distances: 4, least: 0.02, most: 0.15 };

/** An item is the index of a piece. Starts and widths are nanoseconds, not weights. */
export class Chart extends Tree {
  /**
   * @param {Tally} after
   * @param {Span | null} range
   */
  constructor(after, range) {
    super({ after, before: null });
    const { root } = this;
    this.pieces = piecesIn(after, range ?? { from: 0, to: Infinity });
    root.items = [...this.pieces.keys()];
    root.nodes = root.items.map(() => ROOT);
    root.start = range?.from ?? 0;
    const last = this.pieces.at(-1);
    if (last) root.width = Math.max(range?.to ?? this.profile.samples.times?.duration ?? 0, last.to) - root.start;
    const { distances, least, most } = BRIDGED;
    this.longestPause = root.width * Math.min(Math.max(distances / this.pieces.length, least), most);
  }

  /** @override */
  plant() {}

  /** @override @type {Tree["weightOf"]} */
  weightOf(item, tally) {
    const { sample, part } = this.pieces[item];
    return tally.weights[sample] * part;
  }

  /** @param {Box} box */
  piecesOf(box) {
    return box.items.map((item) => this.pieces[item]);
  }

  /** @override @type {Tree["split"]} */
  split(box) {
    const { samples, nodes, siteName } = this.profile;
    /** @type {Box[]} */
    const children = [];
    /** @type {Box | null} */
    let open = null;
    box.items.forEach((item, at) => {
      const [piece, before] = [this.pieces[item], this.pieces[box.items[at - 1]]];
      if (samples.node[piece.sample] === box.nodes[at]) {
        open = null;
        return;
      }
      const node = stepTowards(nodes, box.nodes[at], samples.node[piece.sample]);
      const name = siteName[nodes.site[node]];
      if (open?.name !== name || piece.slice !== before.slice || piece.from - before.to > this.longestPause) {
        children.push((open = new Box(box, this.#keyOf(piece), name)));
        open.start = piece.from;
      }
      open.items.push(item);
      open.nodes.push(node);
      open.width = piece.to - open.start;
    });
    return children;
  }

  /**
   * A key is a box's first piece, which a range can cut away. So this goes by the last key, which all on the way hold.
   * @override
   * @type {Tree["find"]}
   */
  find(keys) {
    const [key, depth] = [keys[keys.length - 1], keys.length];
    const exact = this.pieces.findIndex((piece) => this.#keyOf(piece) === key);
    const item = exact < 0 ? this.pieces.findIndex(({ sample }) => sample === this.sampleOf(key)) : exact;
    let box = this.root;
    while (box.depth < depth) {
      const child = this.children(box).findLast(({ items }) => items[0] <= item);
      if (!child?.items.includes(item)) break;
      box = child;
    }
    return box;
  }

  /** @param {number} key */
  sampleOf(key) {
    return key % this.after.weights.length;
  }

  /** @param {Piece} piece */
  #keyOf({ sample, slice }) {
    return slice * this.after.weights.length + sample;
  }
}

/**
 * One thread's samples inside a span, in order of time.
 * @param {Tally} tally
 * @param {Span} span
 */
function piecesIn({ profile, samples, weights }, span) {
  const chosen = [...weights.keys()].filter((sample) => weights[sample] > 0);
  const interval = samples.times?.interval ?? usualStep(samples, chosen);
  /** @type {(time: number) => number} */
  const sliceAt = (time) => (span.stripe ? Math.floor(time / span.stripe.period) : 0);
  /** @type {Piece[][]} */
  const slices = [];
  for (const sample of chosen) {
    const from = samples.time[sample];
    const to = from + (samples.waits?.length[sample] || 1);
    for (let slice = sliceAt(Math.max(from, span.from)); slice <= sliceAt(Math.min(to, span.to)); slice++) {
      const part = timeInside(sliceOf(span, slice), from, to) / timeInside(span, from, to);
      if (part > 0) (slices[slice] ??= []).push({ sample, slice, part, from, to });
    }
  }
  slices.forEach((pieces, slice) => placeInTime(profile, pieces, sliceOf(span, slice), interval));
  return slices.flat();
}

/**
 * @param {Span} span
 * @param {number} slice
 * @returns {Span}
 */
function sliceOf({ from, to, stripe }, slice) {
  if (!stripe) return { from, to };
  const start = slice * stripe.period;
  return { from: Math.max(from, start + stripe.from), to: Math.min(to, start + stripe.to) };
}

/**
 * Gives each piece a stretch of time of its own, inside a span.
 * @param {Profile} profile
 * @param {Piece[]} pieces In order of time.
 * @param {Span} span
 * @param {number} interval Between the samples of a busy thread.
 */
function placeInTime({ samples, unit }, pieces, span, interval) {
  const { time, waits, weight } = samples;
  pieces.forEach((piece, at) => {
    const [{ sample }, before] = [piece, pieces[at - 1]];
    let [start, length] = [time[sample], waits?.length[sample] || interval];
    if (waits?.state[sample] === 0 && unit === "ns") {
      // Beside waits, a running sample stands for the time that its thread had run since the last one.
      [start, length] = [start - weight[sample], weight[sample]];
    }
    const end = Math.min(start + length, span.to);
    piece.from = start = Math.max(start, span.from);
    if (before && start < before.to + LEAST_PAUSE * interval) {
      // Measured time keeps its length. An instant lasts until the next one.
      if (waits && start < before.to) piece.from = before.to;
      else before.to = start;
    }
    piece.to = Math.min(piece.from + Math.max(end - start, 0), span.to);
  });
}

/**
 * The time between samples while the thread is busy, for an input that does not say.
 * @param {Samples} samples
 * @param {number[]} chosen
 */
function usualStep({ time }, chosen) {
  const steps = Float64Array.from(chosen.slice(1), (sample, at) => time[sample] - time[chosen[at]]);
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
