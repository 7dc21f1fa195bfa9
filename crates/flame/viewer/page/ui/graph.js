// The flame graph: scrolling, pointing and zooming. The canvas fits the window, however deep the stacks are.

import { Memory } from "#page/data/analysis.js";
import { isFunction } from "#page/data/functions.js";
import { zoomText } from "#page/view.js";
import { boxDetails } from "#page/ui/box-details.js";
import { Surface, byId, clamp } from "#page/ui/dom.js";
import { Layout, ROW_HEIGHT } from "#page/ui/graph-layout.js";
import { Painter } from "#page/ui/graph-paint.js";
import { hideTooltip, showTooltip } from "#page/ui/tooltip.js";
/** @import { Analysis } from "#page/data/analysis.js" */
/** @import { Box } from "#page/data/trees.js" */
/** @import { Go } from "#page/view.js" */
/** @import { Palette } from "#page/ui/palette.js" */

/** So many callers of the zoomed box stay in sight when there is no room for all. */
const CALLERS_KEPT = 3;

export class Graph {
  #memory = new Memory();
  #scroller = byId("graph");
  #surface = new Surface("graph-canvas", () => this.render());
  /** How far the graph is scrolled away from its root, in pixels. */
  #offset = 0;
  /** @type {Box | null} The box under the pointer, or the one that the arrow keys reached. */
  #current = null;
  /** @type {Box | null} Where the arrow keys go on from, whatever the focus and the size of the graph do meanwhile. */
  #reached = null;
  /** @type {number | null} */
  #lit = null;
  /** The zoom on the screen. */
  #zoom = { key: "", depth: -1 };
  /** @type {Map<string, number>} The offset at which each earlier zoom was left. */
  #offsets = new Map();

  /**
   * @param {Analysis} analysis
   * @param {Go} go
   * @param {() => Palette} palette
   */
  constructor(analysis, go, palette) {
    this.analysis = analysis;
    this.go = go;
    this.palette = palette;
    const { canvas } = this.#surface;
    canvas.onpointermove = (event) => {
      this.#reached = null;
      this.#point(this.#boxAt(event), event.clientX, event.clientY);
    };
    canvas.onpointerleave = () => this.#point(null, 0, 0);
    canvas.onclick = (event) => {
      // By the second click of a double one, another box is under the pointer.
      if (event.detail > 1) return;
      this.#current = this.#boxAt(event);
      if (event.ctrlKey || event.metaKey) this.pickCurrent();
      else this.zoomToCurrent();
    };
    this.#scroller.onfocus = () => this.#showReached();
    this.#scroller.onblur = () => this.#point(null, 0, 0);
    this.#scroller.onscroll = () => {
      const offset = this.#flipped(this.#scroller.scrollTop);
      if (Math.abs(offset - this.#offset) < 1) return;
      this.#offset = clamp(offset, 0, this.#scrollable);
      this.#point(null, 0, 0);
      this.#paint();
    };
  }

  /**
   * Makes every occurrence of a function stand out.
   * @param {number | null} name
   */
  light(name) {
    if (name === this.#lit) return;
    this.#lit = name;
    this.#paint();
  }

  zoomToCurrent() {
    const box = this.#current ?? this.#reached;
    if (box) this.go({ zoom: zoomText(box) });
  }

  zoomOut() {
    const { parent } = this.analysis.zoomed;
    if (parent) this.go({ zoom: zoomText(parent) });
  }

  pickCurrent() {
    const { name } = this.#current ?? this.#reached ?? this.analysis.zoomed;
    if (isFunction(this.analysis.profile, name)) this.go({ pick: name.toString(36), table: "on" });
  }

  /** @param {"up" | "down" | "left" | "right"} direction */
  move(direction) {
    const layout = this.#layout;
    let box = layout.nearest(this.#current ?? this.#reached ?? layout.zoomed);
    if (direction === "left" || direction === "right") box = layout.beside(box, direction === "left" ? -1 : 1);
    else box = (direction === "down") === this.#isIcicle ? layout.widestChild(box) : (box.parent ?? box);
    this.#reached = box;
    this.#showReached();
  }

  #showReached() {
    if (!this.#reached || document.activeElement !== this.#scroller) return;
    const layout = this.#layout;
    const box = layout.nearest(this.#reached);
    const far = (box.depth + 1) * ROW_HEIGHT;
    this.#scrollTo(clamp(this.#offset, far - this.#surface.height, far - ROW_HEIGHT));
    const { left, top } = this.#surface.canvas.getBoundingClientRect();
    this.#point(box, left + layout.leftOf(box), top + this.#topOf(box.depth) + ROW_HEIGHT / 2);
  }

  render() {
    const layout = this.#layout;
    byId("graph-extent").style.height = `${layout.rows.length * ROW_HEIGHT}px`;
    this.#memory.keep("zoom", [layout.zoomed], () => this.#enter(layout.zoomed));
    this.#scrollTo(this.#offset);
    this.#memory.keep("current", [layout, this.#isIcicle, this.analysis.search], () => {
      this.#current = this.#lit = null;
      hideTooltip();
      this.#showReached();
    });
    this.#paint();
  }

  /** @param {Box} zoomed */
  #enter(zoomed) {
    const [left, { depth }] = [this.#zoom, zoomed];
    this.#offsets.set(left.key, this.#offset);
    this.#zoom = { key: `${this.analysis.order} ${zoomText(zoomed)}`, depth };
    const usual = depth === left.depth ? this.#offset : (depth - CALLERS_KEPT) * ROW_HEIGHT;
    this.#offset = this.#offsets.get(this.#zoom.key) ?? usual;
    this.#reached = null;
  }

  get #isIcicle() {
    return this.analysis.view.layout === "icicle";
  }

  get #layout() {
    const { tree, zoomed } = this.analysis;
    const width = this.#surface.canvas.clientWidth;
    return this.#memory.keep("layout", [zoomed, width], () => new Layout(tree, zoomed, width));
  }

  get #scrollable() {
    return this.#scroller.scrollHeight - this.#scroller.clientHeight;
  }

  /**
   * Turns a distance from the top into one from the root, and back.
   * @param {number} distance
   */
  #flipped(distance) {
    return this.#isIcicle ? distance : this.#scrollable - distance;
  }

  /** @param {number} offset */
  #scrollTo(offset) {
    this.#offset = clamp(offset, 0, this.#scrollable);
    this.#scroller.scrollTop = this.#flipped(this.#offset);
  }

  /** @param {number} depth */
  #topOf(depth) {
    const fromRoot = depth * ROW_HEIGHT - this.#offset;
    return this.#isIcicle ? fromRoot : this.#surface.height - fromRoot - ROW_HEIGHT;
  }

  /** @param {MouseEvent} event */
  #boxAt(event) {
    const { x, y } = this.#surface.pointOf(event);
    const fromRoot = this.#offset + (this.#isIcicle ? y : this.#surface.height - y);
    return this.#layout.boxAt(Math.floor(fromRoot / ROW_HEIGHT), x);
  }

  /**
   * @param {Box | null} box
   * @param {number} x
   * @param {number} y
   */
  #point(box, x, y) {
    const details = box && this.#memory.keep("details", [box], () => boxDetails(this.analysis, box));
    if (details) showTooltip(x, y, details, this.#scroller.getBoundingClientRect().right);
    else hideTooltip();
    if (box === this.#current) return;
    this.#current = box;
    this.#surface.canvas.style.cursor = box ? "pointer" : "";
    this.#lit = box?.name ?? null;
    this.#paint();
  }

  #paint() {
    const [{ analysis }, layout, surface, palette] = [this, this.#layout, this.#surface, this.palette()];
    surface.clear();
    const goesOn = this.#offset + surface.height < layout.rows.length * ROW_HEIGHT - 1;
    surface.canvas.dataset.goesOn = goesOn ? (this.#isIcicle ? "below" : "above") : "";
    if (layout.zoomed.width === 0) return;
    const make = () => new Painter(analysis, layout, surface, palette);
    const painter = this.#memory.keep("painter", [layout, palette, analysis.search], make);
    const last = Math.min((this.#offset + surface.height) / ROW_HEIGHT, layout.rows.length);
    for (let depth = Math.floor(this.#offset / ROW_HEIGHT); depth < last; depth++) {
      painter.paintRow(depth, this.#topOf(depth), this.#lit ?? analysis.picked);
    }
    if (this.#current) painter.outline(this.#current, this.#topOf(this.#current.depth));
  }
}
