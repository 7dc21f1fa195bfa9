// What the tooltip says about a box.

import { isFunction } from "#page/data/functions.js";
import { NO_NAME, STATES } from "#page/data/profile.js";
import { element } from "#page/ui/dom.js";
import { momentText, percentText, pointsText, weightText } from "#page/ui/format.js";
import { boxName } from "#page/ui/graph-paint.js";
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
  const name = element("div", { className: "name" }, boxName(analysis.profile, box));
  const places = box.name === NO_NAME ? [] : placesOf(analysis.profile, analysis.tree.mainSite(box));
  const rows = figuresOf(analysis, box).map(([label, ...cells]) =>
    element("tr", {}, element("th", {}, label), ...cells.map((cell) => element("td", {}, cell))),
  );
  return [name, ...places, element("table", {}, ...rows)];
}

/**
 * A site's module, kind and source line.
 * @param {Profile} profile
 * @param {number} site
 */
function placesOf(profile, site) {
  const [module, file] = [profile.siteModule[site], profile.siteFile[site]].map((path) => profile.paths[path ?? -1]);
  const line = profile.siteLine[site];
  const kind = profile.siteKind[site];
  const note = KIND_NOTES[kind] ?? profile.languages.find((language) => language.kind === kind)?.name;
  const origin = [module, note].filter(Boolean).join(" · ");
  const texts = [origin, file && line ? `${file}:${line}` : file];
  return texts.filter(Boolean).map((text) => element("div", { className: "place" }, text));
}

/**
 * @param {Analysis} analysis
 * @param {Box} box
 */
function figuresOf(analysis, box) {
  const { profile, tree, after, change, states, order, zoomed, range } = analysis;
  const { unit } = profile;
  /** @type {(label: string, weight: number, tally?: Tally) => string[]} */
  const row = (label, weight, tally = after) => [label, percentText(tally.share(weight)), weightText(weight, unit)];
  const total = tree.weigh(box, after);
  if (change) {
    const before = tree.weigh(box, change.before);
    const { points, isNoise } = change.of(before, total);
    const note = isNoise ? "points, within noise" : "points";
    return [row("Before", before, change.before), row("After", total), ["Change", pointsText(points), note]];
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
  if (order === "time") {
    const { time, waits } = profile.samples;
    const [first, last] = [box.items[0], box.items[box.items.length - 1]];
    const [from, to] = [time[first], time[last] + (waits?.length[last] ?? 0)];
    const [start, end] = [Math.max(from, range?.from ?? 0), Math.min(to, range?.to ?? Infinity)];
    rows.push(["Sampled", momentText(start), `to ${momentText(end)}`]);
  }
  return rows;
}
