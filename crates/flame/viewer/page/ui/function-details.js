// The callers and callees of the picked function.

import { Memory } from "../data/analysis.js";
import { isFunction, sumCalls } from "../data/functions.js";
import { byId, element } from "./dom.js";
import { countText } from "./format.js";
import { functionRow, weightCell } from "./function-table.js";
/** @import { RowContext } from "./function-table.js" */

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
    this.#memory.keep("calls", [picked, after, before], () => {
      byId("picked-name").textContent = profile.names[picked];
      const [calls, callsBefore] = [sumCalls(after, picked), before && sumCalls(before, picked)];
      for (const side of /** @type {const} */ (["callers", "callees"])) {
        byId(side).replaceChildren(...this.#rows(calls[side], callsBefore?.[side]));
      }
    });
  }

  /**
   * @param {Float64Array} weights
   * @param {Float64Array} before
   */
  #rows(weights, before = new Float64Array(weights.length)) {
    const { analysis } = this.context;
    const names = [...weights.keys()]
      .filter((name) => isFunction(analysis.profile, name) && weights[name] + before[name] > 0)
      .sort((a, b) => weights[b] - weights[a]);
    const rows = names
      .slice(0, MOST_CALLS)
      .map((name) => functionRow(this.context, name, [weightCell(analysis, weights[name], before[name])]));
    const left = names.length - rows.length;
    const note = left > 0 ? `and ${countText(left, "lighter function")}` : rows.length === 0 && "none";
    return note ? [...rows, element("tr", {}, element("td", {}), element("td", { className: "muted" }, note))] : rows;
  }
}
