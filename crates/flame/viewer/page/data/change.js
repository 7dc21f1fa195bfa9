// Compares two tallies, and judges noise as `prof diff` does.

import { isFunction, sumFunctions } from "#page/data/functions.js";
/** @import { FunctionSums } from "#page/data/functions.js" */
/** @import { Tally } from "#page/data/tally.js" */

const FALSE_ALARM_RATE = 0.01;

/** @typedef {{ before: number, after: number, points: number, isNoise: boolean }} Shift Shares are from 0 to 1. */

export class Change {
  /**
   * @param {Tally} before
   * @param {Tally} after
   * @param {FunctionSums} functionsAfter
   */
  constructor(before, after, functionsAfter) {
    const { profile } = after;
    this.before = before;
    this.after = after;
    this.functionsBefore = sumFunctions(before);
    const totals = this.functionsBefore.total.map((total, name) => total + functionsAfter.total[name]);
    const functionCount = totals.filter((total, name) => total > 0 && isFunction(profile, name)).length;
    this.leastChance = FALSE_ALARM_RATE / 2 / Math.max(functionCount, 1);
    this.judgesNoise = profile.counted;
  }

  /**
   * @param {number} before A weight.
   * @param {number} after
   */
  points(before, after) {
    return 100 * (this.after.share(after) - this.before.share(before));
  }

  /**
   * @param {number} before A weight.
   * @param {number} after
   * @returns {Shift}
   */
  of(before, after) {
    const points = this.points(before, after);
    const isNoise =
      this.judgesNoise && !isRarerThan(this.leastChance, [before, after], [this.before.all, this.after.all]);
    return { before: this.before.share(before), after: this.after.share(after), points, isNoise };
  }
}

/**
 * Fisher's exact test: whether the chance of a change at least as large, in the same direction, is below `least`.
 * @param {number} least
 * @param {number[]} hits Before and after.
 * @param {number[]} samples
 */
export function isRarerThan(least, hits, samples) {
  const [gained, lost] = hits[1] * samples[0] > hits[0] * samples[1] ? [1, 0] : [0, 1];
  const [high, highAll, low, lowAll] = [hits[gained], samples[gained], hits[lost], samples[lost]];
  let term = Math.exp(logChoose(highAll, high) + logChoose(lowAll, low) - logChoose(highAll + lowAll, high + low));
  let tail = term;
  for (let [more, rest] = [high, low]; tail < least && term > tail * 1e-9; more++, rest--) {
    term *= ((highAll - more) * rest) / ((more + 1) * (lowAll - rest + 1));
    tail += term;
  }
  return tail < least;
}

/**
 * @param {number} all
 * @param {number} some
 */
function logChoose(all, some) {
  return logFactorial(all) - logFactorial(some) - logFactorial(all - some);
}

/**
 * By Stirling's series, which is exact enough from 8 on.
 * @param {number} n
 * @returns {number}
 */
function logFactorial(n) {
  if (n < 8) return n < 2 ? 0 : Math.log(n) + logFactorial(n - 1);
  return (n + 0.5) * Math.log(n) - n + Math.log(2 * Math.PI) / 2 + 1 / (12 * n) - 1 / (360 * n ** 3);
}
