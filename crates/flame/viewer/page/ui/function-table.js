// The sortable table of functions. It follows the filters, the range of time and the search.

import { Memory } from "../data/analysis.js";
import { isFunction } from "../data/functions.js";
import { byId, element } from "./dom.js";
import { countText, percentText, pointsText, splitScope, weightText } from "./format.js";
import { swatch } from "./palette.js";
/** @import { Analysis } from "../data/analysis.js" */
/** @import { Go } from "../view.js" */

/** @typedef {{ analysis: Analysis, go: Go, light: (name: number | null) => void }} RowContext */

const ROWS_AT_ONCE = 100;
const COLUMNS = ["self", "total", "name"];

export class FunctionTable {
  #memory = new Memory();

  /** @param {RowContext} context */
  constructor(context) {
    this.context = context;
    for (const column of COLUMNS) {
      const sort = () => (this.#sort === column ? `-${column}` : column);
      byId(`sort-${column}`).onclick = () => context.go({ sort: sort() }, "replace");
    }
  }

  /** A column, after a minus if its order is turned round. */
  get #sort() {
    return this.context.analysis.view.sort;
  }

  render() {
    const { functions, change, search, picked } = this.context.analysis;
    this.#memory.keep("rows", [functions, change, search, this.#sort], () => {
      const names = this.#sortedNames();
      byId("sort-name").textContent = countText(names.length, "function");
      byId("sort-self").textContent = change ? "Δ Self" : "Self";
      byId("sort-total").textContent = change ? "Δ Total" : "Total";
      for (const column of COLUMNS) {
        const order = this.#sort.startsWith("-") === (column === "name") ? "descending" : "ascending";
        byId(`sort-${column}`).parentElement?.setAttribute("aria-sort", this.#sort.endsWith(column) ? order : "none");
      }
      byId("function-rows").replaceChildren();
      this.#showMore(names, 0);
    });
    for (const row of byId("function-rows").querySelectorAll("tr")) {
      row.classList.toggle("picked", row.dataset.name === `${picked}`);
    }
  }

  #sortedNames() {
    const { profile, functions, change, search } = this.context.analysis;
    const { total } = functions;
    const names = [...profile.names.keys()].filter(
      (name) =>
        isFunction(profile, name) &&
        total[name] + (change?.functionsBefore.total[name] ?? 0) > 0 &&
        (!search || search.names[name]),
    );
    const column = this.#sort.endsWith("total") ? "total" : "self";
    const sizes = functions[column].map((weight, name) =>
      change ? Math.abs(change.points(change.functionsBefore[column][name], weight)) : weight,
    );
    if (!this.#sort.endsWith("name")) names.sort((a, b) => sizes[b] - sizes[a] || total[b] - total[a]);
    return this.#sort.startsWith("-") ? names.reverse() : names;
  }

  /**
   * @param {number[]} names
   * @param {number} shown
   */
  #showMore(names, shown) {
    const { analysis } = this.context;
    const { functions, change } = analysis;
    const rows = names.slice(shown, shown + ROWS_AT_ONCE).map((name) => {
      const cells = /** @type {const} */ (["self", "total"]).map((column) =>
        weightCell(analysis, functions[column][name], change?.functionsBefore[column][name] ?? 0),
      );
      return functionRow(this.context, name, cells);
    });
    byId("function-rows").append(...rows);
    const more = byId("more-functions");
    more.hidden = shown + ROWS_AT_ONCE >= names.length;
    more.onclick = () => this.#showMore(names, shown + ROWS_AT_ONCE);
  }
}

/**
 * @param {RowContext} context
 * @param {number} name
 * @param {HTMLElement[]} cells
 */
export function functionRow({ analysis, go, light }, name, cells) {
  const { profile } = analysis;
  const title = profile.names[name];
  const [scope, own] = splitScope(title);
  const label = [element("span", { className: "scope" }, scope), element("span", {}, own)];
  // In a diff, orange and blue mean something else.
  const kind = analysis.change ? [] : [swatch(profile.siteKind[profile.nameSite[name]])];
  const button = element("button", { title }, ...kind, ...label);
  const row = element("tr", {}, ...cells, element("td", {}, button));
  row.dataset.name = `${name}`;
  row.onclick = () => go({ pick: analysis.picked === name ? "" : name.toString(36) });
  row.onpointerenter = () => light(name);
  row.onpointerleave = () => light(null);
  return row;
}

/**
 * A share over a bar, or in a diff the change in percentage points.
 * @param {Analysis} analysis
 * @param {number} weight
 * @param {number} weightBefore
 */
export function weightCell({ profile, after, change }, weight, weightBefore) {
  if (change) {
    const shift = change.of(weightBefore, weight);
    const title = `${percentText(shift.before)} to ${percentText(shift.after)}${shift.isNoise ? ", within noise" : ""}`;
    const className = shift.isNoise || shift.points === 0 ? "muted" : shift.points > 0 ? "more" : "less";
    return element("td", { title, className }, pointsText(shift.points));
  }
  const share = after.share(weight);
  const cell = element("td", { title: weightText(weight, profile.unit), className: "share" }, percentText(share));
  cell.style.setProperty("--share", `${100 * share}%`);
  return cell;
}
