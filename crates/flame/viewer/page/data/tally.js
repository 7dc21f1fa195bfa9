// The one aggregation. Every number in every view is read from a tally.

/** @import { Profile, Samples } from "#page/data/profile.js" */

/** Running sums over the stacks. A subtree's stacks are a range, so its weight is one subtraction. */
export class Tally {
  /**
   * @param {Profile} profile
   * @param {Samples} samples
   * @param {Float64Array} weights For each sample.
   */
  constructor(profile, samples, weights) {
    const sums = new Float64Array(profile.stacks.nodes.length + 1);
    for (let sample = 0; sample < weights.length; sample++) {
      sums[samples.stack[sample] + 1] += weights[sample];
    }
    for (let stack = 1; stack < sums.length; stack++) sums[stack] += sums[stack - 1];
    this.profile = profile;
    this.samples = samples;
    this.weights = weights;
    this.sums = sums;
    this.all = sums[sums.length - 1];
    /** What a share is of. */
    this.whole = this.all;
    /** Its weights are of this many calls, where those are compared. */
    this.calls = 1;
  }

  /** @param {number} node */
  total(node) {
    const { stacks, nodes } = this.profile;
    return this.sums[stacks.before(nodes.end[node])] - this.sums[stacks.before(node)];
  }

  /** @param {number} node */
  self(node) {
    const { stacks } = this.profile;
    return this.sums[stacks.before(node + 1)] - this.sums[stacks.before(node)];
  }

  /** @param {number} weight */
  share(weight) {
    return this.whole > 0 ? weight / this.whole : 0;
  }

  /** @param {(sample: number) => boolean} wanted */
  only(wanted) {
    const weights = this.weights.map((weight, sample) => (wanted(sample) ? weight : 0));
    return new Tally(this.profile, this.samples, weights);
  }
}

/**
 * Has two sides compared by their time per call. By its share alone, what slows every call down would seem unchanged.
 * @param {Tally[]} sides
 * @param {number[]} calls How many each has.
 */
export function weighPerCall(sides, calls) {
  sides.forEach((side, at) => (side.calls = Math.max(calls[at], 1)));
  const longerMean = Math.max(...sides.map((side) => side.all / side.calls));
  for (const side of sides) side.whole = longerMean * side.calls;
}
