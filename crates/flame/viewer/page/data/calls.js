// Cuts the elapsed time of threads into the calls of one function, as `src/analysis/calls/` does.

import { Evidence } from "#page/data/evidence.js";
import { momentsOf, RUNNING } from "#page/data/moments.js";
import { OUTSIDE, Paths } from "#page/data/paths.js";
/** @import { Moments, Run } from "#page/data/moments.js" */
/** @import { Profile } from "#page/data/profile.js" */

/**
 * @typedef {Run & { length: number }} Call
 * @typedef {{ from: number, to: number }} Lengths In nanoseconds; `to` is not one of them.
 * @typedef {Lengths & { count: number }} Bin
 */

/** Each is 1, 2 or 5 times a power of ten, from a microsecond on. */
const EDGES = [0, ...Array.from({ length: 45 }, (_, at) => [1, 2, 5][at % 3] * 10 ** (3 + Math.floor(at / 3)))];

export class Calls {
  /**
   * @param {Profile} profile
   * @param {Moments} moments
   * @param {number} name
   */
  constructor(profile, moments, name) {
    const paths = new Paths(profile, name);
    this.moments = moments;
    this.stretches = cut(moments, paths);
    const evidence = new Evidence(moments, paths, this.stretches);
    /** The stretches that may each be several calls. Only their long parts that lie within one count as calls. */
    this.unclear = new Set(this.stretches.filter((stretch) => !evidence.isOneCall(stretch)));
    this.known = this.stretches.flatMap((stretch) => {
      if (!this.unclear.has(stretch)) return [stretch];
      const parts = evidence.undividedParts(stretch).map((part) => ({ ...part, length: moments.seenFor(part) }));
      return parts.filter(({ length }) => length > moments.margin);
    });
    const isLone = (/** @type {Run} */ { from, to }) => to === from + 1 && !evidence.isBlocked(from);
    this.areMostlyMissed = 2 * this.stretches.filter(isLone).length > this.stretches.length;
  }

  /**
   * From the shortest call to the longest, with the empty bins between.
   * @param {(sample: number) => boolean} isSelected Of the first sample of a call.
   * @returns {{ bins: Bin[], unclear: number }}
   */
  histogram(isSelected) {
    const counts = (/** @type {Run} */ { from }) => isSelected(this.moments.sample[from]);
    const bins = EDGES.slice(1).map((to, at) => ({ from: EDGES[at], to, count: 0 }));
    for (const { length } of this.known.filter(counts)) {
      const bin = bins.find(({ to }) => length < to);
      if (bin) bin.count++;
    }
    const [first, last] = [bins.findIndex(({ count }) => count), bins.findLastIndex(({ count }) => count)];
    return { bins: bins.slice(first, last + 1), unclear: [...this.unclear].filter(counts).length };
  }

  /**
   * How many calls have these lengths, and how many stretches the rest of the function's time has.
   * @param {Lengths} lengths
   * @param {(sample: number) => boolean} isSelected Of the first sample of a call.
   */
  count(lengths, isSelected) {
    const counts = (/** @type {Run} */ { from }) => isSelected(this.moments.sample[from]);
    const chosen = new Set(this.#lasting(lengths).filter(counts));
    return [chosen.size, this.stretches.filter((stretch) => !chosen.has(stretch) && counts(stretch)).length];
  }

  /**
   * The weights in the calls of these lengths, and those in the rest of the function's time.
   * @param {Lengths} lengths
   * @param {Float64Array} weights
   */
  split(lengths, weights) {
    const [chosen, others] = [new Float64Array(weights.length), new Float64Array(weights.length)];
    /** @param {Run[]} runs */
    const samplesOf = (runs) => runs.flatMap(momentsOf).map((at) => this.moments.sample[at]);
    for (const sample of samplesOf(this.stretches)) others[sample] = weights[sample];
    for (const sample of samplesOf(this.#lasting(lengths))) {
      [chosen[sample], others[sample]] = [weights[sample], 0];
    }
    return { chosen, others };
  }

  /** @param {Lengths} lengths */
  #lasting({ from, to }) {
    return this.known.filter(({ length }) => from <= length && length < to);
  }
}

/**
 * A stretch is a run of one thread's samples that are all in the function, under the same callers.
 * @param {Moments} moments
 * @param {Paths} paths
 */
function cut(moments, paths) {
  const callerAt = (/** @type {number} */ at) => paths.caller[moments.node[at]];
  const ticks = [...moments.state.keys()].filter((at) => moments.state[at] === RUNNING);
  const share = ticks.filter((at) => callerAt(at) !== OUTSIDE).length / Math.max(ticks.length, 1);
  // The unsampled running time beside a stretch is shared out as the samples are.
  /** @type {(at: number, gap: number | null) => number} */
  const beside = (at, gap) =>
    Math.floor(Math.min(gap ?? 0, moments.period) * (moments.state[at] === RUNNING ? Math.max(share, 0.5) : share));
  /** @type {Call[]} */
  const stretches = [];
  for (let from = 0, to = 1; to <= moments.sample.length; to++) {
    const after = moments.gapBefore(to);
    if (after !== null && callerAt(to) === callerAt(from)) continue;
    if (callerAt(from) !== OUTSIDE) {
      const edges = beside(from, moments.gapBefore(from)) + beside(to - 1, after);
      stretches.push({ from, to, length: moments.seenFor({ from, to }) + edges });
    }
    from = to;
  }
  return stretches;
}
