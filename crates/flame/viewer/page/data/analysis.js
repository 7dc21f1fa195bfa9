// Derives everything that is shown from the profile and the view, and redoes only what a change of view affects.

import { Calls } from "#page/data/calls.js";
import { Change } from "#page/data/change.js";
import { Chart } from "#page/data/chart.js";
import { sumFunctions, sumLanguage } from "#page/data/functions.js";
import { Moments } from "#page/data/moments.js";
import { STATES } from "#page/data/profile.js";
import { Search } from "#page/data/search.js";
import { clipToSpan, filterSamples, timeInside } from "#page/data/selection.js";
import { Tally, weighPerCall } from "#page/data/tally.js";
import { ReversedTree, Tree } from "#page/data/trees.js";
import { parseCalls, parseSpan, parseZoom } from "#page/view.js";
/** @import { Profile, Samples, Thread } from "#page/data/profile.js" */
/** @import { Span } from "#page/data/selection.js" */
/** @import { View } from "#page/view.js" */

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
    const { profile, chosenCalls, view } = this;
    return profile.baseline || chosenCalls ? null : profile.samples.times && parseSpan(view.baseline);
  }

  get #moments() {
    return this.#memory.keep("moments", [], () => Moments.of(this.profile));
  }

  /** The function and the lengths of the calls that are selected, and compared with its other calls. */
  get chosenCalls() {
    const calls = parseCalls(this.view.calls);
    return calls && calls.name < this.profile.names.length && this.#moments ? calls : null;
  }

  /** The weights in those calls and in the others, at any time. */
  get splitByCalls() {
    const { chosenCalls, filtered, view } = this;
    const calls = chosenCalls && this.#callsOf("chosenCalls", chosenCalls.name);
    return this.#memory.keep("split", [filtered, view.calls], () => chosenCalls && calls?.split(chosenCalls, filtered));
  }

  /** A call counts if it begins in the range, in a thread that passes the menus. */
  get #isOfCall() {
    const { profile, range, view } = this;
    return this.#memory.keep("isOfCall", [view.cgroup, view.process, view.thread, view.range], () => {
      const [{ time }, weights] = [profile.samples, filterSamples(profile.samples, { ...view, space: "", state: "" })];
      return (/** @type {number} */ sample) =>
        weights[sample] > 0 && (!range || timeInside(range, time[sample], time[sample] + 1) > 0);
    });
  }

  /** The lengths of the picked function's calls. */
  get histogram() {
    const { picked } = this;
    const calls = picked === null ? null : this.#callsOf("pickedCalls", picked);
    if (!calls) return null;
    const [{ moments, areMostlyMissed }, isOfCall] = [calls, this.#isOfCall];
    const make = () => ({ ...calls.histogram(isOfCall), margin: moments.margin, areMostlyMissed });
    return this.#memory.keep("histogram", [calls, isOfCall], make);
  }

  /**
   * @param {string} purpose
   * @param {number} name
   */
  #callsOf(purpose, name) {
    const moments = this.#moments;
    return this.#memory.keep(purpose, [name], () => moments && new Calls(this.profile, moments, name));
  }

  /** The weights of the samples that pass the menus, at any time. */
  get #chosen() {
    const { profile, view } = this;
    const inputs = [view.cgroup, view.process, view.thread, view.space, view.state];
    return this.#memory.keep("chosen", inputs, () => filterSamples(profile.samples, view));
  }

  /** The same, but in a chart only those of its thread. */
  get filtered() {
    const [chosen, charted, { thread }] = [this.#chosen, this.charted, this.profile.samples];
    return this.#memory.keep("filtered", [chosen, charted?.id], () => {
      if (!charted) return chosen;
      const isCharted = this.profile.samples.threads.map((each) => idOf(each) === charted.id);
      return chosen.map((weight, sample) => (isCharted[thread[sample] ?? -1] ? weight : 0));
    });
  }

  /** What the view selects, and what it compares that with. In two recordings, a range counts from the start of each. */
  get #sides() {
    const { profile, filtered, range, baselineRange, view, chosenCalls, splitByCalls: split } = this;
    const { samples, baseline, unit } = profile;
    /** @type {(side: Samples, weights: Float64Array, span: Span | null) => Tally} */
    const tally = (side, weights, span) => new Tally(profile, side, clipToSpan({ samples: side, unit }, weights, span));
    const selected = split?.chosen ?? filtered;
    const after = this.#memory.keep("selected", [selected, view.range], () => tally(samples, selected, range));
    const before = this.#memory.keep("compared", [selected, baseline || split ? view.range : view.baseline], () => {
      const others = split && tally(samples, split.others, range);
      if (others && chosenCalls) {
        const counts = this.#callsOf("chosenCalls", chosenCalls.name)?.count(chosenCalls, this.#isOfCall);
        if (counts && others.all > 0) weighPerCall([after, others], counts);
        return others.all > 0 ? others : null;
      }
      if (baseline) return tally(baseline, filterSamples(baseline, view), range);
      return baselineRange && tally(samples, filtered, baselineRange);
    });
    return { after, before };
  }

  /** The side that has no samples. Nothing can be compared with it, so the other then shows none either. */
  get emptySide() {
    const { after, before } = this.#sides;
    return after.all === 0 ? "after" : before?.all === 0 ? "before" : null;
  }

  /** The selected samples. */
  get after() {
    const [{ after }, { emptySide }] = [this.#sides, this];
    return this.#memory.keep("after", [after, emptySide], () => (emptySide ? after.only(() => false) : after));
  }

  /** The samples that they are compared with, if any. */
  get before() {
    const [{ before }, { emptySide }] = [this.#sides, this];
    return this.#memory.keep(
      "before",
      [before, emptySide],
      () => before && (emptySide ? before.only(() => false) : before),
    );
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

  /** The threads that pass the menus: first the one that ran longest in the range, not the one that waited longest. */
  get threads() {
    const [chosen, { profile, range }] = [this.#chosen, this];
    const { threads, thread, waits } = profile.samples;
    return this.#memory.keep("threads", [chosen, this.view.range], () => {
      const byId = new Map(
        threads.map((each) => [idOf(each), { id: idOf(each), thread: each, ran: 0, inRange: 0, weight: 0 }]),
      );
      const sums = threads.map((each) => byId.get(idOf(each)));
      clipToSpan(profile, chosen, range).forEach((inRange, sample) => {
        const sum = sums[thread[sample] ?? -1];
        if (!sum) return;
        sum.weight += chosen[sample];
        sum.inRange += inRange;
        if (!waits?.state[sample]) sum.ran += inRange;
      });
      const present = [...byId.values()].filter(({ weight }) => weight > 0);
      return present.sort((a, b) => b.ran - a.ran || b.inRange - a.inRange || b.weight - a.weight);
    });
  }

  /** The thread of the chart. It is no filter, so the other orders have all threads again. */
  get charted() {
    if (this.order !== "time") return undefined;
    return this.threads.find(({ id }) => id === this.view.charted) ?? this.threads.at(0);
  }

  /** A chart is of one thread over time, so a diff has none. */
  get order() {
    const { profile, baselineRange, chosenCalls, view } = this;
    const hasNoChart = !profile.samples.times || profile.baseline || baselineRange || chosenCalls;
    return view.order === "time" && hasNoChart ? "roots" : view.order;
  }

  /** @returns {Tree} */
  get tree() {
    const { after, before, order, range } = this;
    return this.#memory.keep("tree", [after, before, order], () => {
      if (order === "time") return new Chart(after, range);
      return new (order === "leaves" ? ReversedTree : Tree)({ after, before });
    });
  }

  get zoomed() {
    const { tree, view, after } = this;
    return this.#memory.keep("zoomed", [tree, view.zoom], () => {
      const keys = parseZoom(view.zoom);
      if (tree instanceof Chart && after.weights[tree.sampleOf(keys[keys.length - 1])] === 0) {
        // The range may have cut away only the start of the box.
        const whole = new Chart(new Tally(this.profile, this.profile.samples, this.filtered), null);
        const box = whole.find(keys);
        const rest = box.parent && whole.piecesOf(box).find(({ sample }) => after.weights[sample] > 0);
        return tree.find(keys.fill(rest?.sample ?? NaN));
      }
      return tree.find(keys);
    });
  }

  get search() {
    const search = this.view.search.trim();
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

  /** The language whose functions alone the table lists, if any. */
  get language() {
    return this.profile.languages.find(({ kind }) => kind === this.view.language);
  }

  /** The sums that the table lists. */
  get listed() {
    const { after, before, language, functions, change } = this;
    return this.#memory.keep("listed", [after, before, language], () => {
      if (!language) return { after: functions, before: change?.functionsBefore };
      return {
        after: sumLanguage(after, functions, language.kind),
        before: change ? sumLanguage(change.before, change.functionsBefore, language.kind) : undefined,
      };
    });
  }

  /** The name of the function whose callers and callees are shown. */
  get picked() {
    const name = Number.parseInt(this.view.pick, 36);
    return name >= 0 && name < this.profile.names.length ? name : null;
  }
}

/** @param {Thread} thread */
function idOf(thread) {
  return `${thread.tid ?? thread.name}`;
}
