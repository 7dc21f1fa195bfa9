// Two pictures of weight over time: bars, and a heat map in which each second is a column.

import { STATES } from "#page/data/profile.js";
import { clamp } from "#page/ui/dom.js";
import { durationText, momentText } from "#page/ui/format.js";
/** @import { Profile } from "#page/data/profile.js" */
/** @import { Search } from "#page/data/search.js" */
/** @import { Span } from "#page/data/selection.js" */
/** @import { Surface } from "#page/ui/dom.js" */
/** @import { Palette } from "#page/ui/palette.js" */

/**
 * @typedef {{ profile: Profile, weights: Float64Array, search: Search | null, surface: Surface }} PlotInput
 * @typedef {[x: number, y: number, width: number, height: number]} Rectangle
 */

const AXIS_HEIGHT = 18;
const HEAT_ROWS = 20;
/** The names of their colours, from the bottom of a bar to its top. */
const LAYERS = ["match", "plot-user", "plot-kernel", ...STATES];

/** Weight in equal bins of time. */
class Plot {
  /**
   * @param {PlotInput} input
   * @param {number} bin In nanoseconds.
   */
  constructor({ profile, weights, search, surface }, bin) {
    const { node, inKernel, time, waits, times } = profile.samples;
    this.surface = surface;
    this.width = surface.width;
    this.height = surface.height - AXIS_HEIGHT;
    this.bin = bin;
    this.count = Math.max(Math.round((times?.duration ?? 0) / bin), Math.floor(time[time.length - 1] / bin) + 1);
    this.layers = LAYERS.map(() => new Float64Array(this.count));
    const [match, user, kernel, ...states] = this.layers;
    weights.forEach((weight, sample) => {
      if (weight === 0) return;
      const own = waits ? states[waits.state[sample]] : inKernel[sample] ? kernel : user;
      const layer = search?.inside[node[sample]] ? match : own;
      const [start, length] = [time[sample] / bin, (waits?.length[sample] ?? 0) / bin];
      if (length === 0) layer[Math.floor(start)] += weight;
      for (let at = Math.floor(start); length > 0 && at < Math.min(start + length, this.count); at++) {
        layer[at] += (weight * (Math.min(at + 1, start + length) - Math.max(at, start))) / length;
      }
    });
    this.totals = this.layers.reduce((sums, layer) => sums.map((sum, at) => sum + layer[at]));
    /** The weights that the picture shows, and a word for them if they are only a part. */
    this.shown = { weights: this.totals, part: "" };
  }

  /**
   * @param {Palette} palette
   * @param {number} length The time from edge to edge.
   * @param {number} leastStep
   */
  paintAxis(palette, length, leastStep) {
    const { context } = this.surface;
    const step = Math.max(roundStep((length * 70) / this.width), leastStep);
    context.font = "11px system-ui, sans-serif";
    for (let time = 0; time < length; time += step) {
      const x = (this.width * time) / length;
      this.surface.fill(palette.color("faint"), x, this.height + 2, 1, 6);
      context.fillStyle = palette.color("muted");
      if (x < this.width - 40) context.fillText(momentText(time), x + 5, this.height + 11);
    }
  }
}

export class Bars extends Plot {
  /** @param {PlotInput} input */
  constructor(input) {
    const { times, time } = input.profile.samples;
    // Narrower bins would show the rhythm of the sampling, not that of the program.
    const bins = clamp(time.length / 8, 20, input.surface.width / 4);
    super(input, roundStep((times?.duration ?? 0) / bins));
    this.peak = largest(this.totals);
    this.caption = `${durationText(this.bin)} a bar`;
  }

  /** @param {{ x: number, y: number }} point */
  binAt({ x }) {
    return clamp(Math.floor((this.count * x) / this.width), 0, this.count - 1);
  }

  /**
   * @param {Span} span
   * @returns {Rectangle[]}
   */
  shapeOf({ from, to }) {
    const [left, right] = [from, to].map((time) => this.width * Math.min(time / (this.count * this.bin), 1));
    return left < right ? [[left, 0, right - left, this.height]] : [];
  }

  /** @param {Palette} palette */
  paint(palette) {
    const width = this.width / this.count;
    for (let at = 0; at < this.count; at++) {
      let y = this.height;
      this.layers.forEach((layer, index) => {
        if (layer[at] === 0) return;
        const height = ((this.height - 4) * layer[at]) / this.peak;
        y -= height;
        this.surface.fill(palette.color(LAYERS[index]), at * width, y, width - 1, height);
      });
    }
    this.paintAxis(palette, this.count * this.bin, this.bin);
  }
}

/** Time runs down each column, and then on to the next. */
export class HeatMap extends Plot {
  /** @param {PlotInput} input */
  constructor(input) {
    const duration = input.profile.samples.times?.duration ?? 0;
    const column = Math.max(roundStep((duration * 4) / input.surface.width), 1e9);
    super(input, column / HEAT_ROWS);
    this.period = column;
    const [matched, running] = ["match", "running"].map((name) => this.layers[LAYERS.indexOf(name)]);
    if (input.search) this.shown = { weights: matched, part: "matched" };
    // With its waits, a thread weighs the same in every cell.
    else if (largest(running) > 0) this.shown = { weights: running, part: "running" };
    this.peak = largest(this.shown.weights);
    // The first and the last cell are recorded only in part.
    this.least = this.shown.weights.subarray(1, -1).reduce((least, weight) => Math.min(least, weight), this.peak);
    if (this.least > 0.99 * this.peak) this.least = 0;
    this.ramp = input.search ? "heat-match" : "heat";
    this.columns = Math.ceil(this.count / HEAT_ROWS);
    this.cell = { width: this.width / this.columns, height: this.height / HEAT_ROWS };
    this.caption = `${durationText(column)} a column, ${durationText(this.bin)} a cell`;
  }

  /**
   * The last column has its rows like any other, even those after the end of the recording.
   * @param {{ x: number, y: number }} point
   */
  binAt({ x, y }) {
    const column = clamp(Math.floor(x / this.cell.width), 0, this.columns - 1);
    return column * HEAT_ROWS + clamp(Math.floor(y / this.cell.height), 0, HEAT_ROWS - 1);
  }

  /**
   * @param {Span} span
   * @returns {Rectangle[]}
   */
  shapeOf({ from, to, stripe }) {
    const { width, height } = this.cell;
    const rows = stripe?.period === this.period ? [stripe.from / this.bin, stripe.to / this.bin] : [0, HEAT_ROWS];
    return Array.from({ length: this.columns }, (_, column) => {
      const [top, bottom] = [from, to].map((time) => clamp(time / this.bin - column * HEAT_ROWS, rows[0], rows[1]));
      return /** @type {Rectangle} */ ([column * width, top * height, width, (bottom - top) * height]);
    }).filter((rectangle) => rectangle[3] > 0);
  }

  /**
   * The rectangle of cells that has the ends of a span at its corners, if they are in different columns.
   * @param {Span} span
   * @returns {Span | null}
   */
  stripeOf({ from, to }) {
    const [{ period }, cells] = [this, [Math.floor(from / this.bin), Math.ceil(to / this.bin) - 1]];
    const [first, last] = cells.map((cell) => Math.floor(cell / HEAT_ROWS));
    const [top, bottom] = cells.map((cell) => cell % HEAT_ROWS).sort((a, b) => a - b);
    if (first === last || bottom - top === HEAT_ROWS - 1) return null;
    const stripe = { from: top * this.bin, to: (bottom + 1) * this.bin, period };
    return { from: first * period, to: (last + 1) * period, stripe };
  }

  /** @param {Palette} palette */
  paint(palette) {
    const { width, height } = this.cell;
    this.shown.weights.forEach((weight, at) => {
      const place = Math.max(weight - this.least, 0) / (this.peak - this.least);
      const color = weight > 0 ? palette.shade(this.ramp, place) : palette.color("inset");
      this.surface.fill(color, Math.floor(at / HEAT_ROWS) * width, (at % HEAT_ROWS) * height, width - 1, height - 1);
    });
    this.paintAxis(palette, this.columns * HEAT_ROWS * this.bin, HEAT_ROWS * this.bin);
  }
}

/**
 * The next of 1, 2 and 5 times a power of ten nanoseconds.
 * @param {number} least
 * @param {number} finest A power of ten.
 */
export function roundStep(least, finest = 1e6) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, finest)));
  return power * ([1, 2, 5].find((factor) => power * factor >= least) ?? 10);
}

/** @param {Float64Array} weights */
function largest(weights) {
  return weights.reduce((most, weight) => Math.max(most, weight), 0);
}
