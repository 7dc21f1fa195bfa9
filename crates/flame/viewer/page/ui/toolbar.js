// The switches of the view, and the search field.

import { MOST_MATCHES } from "#page/data/search.js";
import { zoomText } from "#page/view.js";
import { byId, typedById } from "#page/ui/dom.js";
import { percentText, weightText } from "#page/ui/format.js";
/** @import { Analysis } from "#page/data/analysis.js" */
/** @import { Go } from "#page/view.js" */

export class Toolbar {
  /** A button of a switch has a key of the view as its name, and one of that key's values. */
  #switches = [...document.querySelectorAll(".switch button[name]")].filter(
    (each) => each instanceof HTMLButtonElement,
  );
  #search = typedById("search", HTMLInputElement);
  #wide = matchMedia("(min-width: 1100px)");
  #dark = matchMedia("(prefers-color-scheme: dark)");

  /**
   * @param {Analysis} analysis
   * @param {Go} go
   */
  constructor(analysis, go) {
    this.analysis = analysis;
    this.go = go;
    for (const button of this.#switches) button.onclick = () => go({ [button.name]: button.value });
    byId("order-time").onclick = () => go({ order: "time", baseline: "" });
    byId("order-time").hidden = !analysis.profile.samples.times || analysis.profile.baseline !== null;
    byId("table-button").onclick = () => {
      go({ table: this.showsTable ? "off" : "on" }, "replace");
      byId("functions").scrollIntoView({ block: "nearest" });
    };
    byId("theme-button").onclick = () => go({ theme: this.theme === "dark" ? "light" : "dark" }, "replace");
    for (const query of [this.#wide, this.#dark]) query.onchange = () => go({}, "preview");

    const search = this.#search;
    search.oninput = () => go({ search: search.value }, analysis.view.search && search.value ? "replace" : "push");
    search.onkeydown = (event) => {
      if (event.key === "Enter") this.stepMatch(event.shiftKey ? -1 : 1);
      if (event.key === "Escape") {
        go({ search: "" });
        search.blur();
      }
    };
    byId("previous-match").onclick = () => this.stepMatch(-1);
    byId("next-match").onclick = () => this.stepMatch(1);
  }

  get showsTable() {
    const { table } = this.analysis.view;
    return table ? table === "on" : this.#wide.matches;
  }

  get theme() {
    return this.analysis.view.theme || (this.#dark.matches ? "dark" : "light");
  }

  /** @param {1 | -1} step */
  stepMatch(step) {
    const { matchingBoxes: boxes, zoomed } = this.analysis;
    const at = boxes.indexOf(zoomed);
    const box = boxes.at(at < 0 ? Math.min(step, 0) : (at + step) % boxes.length);
    if (box) this.go({ zoom: zoomText(box) }, at < 0 ? "push" : "replace");
  }

  render() {
    /** @type {Record<string, string>} */
    const shown = { ...this.analysis.view, order: this.analysis.order };
    for (const button of this.#switches) button.ariaPressed = `${shown[button.name] === button.value}`;
    byId("table-button").ariaPressed = `${this.showsTable}`;
    byId("functions").hidden = !this.showsTable;
    document.documentElement.style.colorScheme = this.theme;
    if (this.#search.value !== shown.search) this.#search.value = shown.search;
    byId("match-steps").hidden = !this.analysis.search;
    byId("matched").textContent = this.#matchedText();
  }

  #matchedText() {
    const { search, matched, tree, zoomed, after, before, profile } = this.analysis;
    if (!search || !matched) return "";
    if (!search.findsAny) {
      if (search.error) return `Not a pattern: ${search.error}`;
      const seemsPattern = /^[^/].*[|$*]|^\^/.test(this.analysis.view.search);
      return `No function matches${seemsPattern ? ". For a pattern, write /…/" : ""}`;
    }
    const [part, whole] = [tree.weigh(zoomed, matched), tree.weigh(zoomed, after)];
    const share = `${percentText(whole > 0 ? part / whole : 0)} matched`;
    if (zoomed === tree.root) {
      const earlier = before && `${percentText(before.share(search.matched(before).all))} before`;
      return `${share} · ${earlier ?? weightText(part, profile.unit)}`;
    }
    const ofAll = `${share} here · ${percentText(after.share(matched.all))} of all`;
    const boxes = search.names[zoomed.name] ? this.analysis.matchingBoxes : [];
    if (!boxes.includes(zoomed)) return ofAll;
    return `${ofAll} · ${boxes.indexOf(zoomed) + 1} of ${boxes.length}${boxes.length === MOST_MATCHES ? "+" : ""}`;
  }
}
