// What the tooltip says about a box.

import { Chart } from "#page/data/chart.js";
import { isFunction } from "#page/data/functions.js";
import { NO_NAME, STATES } from "#page/data/profile.js";
import { element, figureRow } from "#page/ui/dom.js";
import { momentText, percentText, pointsText, weightText } from "#page/ui/format.js";
import { boxName } from "#page/ui/graph-paint.js";
import { foldArguments } from "#page/ui/names.js";
/** @import { Analysis } from "#page/data/analysis.js" */
/** @import { Profile } from "#page/data/profile.js" */
/** @import { Tally } from "#page/data/tally.js" */
/** @import { Box } from "#page/data/trees.js" */

/** @type {Record<string, string>} */
const KIND_NOTES = {
  user: "",
  inlined: "inlined",
  kernel: "kernel",
  jit: "JIT",
  thread: "thread",
  marker: "frames are missing here",
};

/**
 * @param {Analysis} analysis
 * @param {Box} box
 */
export function boxDetails(analysis, box) {
  const whole = boxName(analysis.profile, box);
  const folded = foldArguments(whole);
  const names = [element("div", { className: "name" }, folded)];
  if (folded !== whole) names.push(element("div", { className: "place" }, whole));
  const places = box.name === NO_NAME ? [] : placesOf(analysis.profile, analysis.tree.hottestSite(box));
  return [...names, ...places, element("table", { className: "figures" }, ...figuresOf(analysis, box).map(figureRow))];
}

/**
 * A site's module, kind and source line.
 * @param {Profile} profile
 * @param {{ site: number, share: number }} hottest
 */
function placesOf(profile, { site, share }) {
  const [module, file] = [profile.siteModule[site], profile.siteFile[site]].map((path) => profile.paths[path ?? -1]);
  const line = profile.siteLine[site];
  const kind = profile.siteKind[site];
  const note = KIND_NOTES[kind] ?? profile.languages.find((language) => language.kind === kind)?.name;
  // The module of a language's functions is named after it.
  const origin = [...new Set([module, note])].filter(Boolean).join(" · ");
  const part = share < 1 ? ` has ${percentText(share)} of this box` : "";
  const texts = [origin, file && line ? `${file}:${line}${part}` : file];
  return texts.filter(Boolean).map((text) => element("div", { className: "place" }, text));
}

/**
 * @param {Analysis} analysis
 * @param {Box} box
 */
function figuresOf(analysis, box) {
  const { profile, tree, after, change, states, order, zoomed } = analysis;
  const { unit } = profile;
  /** @type {(label: string, weight: number, tally?: Tally) => string[]} */
  const row = (label, weight, tally = after) => [
    label,
    percentText(tally.share(weight)),
    weightText(weight / tally.calls, unit),
  ];
  const total = tree.weigh(box, after);
  if (change) {
    const before = tree.weigh(box, change.before);
    const { points, isNoise } = change.of(before, total);
    const note = isNoise ? "points, within noise" : "points";
    const [earlier, later] = analysis.chosenCalls ? ["Per other call", "Per chosen call"] : ["Before", "After"];
    return [row(earlier, before, change.before), row(later, total), ["Change", pointsText(points), note]];
  }
  const rows = [row("Total", total)];
  const self = tree.children(box).reduce((rest, child) => rest - tree.weigh(child, after), total);
  // Fractional weights leave a rounding error where there is no self time.
  if (order !== "leaves") rows.push(row("Self", self < total * 1e-9 ? 0 : self));
  if (zoomed.parent && box.depth > zoomed.depth) {
    rows.push(["Of the zoom", percentText(total / tree.weigh(zoomed, after)), ""]);
  }
  states?.forEach((tally, state) => rows.push(row(STATES[state], tree.weigh(box, tally))));
  if (isFunction(profile, box.name)) {
    const { functions } = analysis;
    rows.push(row("Total, all calls", functions.total[box.name]), row("Self, all calls", functions.self[box.name]));
  }
  if (tree instanceof Chart) {
    const { time, waits } = profile.samples;
    const [first, last] = [box.items[0], box.items[box.items.length - 1]].map((item) => tree.pieces[item]);
    const [from, to] = waits ? [first.from, last.to] : [time[first.sample], time[last.sample]];
    rows.push(["Sampled", momentText(from), `to ${momentText(to)}`]);
  }
  return rows;
}
