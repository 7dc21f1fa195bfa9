// Wires the parts together: a change of view goes to the URL, and then every part renders it.

import { Analysis, Memory } from "#page/data/analysis.js";
import { loadProfile } from "#page/data/profile.js";
import { Breadcrumb } from "#page/ui/breadcrumb.js";
import { CallHistogram } from "#page/ui/call-histogram.js";
import { byId } from "#page/ui/dom.js";
import { EventMenu } from "#page/ui/event-menu.js";
import { FilterMenus } from "#page/ui/filters.js";
import { FunctionDetails } from "#page/ui/function-details.js";
import { FunctionTable } from "#page/ui/function-table.js";
import { GraphFrame } from "#page/ui/graph-frame.js";
import { Graph } from "#page/ui/graph.js";
import { showHeader } from "#page/ui/header.js";
import { bindKeys } from "#page/ui/keys.js";
import { addColors, Palette } from "#page/ui/palette.js";
import { Timeline } from "#page/ui/timeline.js";
import { Toolbar } from "#page/ui/toolbar.js";
import { defaultView, loadEvent, readEvent, readView, revisitView, writeView, zoomText } from "#page/view.js";
/** @import { Profile } from "#page/data/profile.js" */
/** @import { Go } from "#page/view.js" */

/** The table visits every node, so it waits until the graph is on the screen and a drag has paused. */
const TABLE_DELAY_MS = 40;

/** @param {Profile} profile */
function start(profile) {
  profile.languages.forEach(addColors);
  const defaults = defaultView(profile);
  const analysis = new Analysis(profile, readView(defaults));
  const memory = new Memory();
  const palette = () => memory.keep("palette", [toolbar.theme], () => new Palette());

  /** @type {Go} */
  const go = (changes, step = "push") => {
    // A zoom is a path, which means nothing in another order. Other menus may have another busiest thread.
    const isReordered = changes.order && changes.order !== analysis.order;
    const isRechosen = isReordered || "process" in changes || "thread" in changes;
    const { zoom, charted } = analysis.view;
    analysis.view = { ...analysis.view, zoom: isReordered ? "" : zoom, charted: isRechosen ? "" : charted, ...changes };
    // The address says what is shown. During a drag the zoom may yet come back.
    if (step !== "preview") {
      Object.assign(analysis.view, { charted: analysis.charted?.id ?? "", zoom: zoomText(analysis.zoomed) });
    }
    writeView(analysis.view, defaults, step);
    render();
  };
  const events = new EventMenu(analysis, defaults);
  const toolbar = new Toolbar(analysis, go);
  const timeline = new Timeline(analysis, go, palette);
  const graph = new Graph(analysis, go, palette);
  const frame = [new GraphFrame(analysis, go), new Breadcrumb(analysis, go)];
  const parts = [toolbar, new FilterMenus(analysis, go), timeline, ...frame, graph];
  const rowContext = { analysis, go, light: graph.light.bind(graph) };
  const tables = [new FunctionTable(rowContext), new FunctionDetails(rowContext), new CallHistogram(analysis, go)];

  let timer = 0;
  const renderTables = () => {
    clearTimeout(timer);
    if (toolbar.showsTable) for (const table of tables) table.render();
    byId("functions").ariaBusy = "false";
  };
  const render = () => {
    const focused = document.activeElement;
    for (const part of parts) part.render();
    if (focused?.checkVisibility() === false) byId("graph").focus({ preventScroll: true });
    byId("functions").ariaBusy = "true";
    clearTimeout(timer);
    timer = setTimeout(renderTables, TABLE_DELAY_MS);
  };
  onpopstate = () => {
    const view = revisitView(analysis.view, defaults);
    if (view.event === analysis.view.event) return go(view, "replace");
    writeView(view, defaults, "replace");
    loadEvent();
  };
  bindKeys({ analysis, go, graph, timeline, toolbar, renderTables });
  showHeader(profile);
  events.arrive();
  render();
}

try {
  start(await loadProfile(readEvent()));
  byId("notice").remove();
  document.body.ariaBusy = "false";
} catch (error) {
  byId("notice").textContent = `This page cannot be shown (${error}). Copy the file again, or use a newer browser.`;
  throw error;
}
