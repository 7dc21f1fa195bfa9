// The sortable table of functions. It follows the filters, the range of time and the search.

import { Memory } from "#page/data/analysis.js";
import { isFunction, tabledLanguages } from "#page/data/functions.js";
import { byId, element } from "#page/ui/dom.js";
import { countText } from "#page/ui/format.js";
import { showRows, weightCell } from "#page/ui/function-rows.js";
/** @import { RowContext } from "#page/ui/function-rows.js" */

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
    const choices = [{ kind: "", name: "All" }, ...tabledLanguages(context.analysis.profile)];
    this.languageButtons = choices.map(({ kind, name }) => {
      const title = kind && `Self includes the native code that a ${name} function called`;
      const onclick = () => context.go({ language: kind }, "replace");
      return element("button", { value: kind, title, onclick }, `${name} functions`);
    });
    byId("languages").append(...this.languageButtons);
    byId("languages").hidden = choices.length === 1;
  }

  /** A column, after a minus if its order is turned round. */
  get #sort() {
    return this.context.analysis.view.sort;
  }

  render() {
    const { listed, change, search, language } = this.context.analysis;
    for (const button of this.languageButtons) button.ariaPressed = `${button.value === (language?.kind ?? "")}`;
    this.#memory.keep("rows", [listed, search, this.#sort], () => {
      const names = this.#sortedNames();
      byId("sort-name").textContent = countText(names.length, "function");
      byId("sort-self").textContent = change ? "Δ Self" : "Self";
      byId("sort-total").textContent = change ? "Δ Total" : "Total";
      for (const column of COLUMNS) {
        const order = this.#sort.startsWith("-") === (column === "name") ? "descending" : "ascending";
        byId(`sort-${column}`).parentElement?.setAttribute("aria-sort", this.#sort.endsWith(column) ? order : "none");
      }
      this.#show(names, ROWS_AT_ONCE);
      byId("function-list").scrollTop = 0;
    });
    this.#markPicked();
  }

  #markPicked() {
    for (const row of byId("function-rows").querySelectorAll("tr")) {
      row.classList.toggle("picked", row.dataset.name === `${this.context.analysis.picked}`);
    }
  }

  #sortedNames() {
    const { profile, listed, change, search } = this.context.analysis;
    const { total } = listed.after;
    const names = [...profile.names.keys()].filter(
      (name) =>
        isFunction(profile, name) &&
        total[name] + (listed.before?.total[name] ?? 0) > 0 &&
        (!search || search.names[name]),
    );
    const column = this.#sort.endsWith("total") ? "total" : "self";
    const sizes = listed.after[column].map((weight, name) =>
      change ? Math.abs(change.points(listed.before?.[column][name] ?? 0, weight)) : weight,
    );
    if (!this.#sort.endsWith("name")) names.sort((a, b) => sizes[b] - sizes[a] || total[b] - total[a]);
    return this.#sort.startsWith("-") ? names.reverse() : names;
  }

  /**
   * @param {number[]} names
   * @param {number} shown
   */
  #show(names, shown) {
    const { analysis } = this.context;
    const { after, before } = analysis.listed;
    showRows(this.context, byId("function-rows"), names.slice(0, shown), (name) =>
      /** @type {const} */ (["self", "total"]).map((column) =>
        weightCell(analysis, after[column][name], before?.[column][name] ?? 0),
      ),
    );
    this.#markPicked();
    const more = byId("more-functions");
    more.hidden = shown >= names.length;
    more.onclick = () => this.#show(names, shown + ROWS_AT_ONCE);
  }
}
