// Decides whether a stretch is one call or may be several. `src/analysis/calls/evidence.rs` explains each rule.

import { BLOCKED, momentsOf, RUNNING } from "#page/data/moments.js";
import { OUTSIDE } from "#page/data/paths.js";
/** @import { Moments, Run } from "#page/data/moments.js" */
/** @import { Paths } from "#page/data/paths.js" */

const CHANCE = 0.01;
const RARE = 0.25;
const REGULAR = 0.9;
const FEWEST_STRETCHES = 8;
const NEGLIGIBLE_SAMPLES = 2;

export class Evidence {
  /**
   * @param {Moments} moments
   * @param {Paths} paths
   * @param {Run[]} stretches
   */
  constructor(moments, paths, stretches) {
    this.moments = moments;
    this.paths = paths;
    this.stretchCount = stretches.length;
    const [takers, latest] = [paths.all.map(() => 0), paths.all.map(() => -1)];
    /** @type {Map<number, number>} */
    const once = new Map();
    stretches.forEach((stretch, index) => {
      const all = momentsOf(stretch);
      for (const at of all) {
        for (let path = this.#path(at); path !== OUTSIDE && latest[path] !== index; path = paths.all[path].parent) {
          takers[path]++;
          latest[path] = index;
        }
      }
      for (const [stack, count] of this.#blocked(all)) if (count === 1) once.set(stack, (once.get(stack) ?? 0) + 1);
    });
    const areEnough = stretches.length >= FEWEST_STRETCHES;
    this.shares = takers.map((count) => count / stretches.length);
    /** @type {(number | undefined)[]} */
    this.rareRoots = [];
    paths.all.forEach(({ parent }, path) => {
      this.rareRoots.push(this.rareRoots[parent] ?? (areEnough && this.shares[path] <= RARE ? path : undefined));
    });
    this.marks = [...once].filter(([, count]) => areEnough && count >= REGULAR * stretches.length).map(([it]) => it);
    const ticks = moments.node.filter((_, at) => moments.state[at] === RUNNING);
    const inside = ticks.filter((node) => paths.path[node] !== OUTSIDE).length;
    this.shareOfCallers = (inside + 1) / (Math.max(ticks.filter((node) => paths.hasCaller[node]).length, inside) + 1);
  }

  /** @param {Run} stretch */
  isOneCall(stretch) {
    const [{ moments }, all] = [this, momentsOf(stretch)];
    const blocked = this.#blocked(all);
    const most = this.marks.reduce((count, mark) => Math.max(count, blocked.get(mark) ?? 0), 0);
    if (most > 0) return most === 1;
    const stay = this.#rareStays(stretch)
      .sort((a, b) => moments.seenFor(a) - moments.seenFor(b))
      .at(-1);
    const rest = all.filter((at) => !stay || at < stay.from || at >= stay.to);
    if ([...this.#blocked(rest).values()].some((count) => count > 1)) return false;
    let [ticks, preemptions] = [0, 0];
    for (const at of rest) {
      if (moments.state[at] === RUNNING) ticks++;
      else if (moments.state[at] !== BLOCKED && !this.#isSequel(at)) preemptions += moments.count[at];
    }
    return (ticks <= NEGLIGIBLE_SAMPLES && preemptions <= 1) || this.#isNoAccident(this.shareOfCallers, ticks);
  }

  /**
   * The parts of a stretch that no return lies in: each stay on a rare path, and each single wait.
   * @param {Run} stretch
   */
  undividedParts(stretch) {
    const [{ state, count }, stays] = [this.moments, this.#rareStays(stretch)];
    /** @type {Run[]} */
    const parts = [];
    for (let from = stretch.from, next = 0; from < stretch.to;) {
      let to = from;
      if (stays[next]?.from <= from) {
        to = stays[next++].to;
      } else if (state[from] !== RUNNING && count[from] === 1 && !this.#isSequel(from)) {
        do to++;
        while (to < stretch.to && this.#isSequel(to));
      }
      if (to > from) parts.push({ from, to });
      from = Math.max(to, from + 1);
    }
    return parts;
  }

  /**
   * Whether a wait begins in which the thread was blocked.
   * @param {number} at
   */
  isBlocked(at) {
    return this.moments.state[at] === BLOCKED && !this.#isSequel(at);
  }

  /** @param {Run} stretch */
  #rareStays(stretch) {
    const rootAt = (/** @type {number} */ at) => this.rareRoots[this.#path(at)];
    /** @type {Run[]} */
    const stays = [];
    for (let from = stretch.from, to = from + 1; to <= stretch.to; to++) {
      const root = rootAt(from);
      if (to < stretch.to && rootAt(to) === root) continue;
      const sights = () => momentsOf({ from, to }).filter((at) => !this.#isSequel(at)).length;
      if (root !== undefined && this.#isNoAccident(this.shares[root], sights())) stays.push({ from, to });
      from = to;
    }
    return stays;
  }

  /**
   * @param {number} chance
   * @param {number} samples
   */
  #isNoAccident(chance, samples) {
    return this.stretchCount * chance ** Math.max(samples - 1, 0) < CHANCE;
  }

  /**
   * How often the thread blocked on each stack.
   * @param {number[]} some Moments.
   */
  #blocked(some) {
    const { node, count } = this.moments;
    /** @type {Map<number, number>} */
    const counts = new Map();
    for (const at of some.filter((each) => this.isBlocked(each))) {
      const stack = this.paths.stackOf(node[at]);
      counts.set(stack, (counts.get(stack) ?? 0) + count[at]);
    }
    return counts;
  }

  /**
   * A later piece of a wait, or the time on the run queue that ends it.
   * @param {number} at
   */
  #isSequel(at) {
    const [{ state, count }, { all, profile }] = [this.moments, this.paths];
    const isQueued = () => profile.names[all[this.#path(at)].name] === "[run queue]";
    return state[at] !== RUNNING && (count[at] === 0 || (count[at] === 1 && isQueued()));
  }

  /** @param {number} at */
  #path(at) {
    return this.paths.path[this.moments.node[at]];
  }
}
