// Chooses a range of time, and a second one to compare it with.

import { Memory } from "#page/data/analysis.js";
import { spanText } from "#page/view.js";
import { showChosenCalls } from "#page/ui/call-histogram.js";
import { Surface, byId, clamp, element } from "#page/ui/dom.js";
import { clockText, durationText, momentText, weightText } from "#page/ui/format.js";
import { swatch } from "#page/ui/palette.js";
import { Bars, HeatMap } from "#page/ui/time-plots.js";
import { hideTooltip, showTooltip } from "#page/ui/tooltip.js";
/** @import { Analysis } from "#page/data/analysis.js" */
/** @import { Span } from "#page/data/selection.js" */
/** @import { Go } from "#page/view.js" */
/** @import { Palette } from "#page/ui/palette.js" */

export class Timeline {
  #memory = new Memory();
  #surface = new Surface("time-canvas", () => this.render());
  /** @type {{ key: "range" | "baseline", bin: number, moved: boolean } | null} */
  #drag = null;

  /**
   * @param {Analysis} analysis
   * @param {Go} go
   * @param {() => Palette} palette
   */
  constructor(analysis, go, palette) {
    this.analysis = analysis;
    this.go = go;
    this.palette = palette;
    byId("timeline").hidden = !analysis.profile.samples.times;
    byId("clear-range").onclick = () => go({ range: "" });
    byId("clear-baseline").onclick = () => go({ baseline: "" });
    byId("clear-calls").onclick = () => go({ calls: "" });
    byId("make-baseline").onclick = () => go({ baseline: analysis.view.range, range: "" });
    byId("make-stripe").onclick = () => go({ range: spanText(this.#stripe) });
    const { canvas } = this.#surface;
    canvas.onpointerdown = (event) => {
      if (event.button !== 0) return;
      const key = event.shiftKey && !analysis.profile.baseline && !analysis.chosenCalls ? "baseline" : "range";
      this.#drag = { key, bin: this.#binAt(event), moved: false };
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => {
      const drag = this.#drag;
      this.#drag = null;
      if (drag) go(drag.moved || event.type === "pointercancel" ? {} : { [drag.key]: this.#clicked(drag) });
    };
    canvas.onpointerleave = hideTooltip;
  }

  /**
   * Moves the range by its own length. Without one, takes the first or the last tenth of the recording.
   * @param {1 | -1} step
   */
  stepRange(step) {
    const { profile, range } = this.analysis;
    if (!profile.samples.times?.duration) return;
    // A stripe keeps to whole columns.
    const period = range?.stripe?.period ?? 1;
    const duration = Math.ceil(profile.samples.times.duration / period) * period;
    const length = range ? range.to - range.from : duration / 10;
    const from = clamp(range ? range.from + step * length : -step * duration, 0, duration - length);
    this.go({ range: spanText({ ...range, from, to: from + length }) });
  }

  get #plot() {
    const { profile, filtered, splitByCalls, search, view } = this.analysis;
    const [weights, surface] = [splitByCalls?.chosen ?? filtered, this.#surface];
    const make = () => new (view.plot === "heat" ? HeatMap : Bars)({ profile, weights, search, surface });
    return this.#memory.keep("plot", [weights, search, view.plot, surface.width, surface.height], make);
  }

  /** What a drag along a row of the heat map may have meant. */
  get #stripe() {
    const [plot, { range }] = [this.#plot, this.analysis];
    return plot instanceof HeatMap && range && !range.stripe ? plot.stripeOf(range) : null;
  }

  /**
   * A click takes a cell or a bar. On that same cell, or on any bar while there is a range, it clears the range.
   * @param {{ key: "range" | "baseline", bin: number }} click
   */
  #clicked({ key, bin }) {
    const [plot, present] = [this.#plot, this.analysis.view[key]];
    const own = spanText({ from: bin * plot.bin, to: (bin + 1) * plot.bin });
    return present === own || (present && plot instanceof Bars) ? "" : own;
  }

  /** @param {PointerEvent} event */
  #binAt(event) {
    return this.#plot.binAt(this.#surface.pointOf(event));
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const [drag, at, { bin, shown }] = [this.#drag, this.#binAt(event), this.#plot];
    const [first, last] = [drag?.bin ?? at, at].sort((a, b) => a - b);
    const span = { from: first * bin, to: (last + 1) * bin };
    if (drag && (drag.moved ||= first !== last)) this.go({ [drag.key]: spanText(span) }, "preview");
    const weight = shown.weights.slice(first, last + 1).reduce((sum, each) => sum + each, 0);
    const { unit, samples } = this.analysis.profile;
    const lines = [`${weightText(weight, unit)} ${shown.part}`];
    if (samples.times?.unixStartMs) lines.push(clockText(samples.times.unixStartMs + span.from / 1e6));
    const details = lines.map((line) => element("div", { className: "muted" }, line));
    showTooltip(event.clientX, event.clientY, [element("b", {}, rangeText(span)), ...details]);
  }

  render() {
    const { profile, view, range, baselineRange, filtered, search } = this.analysis;
    if (!profile.samples.times) return;
    byId("timeline").dataset.plot = view.plot;
    showChip("range", range);
    showChip("baseline", baselineRange);
    showChosenCalls(this.analysis);
    byId("make-baseline").hidden = !range || Boolean(baselineRange ?? profile.baseline ?? this.analysis.chosenCalls);
    byId("time-hint").textContent = this.#hint();
    const looks = [view.plot, this.palette(), this.#surface.canvas.clientWidth, devicePixelRatio];
    this.#memory.keep("picture", [filtered, search, view.range, view.baseline, view.calls, ...looks], () =>
      this.#paint(),
    );
    byId("make-stripe").hidden = this.#surface.width === 0 || !this.#stripe;
  }

  #hint() {
    const { profile, range, baselineRange } = this.analysis;
    if (profile.baseline) return range ? "of both recordings" : "Drag to select the same time of both recordings";
    if (range) return "";
    return baselineRange ? "Drag over the range to compare with the baseline" : "Drag to select a range of time";
  }

  /** @param {Bars | HeatMap} plot */
  #showScale(plot) {
    const { baseline, unit } = this.analysis.profile;
    const [caption, peak] = [`${baseline ? "After · " : ""}${plot.caption} · `, weightText(plot.peak, unit)];
    const scale =
      plot instanceof HeatMap
        ? [weightText(plot.least, unit), swatch(plot.ramp), `${peak} ${plot.shown.part}`]
        : [`peak ${peak}`];
    byId("time-scale").replaceChildren(caption, ...scale);
  }

  #paint() {
    const [{ range, baselineRange }, surface, palette] = [this.analysis, this.#surface, this.palette()];
    surface.clear();
    if (surface.width === 0) return;
    const plot = this.#plot;
    this.#showScale(plot);
    plot.paint(palette);
    if (range) {
      const outside = [...plot.shapeOf({ from: 0, to: range.from }), ...plot.shapeOf({ from: range.to, to: Infinity })];
      if (range.stripe && plot instanceof HeatMap && range.stripe.period === plot.period) {
        const { from, to, period } = range.stripe;
        for (const stripe of [
          { from: 0, to: from, period },
          { from: to, to: period, period },
        ]) {
          outside.push(...plot.shapeOf({ ...range, stripe }));
        }
      }
      for (const rectangle of outside) surface.fill(palette.color("veil"), ...rectangle);
    }
    this.#outline(baselineRange, palette.color("baseline"));
    this.#outline(range, palette.color("text"));
  }

  /**
   * @param {Span | null} span
   * @param {string} strokeStyle
   */
  #outline(span, strokeStyle) {
    const { context } = this.#surface;
    const rectangles = span ? this.#plot.shapeOf(span) : [];
    context.beginPath();
    for (const [x, y, width] of rectangles) {
      context.lineTo(x, y + 1);
      context.lineTo(x + width, y + 1);
    }
    for (const [x, y, width, height] of rectangles.reverse()) {
      context.lineTo(x + width, y + height);
      context.lineTo(x, y + height);
    }
    context.closePath();
    Object.assign(context, { lineWidth: 1.5, strokeStyle }).stroke();
  }
}

/** @param {Span} span */
function rangeText({ from, to }) {
  return `${momentText(from)} to ${momentText(to)}`;
}

/**
 * @param {string} name
 * @param {Span | null} span
 */
function showChip(name, span) {
  byId(`${name}-chip`).hidden = !span;
  if (!span) return;
  const { from, to, stripe } = span;
  const part = stripe ? `${rangeText(stripe)} of every ${durationText(stripe.period)}` : durationText(to - from);
  const text = `${rangeText(span)} (${part})`;
  Object.assign(byId(`${name}-text`), { textContent: text, title: text });
}
