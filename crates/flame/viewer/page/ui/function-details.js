// The callers and callees of the picked function.

import { Memory } from "#page/data/analysis.js";
import { isFunction, sumCalls } from "#page/data/functions.js";
import { byId, element } from "#page/ui/dom.js";
import { countText } from "#page/ui/format.js";
import { showRows, weightCell } from "#page/ui/function-rows.js";
/** @import { RowContext } from "#page/ui/function-rows.js" */

const MOST_CALLS = 200;

export class FunctionDetails {
  #memory = new Memory();

  /** @param {RowContext} context */
  constructor(context) {
    this.context = context;
    byId("clear-pick").onclick = () => context.go({ pick: "" });
  }

  render() {
    const { profile, picked, after, before } = this.context.analysis;
    byId("picked").hidden = picked === null;
    if (picked === null) return;
    this.#memory.keep("picked", [picked], () => byId("picked").scrollIntoView({ block: "nearest" }));
    this.#memory.keep("calls", [picked, after, before], () => {
      byId("picked-name").textContent = profile.names[picked];
      const hadFocus = byId("picked").contains(document.activeElement);
      const [calls, callsBefore] = [sumCalls(after, picked), before && sumCalls(before, picked)];
      for (const side of /** @type {const} */ (["callers", "callees"])) {
        this.#show(byId(side), calls[side], callsBefore?.[side]);
      }
      if (hadFocus && !byId("picked").contains(document.activeElement)) byId("clear-pick").focus();
    });
  }

  /**
   * @param {HTMLElement} table
   * @param {Float64Array} weights
   * @param {Float64Array} before
   */
  #show(table, weights, before = new Float64Array(weights.length)) {
    const { analysis } = this.context;
    const names = [...weights.keys()]
      .filter((name) => isFunction(analysis.profile, name) && weights[name] + before[name] > 0)
      .sort((a, b) => weights[b] - weights[a]);
    const cellsOf = (/** @type {number} */ name) => [weightCell(analysis, weights[name], before[name])];
    showRows(this.context, table, names.slice(0, MOST_CALLS), cellsOf);
    const left = names.length - MOST_CALLS;
    const note = left > 0 ? `and ${countText(left, "lighter function")}` : names.length === 0 && "none";
    if (note) table.append(element("tr", {}, element("td", {}), element("td", { className: "muted" }, note)));
  }
}
