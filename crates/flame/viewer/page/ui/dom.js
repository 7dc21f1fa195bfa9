// Elements and canvases. Text only ever goes into text nodes, so no name can become markup.

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function typedById(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no #${id}`);
  return found;
}

/** @param {string} id */
export function byId(id) {
  return typedById(id, HTMLElement);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[Tag], "style">>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties).append(...children);
  return made;
}

/** @param {string[]} texts A label, and its figures. */
export function figureRow([label, ...cells]) {
  return element("tr", {}, element("th", {}, label), ...cells.map((cell) => element("td", {}, cell)));
}

/** A canvas that is drawn on in CSS pixels, and is as sharp as the screen. */
export class Surface {
  width = 0;
  height = 0;
  #density = 1;

  /**
   * @param {string} id
   * @param {() => void} repaint Called when the size or the density of the screen changes.
   */
  constructor(id, repaint) {
    this.canvas = typedById(id, HTMLCanvasElement);
    this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    new ResizeObserver(repaint).observe(this.canvas);
    const watchDensity = () => {
      const density = matchMedia(`(resolution: ${devicePixelRatio}dppx)`);
      for (const react of [repaint, watchDensity]) density.addEventListener("change", react, { once: true });
    };
    watchDensity();
  }

  /** Takes the element's present size, and leaves the canvas empty. */
  clear() {
    const { canvas, context } = this;
    [this.width, this.height, this.#density] = [canvas.clientWidth, canvas.clientHeight, devicePixelRatio];
    // Browsers put each edge on the nearest pixel. A bitmap of any other size would be stretched, and blurred.
    const { left, right, top, bottom } = canvas.getBoundingClientRect();
    const [x0, x1, y0, y1] = [left, right, top, bottom].map((edge) => Math.round(edge * this.#density));
    const [width, height] = [x1 - x0, y1 - y0];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.setTransform(this.#density, 0, 0, this.#density, 0, 0);
    context.clearRect(0, 0, this.width, this.height);
    context.textBaseline = "middle";
  }

  /**
   * Rounds to whole pixels of the screen.
   * @param {number} length
   */
  snap(length) {
    return Math.round(length * this.#density) / this.#density;
  }

  /**
   * Fills whole pixels of the screen, and at least one.
   * @param {string} color
   * @param {number} x
   * @param {number} y
   * @param {number} width
   * @param {number} height
   */
  fill(color, x, y, width, height) {
    const [left, top, right, bottom] = [this.snap(x), this.snap(y), this.snap(x + width), this.snap(y + height)];
    const least = 1 / this.#density;
    this.context.fillStyle = color;
    this.context.fillRect(left, top, Math.max(right - left, least), Math.max(bottom - top, least));
  }

  /** @param {MouseEvent} event */
  pointOf(event) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  }
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}
