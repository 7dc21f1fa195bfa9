// The figures, callers and callees of the picked function.

import { Memory } from "#page/data/analysis.js";
import { isFunction, sumCalls } from "#page/data/functions.js";
import { byId, element, figureRow } from "#page/ui/dom.js";
import { countText, percentText, pointsText, weightText } from "#page/ui/format.js";
import { focusRows, showRows, weightCell } from "#page/ui/function-rows.js";
import { foldArguments } from "#page/ui/names.js";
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
    const { profile, picked, after, before, listed } = this.context.analysis;
    const panel = byId("picked");
    const hadFocus = panel.contains(document.activeElement);
    panel.hidden = picked === null;
    if (picked === null) {
      if (hadFocus) focusRows(byId("function-rows"));
      return;
    }
    this.#memory.keep("calls", [picked, listed], () => {
      const name = profile.names[picked];
      Object.assign(byId("picked-name"), { textContent: foldArguments(name), title: name });
      byId("picked-figures").replaceChildren(...this.#figures(picked).map(figureRow));
      const [calls, callsBefore] = [sumCalls(after, picked), before && sumCalls(before, picked)];
      for (const side of /** @type {const} */ (["callers", "callees"])) {
        this.#show(byId(side), calls[side], callsBefore?.[side]);
      }
      if (hadFocus && !panel.contains(document.activeElement)) byId("clear-pick").focus();
      panel.scrollTop = 0;
    });
    this.#memory.keep("picked", [picked], () => panel.scrollIntoView({ block: "nearest" }));
  }

  /**
   * Over all of a function's boxes, as its row in the table has them.
   * @param {number} name
   */
  #figures(name) {
    const { profile, after, change, functions, listed } = this.context.analysis;
    const isListed = listed.after.total[name] + (listed.before?.total[name] ?? 0) > 0;
    const sums = isListed ? listed : { after: functions, before: change?.functionsBefore };
    return /** @type {const} */ (["total", "self"]).map((column) => {
      const weight = sums.after[column][name];
      if (!change) return [column, percentText(after.share(weight)), weightText(weight, profile.unit)];
      const shift = change.of(sums.before?.[column][name] ?? 0, weight);
      const points = `${pointsText(shift.points)} ${shift.isNoise ? "within noise" : "points"}`;
      return [column, `${percentText(shift.before)} to ${percentText(shift.after)}`, points];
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
