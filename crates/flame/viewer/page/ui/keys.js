// The keyboard. The list in the help is made from the same table.

import { byId, element } from "#page/ui/dom.js";
import { focusRows } from "#page/ui/function-rows.js";
/** @import { Analysis } from "#page/data/analysis.js" */
/** @import { Go } from "#page/view.js" */
/** @import { Graph } from "#page/ui/graph.js" */
/** @import { Timeline } from "#page/ui/timeline.js" */
/** @import { Toolbar } from "#page/ui/toolbar.js" */

/**
 * @typedef {object} Parts
 * @property {Analysis} analysis
 * @property {Go} go
 * @property {Graph} graph
 * @property {Timeline} timeline
 * @property {Toolbar} toolbar
 * @property {() => void} renderTables At once, and not after the usual delay.
 */

/** @type {Record<string, string>} */
const KEY_LABELS = { ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→", Escape: "Esc" };
const CLEARED_IN_TURN = /** @type {const} */ (["zoom", "search", "calls", "pick", "range", "baseline"]);

/**
 * @param {Parts} parts
 * @returns {[string, Record<string, () => void>][]}
 */
function keyTable({ analysis, go, graph, timeline, toolbar, renderTables }) {
  /** @param {string} id */
  const press = (id) => byId(id).hidden || byId(id).click();
  /** @type {(key: "order" | "layout" | "plot", on: string, off: string) => void} */
  const toggle = (key, on, off) => go({ [key]: analysis.view[key] === on ? off : on });
  const clearOne = () => {
    const isInPicked = byId("picked").contains(document.activeElement);
    const isInHistogram = byId("call-bars").contains(document.activeElement) && analysis.chosenCalls;
    const key = isInPicked && !isInHistogram ? "pick" : CLEARED_IN_TURN.find((each) => analysis.view[each]);
    if (key) go({ [key]: "" });
  };
  /** @param {Parameters<Graph["move"]>[0]} direction */
  const move = (direction) => () => {
    byId("graph").focus();
    graph.move(direction);
  };
  /** @param {string} id */
  const focusIn = (id) => () => {
    if (id !== "function-rows" && analysis.picked === null) graph.pickCurrent();
    if (!toolbar.showsTable) press("table-button");
    renderTables();
    focusRows(byId(id));
  };
  const parts = {
    1: () => byId("graph").focus(),
    2: focusIn("function-rows"),
    3: focusIn("callers"),
    4: focusIn("callees"),
  };
  const arrows = { ArrowUp: move("up"), ArrowDown: move("down"), ArrowLeft: move("left"), ArrowRight: move("right") };
  return [
    ["Move from box to box, or from row to row", arrows],
    ["To the graph, the table, callers, callees", parts],
    ["Zoom in, and out by one", { Enter: () => graph.zoomToCurrent(), Backspace: () => graph.zoomOut() }],
    ["Callers and callees of the box", { p: () => graph.pickCurrent() }],
    ["Clear the zoom, the search, the range", { Escape: clearOne }],
    ["Search", { "/": () => byId("search").focus() }],
    ["Next and previous match", { n: () => toolbar.stepMatch(1), N: () => toolbar.stepMatch(-1) }],
    ["Earlier and later range of time", { "[": () => timeline.stepRange(-1), "]": () => timeline.stepRange(1) }],
    ["Make the range the baseline", { b: () => press("make-baseline") }],
    ["Only the stripe of the heat map", { s: () => press("make-stripe") }],
    ["Leaves first", { r: () => toggle("order", "leaves", "roots") }],
    ["Flame chart", { c: () => press(analysis.order === "time" ? "order-roots" : "order-time") }],
    ["Icicle", { i: () => toggle("layout", "icicle", "flame") }],
    ["Heat map", { h: () => toggle("plot", "heat", "timeline") }],
    ["Table of functions", { f: () => press("table-button") }],
    ["Light or dark", { t: () => press("theme-button") }],
    ["This help", { "?": () => byId("help").togglePopover() }],
  ];
}

/** @param {Parts} parts */
export function bindKeys(parts) {
  const table = keyTable(parts);
  for (const [meaning, keys] of table) {
    const caps = Object.keys(keys).map((key) => element("kbd", {}, KEY_LABELS[key] ?? key));
    byId("keys").append(element("dt", {}, ...caps), element("dd", {}, meaning));
  }
  const actions = new Map(table.flatMap(([, keys]) => Object.entries(keys)));
  document.onkeydown = (event) => {
    const action = actions.get(event.key);
    if (!action || isForTheBrowser(event)) return;
    event.preventDefault();
    action();
  };
}

/** @param {KeyboardEvent} event */
function isForTheBrowser(event) {
  const { key, target } = event;
  // Some keyboards type brackets with AltGr, which is reported as Ctrl and Alt.
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  return (
    isShortcut ||
    (key.startsWith("Arrow") && target instanceof Node && byId("functions").contains(target)) ||
    target instanceof HTMLInputElement ||
    (target instanceof HTMLSelectElement && (key.startsWith("Arrow") || key === "Enter")) ||
    (key === "Enter" && target instanceof HTMLButtonElement) ||
    (key !== "?" && document.querySelector(":popover-open") !== null)
  );
}
