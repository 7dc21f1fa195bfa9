// The rows of the three tables: functions, callers and callees. Each table is one stop of the Tab key.

import { clamp, element } from "#page/ui/dom.js";
import { percentText, pointsText, weightText } from "#page/ui/format.js";
import { differencesOf, splitScope } from "#page/ui/names.js";
import { swatch } from "#page/ui/palette.js";
/** @import { Analysis } from "#page/data/analysis.js" */
/** @import { Go } from "#page/view.js" */

/** @typedef {{ analysis: Analysis, go: Go, light: (name: number | null) => void }} RowContext */

/** @type {Record<string, number>} */
const ROW_STEPS = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity };

/**
 * Replaces a table's rows. The focus stays in it, and on its function if that is still there.
 * @param {RowContext} context
 * @param {HTMLElement} table
 * @param {number[]} names
 * @param {(name: number) => HTMLElement[]} cellsOf
 */
export function showRows(context, table, names, cellsOf) {
  const focused = table.contains(document.activeElement) ? document.activeElement?.closest("tr") : null;
  const differences = differencesOf(names.map((name) => context.analysis.profile.names[name]));
  table.replaceChildren(...names.map((name, at) => functionRow(context, name, cellsOf(name), differences[at])));
  const buttons = [...table.querySelectorAll("button")];
  let stop = buttons[Math.max(names.indexOf(Number(focused?.dataset.name)), 0)];
  if (!stop) return;
  stop.tabIndex = 0;
  if (focused) stop.focus();
  for (const button of buttons) {
    button.onfocus = () => {
      [stop.tabIndex, button.tabIndex, stop] = [-1, 0, button];
    };
  }
  table.onkeydown = (event) => {
    if (!Object.hasOwn(ROW_STEPS, event.key)) return;
    event.preventDefault();
    buttons[clamp(buttons.indexOf(stop) + ROW_STEPS[event.key], 0, buttons.length - 1)].focus();
  };
}

/**
 * Moves the focus to a table's row that had it last, if it has rows.
 * @param {HTMLElement} table
 */
export function focusRows(table) {
  const stop = table.querySelector('[tabindex="0"]');
  if (stop instanceof HTMLElement) stop.focus();
}

/**
 * @param {RowContext} context
 * @param {number} name
 * @param {HTMLElement[]} cells
 * @param {string} difference
 */
function functionRow({ analysis, go, light }, name, cells, difference) {
  const { profile } = analysis;
  const title = profile.names[name];
  const [scope, own] = splitScope(title);
  const label = [element("span", { className: "scope" }, scope), element("span", {}, own)];
  // In a diff, orange and blue mean something else.
  const kind = analysis.change ? [] : [swatch(profile.siteKind[profile.nameSite[name]])];
  const cell = element("td", {}, element("button", { title, tabIndex: -1 }, ...kind, ...label));
  if (difference) cell.dataset.difference = difference;
  const row = element("tr", {}, ...cells, cell);
  row.dataset.name = `${name}`;
  row.onclick = () => go({ pick: analysis.picked === name ? "" : name.toString(36) });
  // A row that appears under a pointer at rest is entered too, though nobody points at it.
  row.onpointermove = () => light(name);
  row.onpointerleave = () => light(null);
  return row;
}

/**
 * A share or a size over a bar, or in a diff the change in percentage points.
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
  const figures = [percentText(share), weightText(weight, profile.unit)];
  const isSize = profile.unit === "B";
  const [text, title] = isSize ? figures.reverse() : figures;
  const cell = element("td", { title, className: isSize ? "share size" : "share" }, text);
  cell.style.setProperty("--share", `${100 * share}%`);
  return cell;
}
