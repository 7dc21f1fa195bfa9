// Derives everything that is shown from the profile and the view, and redoes only what a change of view affects.

import { Change } from "./change.js";
import { sumFunctions } from "./functions.js";
import { STATES } from "./profile.js";
import { Search } from "./search.js";
import { clipToSpan, filterSamples } from "./selection.js";
import { Tally } from "./tally.js";
import { Chart, ReversedTree, Tree } from "./trees.js";
import { parseSpan, parseZoom } from "../view.js";
/** @import { Profile } from "./profile.js" */
/** @import { View } from "../view.js" */

/** Holds the last value under each name, and makes it anew when one of its inputs has changed. */
export class Memory {
  /** @type {Map<string, { inputs: unknown[], value: unknown }>} */
  #entries = new Map();

  /**
   * @template T
   * @param {string} name
   * @param {unknown[]} inputs
   * @param {() => T} make
   */
  keep(name, inputs, make) {
    let entry = this.#entries.get(name);
    if (!entry || entry.inputs.some((input, at) => input !== inputs[at])) {
      this.#entries.set(name, (entry = { inputs, value: make() }));
    }
    return /** @type {T} */ (entry.value);
  }
}

export class Analysis {
  #memory = new Memory();

  /**
   * @param {Profile} profile
   * @param {View} view
   */
  constructor(profile, view) {
    this.profile = profile;
    this.view = view;
  }

  get range() {
    return this.profile.samples.times && parseSpan(this.view.range);
  }

  get baselineRange() {
    return this.profile.baseline ? null : this.profile.samples.times && parseSpan(this.view.baseline);
  }

  /** The weights of the samples that pass the filters, at any time. */
  get filtered() {
    const { profile, view } = this;
    const inputs = [view.process, view.thread, view.space, view.state];
    return this.#memory.keep("filtered", inputs, () => filterSamples(profile.samples, view));
  }

  /** The selected samples. */
  get after() {
    const { profile, filtered, range } = this;
    const make = () => new Tally(profile, profile.samples, clipToSpan(profile, filtered, range));
    return this.#memory.keep("after", [filtered, this.view.range], make);
  }

  /** The samples that they are compared with, if any. */
  get before() {
    const { profile, filtered, baselineRange } = this;
    const { samples, baseline } = profile;
    return this.#memory.keep("before", [filtered, this.view.baseline], () => {
      if (baseline) return new Tally(profile, baseline, filterSamples(baseline, this.view));
      return baselineRange && new Tally(profile, samples, clipToSpan(profile, filtered, baselineRange));
    });
  }

  get change() {
    const { after, before } = this;
    return this.#memory.keep("change", [after, before], () => before && new Change(before, after, this.functions));
  }

  /** The selected samples of each state, if the profile has waits. */
  get states() {
    const { after } = this;
    const { waits } = after.samples;
    const make = () => waits && STATES.map((_, state) => after.only((sample) => waits.state[sample] === state));
    return this.#memory.keep("states", [after], make);
  }

  /** How many threads the selected samples come from, and the one with the most weight. */
  get threads() {
    const { weights, samples } = this.after;
    return this.#memory.keep("threads", [weights], () => {
      /** @type {Map<number | null, number>} */
      const sums = new Map();
      weights.forEach((weight, sample) => {
        const tid = samples.threads[samples.thread[sample] ?? -1]?.tid ?? null;
        if (weight > 0) sums.set(tid, (sums.get(tid) ?? 0) + weight);
      });
      return { count: sums.size, busiest: [...sums].sort((a, b) => b[1] - a[1])[0]?.[0] ?? null };
    });
  }

  /** A chart is of one thread over time, so a diff has none. */
  get order() {
    const { order } = this.view;
    return order === "time" && (!this.profile.samples.times || this.before || this.threads.count > 1) ? "roots" : order;
  }

  get tree() {
    const { after, before, order } = this;
    const Kind = order === "time" ? Chart : order === "leaves" ? ReversedTree : Tree;
    return this.#memory.keep("tree", [after, before, Kind], () => new Kind({ after, before }));
  }

  get zoomed() {
    const { tree, view } = this;
    return this.#memory.keep("zoomed", [tree, view.zoom], () => tree.find(parseZoom(view.zoom)));
  }

  get search() {
    const { search } = this.view;
    return this.#memory.keep("search", [search], () => (search ? new Search(this.profile, search) : null));
  }

  get matched() {
    const { search, after } = this;
    return this.#memory.keep("matched", [search, after], () => search && search.matched(after));
  }

  get matchingBoxes() {
    const { search, tree } = this;
    return this.#memory.keep("matchingBoxes", [search, tree], () => search?.widestBoxes(tree) ?? []);
  }

  get functions() {
    const { after } = this;
    return this.#memory.keep("functions", [after], () => sumFunctions(after));
  }

  /** The name of the function whose callers and callees are shown. */
  get picked() {
    const name = Number.parseInt(this.view.pick, 36);
    return name >= 0 && name < this.profile.names.length ? name : null;
  }
}
