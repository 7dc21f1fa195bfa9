// Colours and labels the boxes.

import { Chart } from "#page/data/chart.js";
import { NO_NAME, STATES } from "#page/data/profile.js";
import { ROW_HEIGHT } from "#page/ui/graph-layout.js";
import { splitScope } from "#page/ui/names.js";
import { placeOf } from "#page/ui/palette.js";
/** @import { Analysis } from "#page/data/analysis.js" */
/** @import { Profile } from "#page/data/profile.js" */
/** @import { Box } from "#page/data/trees.js" */
/** @import { Surface } from "#page/ui/dom.js" */
/** @import { Layout } from "#page/ui/graph-layout.js" */
/** @import { Palette } from "#page/ui/palette.js" */

/** @typedef {[color: string, share: number][]} Stripes */

const LABEL_MARGIN = 5;
const NARROWEST_LABELLED = 30;
/** In pixels. Narrower ones would only make a pattern. */
const NARROWEST_PAUSE = 4;
const FADED = 0.36;

/**
 * @param {Profile} profile
 * @param {Box} box
 */
export function boxName(profile, box) {
  return box.name === NO_NAME ? "all" : profile.names[box.name];
}

/** Paints one layout, and remembers colours and labels for the next time. */
export class Painter {
  /** @type {Map<Box, string>} */
  #labels = new Map();
  /** @type {Map<Box, Stripes>} */
  #boxStripes = new Map();
  /** @type {Map<number, Stripes>} */
  #siteStripes = new Map();
  /** @type {Map<Box, [x: number, width: number][]>} */
  #pauses = new Map();

  /**
   * @param {Analysis} analysis
   * @param {Layout} layout
   * @param {Surface} surface
   * @param {Palette} palette
   */
  constructor({ profile, tree, search, change, states }, layout, surface, palette) {
    this.subject = { profile, tree, search, change, states };
    this.layout = layout;
    this.surface = surface;
    this.palette = palette;
  }

  /**
   * @param {number} depth
   * @param {number} y
   * @param {number | null} lit The function whose every occurrence stands out.
   */
  paintRow(depth, y, lit) {
    const { layout, surface, palette } = this;
    const { context } = surface;
    const { profile, search } = this.subject;
    context.font = "12px system-ui, sans-serif";
    for (const box of layout.rows[depth]) {
      const [x, full] = [layout.leftOf(box), layout.widthOf(box)];
      const width = full > 2.5 ? full - 1 : full;
      const isFaded = box.name !== lit && (depth < layout.zoomed.depth || (search !== null && !search.names[box.name]));
      context.globalAlpha = isFaded ? FADED : 1;
      let left = x;
      const stripes = this.#stripesOf(box);
      for (const [color, share] of stripes) {
        surface.fill(box.name === lit ? palette.color("lit") : color, left, y, width * share, ROW_HEIGHT - 1);
        left += width * share;
      }
      if (box.name !== lit) this.#paintPauses(box, y);
      if (width < NARROWEST_LABELLED) continue;
      const label = remembered(this.#labels, box, () => this.#fit(boxName(profile, box), width - 2 * LABEL_MARGIN));
      context.globalAlpha = 1;
      const isPale = isFaded || stripes[0][0] === palette.color("same");
      context.fillStyle = palette.color(box.name === lit ? "lit-label" : isPale ? "faded-label" : "label");
      context.fillText(label, surface.snap(x + LABEL_MARGIN), surface.snap(y + ROW_HEIGHT / 2));
    }
    context.globalAlpha = 1;
  }

  /**
   * @param {Box} box
   * @param {number} y
   */
  outline(box, y) {
    const { layout, surface } = this;
    const context = Object.assign(surface.context, { lineWidth: 1.5, strokeStyle: this.palette.color("text") });
    const width = Math.max(layout.widthOf(box) - 2, 1);
    context.strokeRect(surface.snap(layout.leftOf(box)) + 0.5, surface.snap(y) + 0.25, width, ROW_HEIGHT - 1.5);
  }

  /**
   * Fades the times at which a box of a chart has no sample.
   * @param {Box} box
   * @param {number} y
   */
  #paintPauses(box, y) {
    const [{ tree }, { zoomed, scale }] = [this.subject, this.layout];
    if (!(tree instanceof Chart) || box.depth < Math.max(zoomed.depth, 1)) return;
    const pauses = remembered(this.#pauses, box, () =>
      tree.piecesOf(box).flatMap(({ to }, at, pieces) => {
        const width = ((pieces[at + 1]?.from ?? to) - to) * scale;
        return width < NARROWEST_PAUSE ? [] : [[(to - zoomed.start) * scale, width]];
      }),
    );
    for (const [x, width] of pauses) this.surface.fill(this.palette.color("pause"), x, y, width, ROW_HEIGHT - 1);
  }

  /**
   * @param {Box} box
   * @returns {Stripes}
   */
  #stripesOf(box) {
    const { palette } = this;
    const { profile, tree, search, change, states } = this.subject;
    if (change) {
      const shift = () => change.of(tree.weigh(box, change.before), tree.weigh(box, change.after));
      return remembered(this.#boxStripes, box, () => [[palette.ofShift(shift()), 1]]);
    }
    /** @param {string} color */
    const shade = (color) => palette.shade(color, placeOf(boxName(profile, box)));
    if (search?.names[box.name]) return [[palette.color("match"), 1]];
    if (states && tree instanceof Chart) {
      return remembered(this.#boxStripes, box, () =>
        this.#statesInTime(tree, box).map(([state, share]) => [
          state < 0 ? palette.color("thread") : shade(STATES[state]),
          share,
        ]),
      );
    }
    if (states) {
      return remembered(this.#boxStripes, box, () => {
        const shares = states.map((tally) => tree.weigh(box, tally) / box.width);
        return shares.flatMap((share, state) => (share > 0 ? [[shade(STATES[state]), share]] : []));
      });
    }
    if (box.name === NO_NAME) return [[palette.color("thread"), 1]];
    const { site } = tree.hottestSite(box);
    return remembered(this.#siteStripes, site, () => [[shade(profile.siteKind[site]), 1]]);
  }

  /**
   * From left to right, the state that takes most of each pixel, or -1, and the share of the box that it lasts for.
   * @param {Chart} chart
   * @param {Box} box
   */
  #statesInTime(chart, box) {
    const { start, width } = box.depth < this.layout.zoomed.depth ? this.layout.zoomed : box;
    const pixels = Math.max(Math.round(this.layout.widthOf(box)), 1);
    const times = new Float64Array(pixels * STATES.length);
    for (const { sample, from, to } of chart.piecesOf(box)) {
      const [left, right] = [((from - start) * pixels) / width, ((to - start) * pixels) / width];
      const state = chart.profile.samples.waits?.state[sample] ?? 0;
      for (let pixel = Math.max(Math.floor(left), 0); pixel < Math.min(right, pixels); pixel++) {
        times[pixel * STATES.length + state] += Math.min(right, pixel + 1) - Math.max(left, pixel);
      }
    }
    /** @type {[state: number, share: number][]} */
    const runs = [];
    for (let at = 0; at < times.length; at += STATES.length) {
      const own = times.subarray(at, at + STATES.length);
      const [state, last] = [own.findIndex((time) => time > 0 && time === Math.max(...own)), runs.at(-1)];
      if (last?.[0] === state) last[1] += 1 / pixels;
      else runs.push([state, 1 / pixels]);
    }
    return runs;
  }

  /**
   * The whole name, or else the part after its scope, or else the start of that.
   * @param {string} name
   * @param {number} room
   */
  #fit(name, room) {
    /** @param {string} text */
    const widthOf = (text) => this.surface.context.measureText(text).width;
    if (widthOf(name) <= room) return name;
    const [, own] = splitScope(name);
    const width = widthOf(own);
    if (width <= room) return own;
    const letters = [...own];
    for (let count = Math.floor((letters.length * room) / width) - 1; count > 1; count--) {
      const text = `${letters.slice(0, count).join("")}…`;
      if (widthOf(text) <= room + LABEL_MARGIN / 2) return text;
    }
    return "";
  }
}

/**
 * @template Key, Value
 * @param {Map<Key, Value>} values
 * @param {Key} key
 * @param {() => NoInfer<Value>} make
 */
function remembered(values, key, make) {
  let value = values.get(key);
  if (value === undefined) values.set(key, (value = make()));
  return value;
}
