// The samples in the order of threads and times, and what each adds to those before it.

import { STATES } from "#page/data/profile.js";
/** @import { Profile } from "#page/data/profile.js" */

/** @typedef {{ from: number, to: number }} Run Of moments; `to` is not part of it. */

export const [RUNNING, BLOCKED] = [STATES.indexOf("running"), STATES.indexOf("blocked")];
const USUAL_PERIOD = 10e6;
/** How far two rows of several waits each may be misplaced against each other. */
const SLACK = 4e6;

export class Moments {
  /**
   * Nothing unless the profile's time can be cut into calls.
   * @param {Profile} profile
   */
  static of({ samples, baseline, unit }) {
    const count = samples.waits?.count;
    return samples.waits && count && samples.times && !baseline && unit === "ns"
      ? new Moments(samples, { ...samples.waits, count })
      : null;
  }

  /**
   * @param {Profile["samples"]} samples
   * @param {{ state: number[], length: number[], count: number[] }} waits
   */
  constructor({ threads, thread, time, times, node, weight }, { state, length, count }) {
    const ids = threads.map(({ pid, tid, name }) => `${pid} ${tid ?? name}`);
    const lastRows = new Map(ids.map((id, row) => [id, row]));
    const who = thread.map((row) => lastRows.get(ids[row ?? -1]) ?? -1);
    const order = [...time.keys()].sort((a, b) => who[a] - who[b] || time[a] - time[b] || length[a] - length[b]);
    const column = (/** @type {ArrayLike<number>} */ values) => order.map((sample) => values[sample]);
    this.sample = order;
    this.who = column(who);
    this.start = column(time);
    /** A timer sample has none. */
    this.length = column(length);
    this.state = column(state);
    this.node = column(node);
    this.weight = column(weight);
    /** How many waits begin in each. */
    this.count = column(count);
    /** The time between two samples of a thread that runs, and how far a call's length may be from the truth. */
    this.period = times?.interval ?? USUAL_PERIOD;
    this.margin = 2 * this.period;
  }

  /**
   * The time since the moment before, if the same thread was recorded all the while.
   * @param {number} at
   */
  gapBefore(at) {
    if (at === 0 || this.who[at] !== this.who[at - 1]) return null;
    const gap = Math.max(this.start[at] - this.start[at - 1] - this.length[at - 1], 0);
    // A timer sample stands for all running time since the last one, even if some were lost.
    const ran = this.length[at] === 0 ? this.weight[at] : 0;
    return gap <= Math.max(this.margin, ran) + SLACK ? gap : null;
  }

  /** @param {Run} run */
  seenFor({ from, to }) {
    return this.start[to - 1] + this.length[to - 1] - this.start[from];
  }
}

/** @param {Run} run */
export function momentsOf({ from, to }) {
  return Array.from({ length: to - from }, (_, index) => from + index);
}
