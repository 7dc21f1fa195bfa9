// Hover details, zoom and search for the SVG flame graph, which is complete without them.
(() => {
  "use strict";

  /**
   * @typedef {object} Box
   * @property {SVGGElement} group
   * @property {Element} rect
   * @property {Element | null} text
   * @property {string} name
   * @property {string} figures What follows the name in the title.
   * @property {number} depth
   * @property {number} start In units of weight, like `width`.
   * @property {number} width
   * @property {number} index
   * @property {number} end The index after the last box that stands on this one.
   */

  const SVG = "http://www.w3.org/2000/svg";
  const BAR_HEIGHT = 56;
  const HINT = "Point at a box for details, and click to zoom.";

  const frames = /** @type {SVGGElement} */ (document.querySelector("#frames"));
  const svg = /** @type {SVGSVGElement} */ (frames.ownerSVGElement);
  const data = frames.dataset;
  const margin = Number(data.margin);
  const padding = Number(data.padding);
  const standsAlone = svg.parentNode === document;
  const height = svg.viewBox.baseVal.height + BAR_HEIGHT;
  /** Below 1 in a window that is narrower than the notes. */
  let shrunk = 1;
  let imageWidth = svg.viewBox.baseVal.width;

  const boxes = readBoxes();
  const root = boxes[0];
  if (!root) return;
  const whole = root.width;
  const boxOf = new Map(boxes.map((box) => [/** @type {Element} */ (box.group), box]));
  let zoomed = root;

  const holder = svg.appendChild(document.createElementNS(SVG, "foreignObject"));
  const bar = add(holder, "div", "bar");
  const details = add(bar, "span", "details");
  const lead = add(details, "span");
  const hoveredName = add(details, "b");
  const hoveredFigures = add(details, "span");
  const search = add(bar, "input", "search");
  const matched = add(bar, "span", "matched");
  const reset = add(bar, "button", "reset");
  const recolour = add(bar, "button", "recolour");
  let bySelf = data.bySelf === "true";

  /** @returns {Box[]} Each box comes before those that stand on it. */
  function readBoxes() {
    const groups = frames.querySelectorAll("g");
    /** @type {Box[]} */
    const open = [];
    return Array.from(groups, (group, index) => {
      const [depth = 0, start = 0, width = 0, nameLength = 0] = (group.dataset.box ?? "").split(" ").map(Number);
      const [title, rect = group, text = null] = group.children;
      const words = title?.textContent ?? "";
      const [name, figures] = [words.slice(0, nameLength), words.slice(nameLength)];
      const box = { group, rect, text, name, figures, depth, start, width, index, end: groups.length };
      for (const closed of open.splice(depth)) closed.end = index;
      open.push(box);
      return box;
    });
  }

  /**
   * @template {keyof HTMLElementTagNameMap} Tag
   * @param {Element} parent
   * @param {Tag} tag
   * @param {string} [id]
   * @returns {HTMLElementTagNameMap[Tag]}
   */
  function add(parent, tag, id) {
    const element = parent.appendChild(document.createElementNS("http://www.w3.org/1999/xhtml", tag));
    if (id) element.id = id;
    return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
  }

  /**
   * Where a name goes on after its last `::` or `/` outside brackets.
   * @param {string} name
   * @returns {number}
   */
  function lastPart(name) {
    let [depth, start] = [0, 0];
    for (const { 0: token, index } of name.matchAll(/[<([>)\]]|::(?=[^{<:])|\/(?=[^/].)/g)) {
      if (!"::/".includes(token)) depth = Math.max(0, depth + ("<([".includes(token) ? 1 : -1));
      else if (depth === 0) start = index + token.length;
    }
    return start;
  }

  /**
   * The rule by which prof shortened the names in this file.
   * @param {string} name
   * @param {number} columns
   * @returns {string}
   */
  function shorten(name, columns) {
    // Characters from here up are mostly two columns wide.
    const room = /[\u2e80-\uffdf]/.test(name) ? Math.floor(columns / 2) : columns;
    if (name.length <= room) return name;
    if (room < 3) return "";
    const last = name.slice(lastPart(name));
    return last.length < room ? `…${name.slice(1 - room)}` : `${last.slice(0, room - 1)}…`;
  }

  /**
   * @param {Box} box
   * @param {number} left
   * @param {number} pixels
   */
  function place(box, left, pixels) {
    box.rect.setAttribute("x", left.toFixed(2));
    box.rect.setAttribute("width", pixels.toFixed(2));
    box.group.classList.toggle("thin", pixels < Number(data.thin));
    const words = shorten(box.name, Math.floor((pixels - 2 * padding) / Number(data.character)));
    if (words && !box.text) {
      box.text = box.group.appendChild(document.createElementNS(SVG, "text"));
      box.text.setAttribute("y", String(Number(box.rect.getAttribute("y")) + Number(data.baseline)));
    }
    if (box.text) {
      box.text.setAttribute("x", (left + padding).toFixed(2));
      box.text.textContent = words;
    }
  }

  /** @param {Box} target */
  function zoom(target) {
    zoomed = target;
    const room = imageWidth - 2 * margin;
    const scale = room / target.width;
    for (const box of boxes) {
      const isAncestor = box.index < target.index && target.index < box.end;
      const isInside = target.index <= box.index && box.index < target.end;
      box.group.classList.toggle("ancestor", isAncestor);
      box.group.classList.toggle("hidden", !isAncestor && !isInside);
      if (isAncestor) place(box, margin, room);
      if (isInside) place(box, margin + (box.start - target.start) * scale, box.width * scale);
    }
    reset.hidden = target === root;
    highlight();
  }

  /**
   * Zooms, as a step that Back undoes.
   * @param {Box} target
   */
  function visit(target) {
    if (standsAlone && target !== zoomed) history.pushState(null, "", `#zoom=${target.index}`);
    zoom(target);
  }

  function zoomAsInAddress() {
    const target = boxes[Number(location.hash.match(/^#zoom=(\d+)$/)?.[1])] ?? root;
    if (standsAlone && target !== zoomed) zoom(target);
  }

  /**
   * By the rule of the HTML page: text, or a pattern between slashes.
   * @returns {{ matches: (name: string) => boolean, error?: string }}
   */
  function matcher() {
    const text = search.value.trim();
    const [, pattern, flags] = text.match(/^\/(.+)\/([gimsu]*)$/) ?? [];
    const keepsCase = !flags?.includes("i") && /\p{Lu}/u.test(pattern?.replace(/\\./g, "") ?? text);
    const hasText = (/** @type {string} */ name) => (keepsCase ? name : name.toLowerCase()).includes(text);
    if (!pattern) return { matches: hasText };
    try {
      const regex = new RegExp(pattern, flags.replace(/[gi]/g, "") + (keepsCase ? "" : "i"));
      return { matches: (name) => regex.test(name) };
    } catch (error) {
      return { matches: hasText, error: `${error}`.split(": ").at(-1)?.toLowerCase() };
    }
  }

  /**
   * The percentage of a box that lies on or under a match. Matches on top of each other count once.
   * @param {Box} within
   * @param {Box[]} outermost
   * @returns {string}
   */
  function share(within, outermost) {
    const overlapping = outermost.filter((box) => box.index < within.end && within.index < box.end);
    const weight = overlapping.reduce((sum, box) => sum + Math.min(box.width, within.width), 0);
    return `${((100 * weight) / within.width).toFixed(2)}%`;
  }

  function highlight() {
    const isSearching = search.value.trim() !== "";
    const { matches, error } = matcher();
    /** @type {Box[]} */
    const outermost = [];
    for (const box of boxes) {
      const isMatch = isSearching && !("heading" in box.group.dataset) && matches(box.name);
      box.group.classList.toggle("match", isMatch);
      if (isMatch && box.index >= (outermost.at(-1)?.end ?? 0)) outermost.push(box);
    }
    frames.classList.toggle("searching", isSearching);
    const ofAll = root ? share(root, outermost) : "";
    const ofView = zoomed.width === whole ? "" : ` of all, ${share(zoomed, outermost)} of this view`;
    const caveat = data.pruned === "true" ? " (not counting boxes too thin to draw)" : "";
    const result = error && outermost.length === 0 ? `Not a pattern: ${error}` : `Matched: ${ofAll}${ofView}${caveat}`;
    matched.textContent = matched.title = isSearching ? result : "";
  }

  /** @param {Box | undefined} box */
  function describe(box) {
    lead.textContent = box ? `${data.nameType} ` : HINT;
    hoveredName.textContent = box?.name ?? "";
    hoveredFigures.textContent = box?.figures ?? "";
  }

  function labelRecolour() {
    recolour.textContent = `Colour: change in ${bySelf ? "self" : "total"} share`;
  }

  function swapFills() {
    for (const { group, rect } of boxes) {
      const other = group.dataset.fill ?? "";
      group.dataset.fill = rect.getAttribute("fill") ?? "";
      rect.setAttribute("fill", other);
    }
    bySelf = !bySelf;
    labelRecolour();
  }

  /** Keeps the bar in the window, however tall the graph is. */
  function placeBar() {
    const bottom = standsAlone
      ? Math.min(height, (scrollY + (visualViewport?.height ?? innerHeight)) / shrunk)
      : height;
    holder.setAttribute("y", String(bottom - BAR_HEIGHT));
  }

  function fit() {
    const before = imageWidth;
    if (standsAlone && data.narrowest) {
      const room = Math.max(Math.floor(visualViewport?.width ?? innerWidth), 1);
      imageWidth = Math.max(Number(data.narrowest), room);
      shrunk = room / imageWidth;
    }
    svg.setAttribute("width", String(Math.round(imageWidth * shrunk)));
    svg.setAttribute("height", String(height * shrunk));
    svg.setAttribute("viewBox", `0 0 ${imageWidth} ${height}`);
    holder.setAttribute("width", String(imageWidth));
    holder.setAttribute("height", String(BAR_HEIGHT));
    if (imageWidth !== before) zoom(zoomed);
    placeBar();
  }

  /**
   * @param {Event} event
   * @returns {Box | undefined}
   */
  function boxAt(event) {
    const group = /** @type {Element} */ (event.target).parentElement;
    return group ? boxOf.get(group) : undefined;
  }

  frames.classList.add("live");
  frames.addEventListener("mouseover", (event) => describe(boxAt(event)));
  frames.addEventListener("mouseout", () => describe(undefined));
  // By the second click of a double one, another box is under the pointer.
  frames.addEventListener("click", (event) => event.detail > 1 || visit(boxAt(event) ?? zoomed));
  reset.textContent = "Reset zoom";
  reset.hidden = true;
  reset.addEventListener("click", () => visit(root));
  recolour.hidden = root.group.dataset.fill === undefined;
  recolour.addEventListener("click", swapFills);
  search.placeholder = "Text, or a /pattern/";
  search.setAttribute("aria-label", "Search");
  search.value = new URLSearchParams(location.search).get("s") ?? "";
  // Links to other tools' graphs hold a bare pattern.
  if (!boxes.map((box) => box.name).some(matcher().matches) && /^[^/]*[|$*^]/.test(search.value))
    search.value = `/${search.value}/`;
  search.addEventListener("input", highlight);
  addEventListener("keydown", (event) => {
    const isFind = event.key === "f" && (event.ctrlKey || event.metaKey);
    if (isFind || (event.key === "/" && event.target !== search)) {
      event.preventDefault();
      search.focus({ preventScroll: true });
      search.select();
    } else if (event.key === "Escape") {
      const view = search.value ? zoomed : root;
      search.value = "";
      search.blur();
      visit(view);
    }
  });
  addEventListener("popstate", zoomAsInAddress);
  addEventListener("scroll", placeBar);
  addEventListener("resize", fit);

  describe(undefined);
  labelRecolour();
  fit();
  // The first fit can bring a scroll bar, which takes some of the width.
  svg.getBoundingClientRect();
  fit();
  zoomAsInAddress();
  if (search.value) highlight();
  if (standsAlone && data.inverted !== "true") scrollTo(0, height);
})();
