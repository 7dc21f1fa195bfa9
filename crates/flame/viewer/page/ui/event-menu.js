// The menu of events. Each has tables of its own, so a switch loads the page anew, and takes the reader's place along.

import { isFunction } from "#page/data/functions.js";
import { element, typedById } from "#page/ui/dom.js";
import { loadEvent, takePlace, writeView, zoomText } from "#page/view.js";
/** @import { Analysis } from "#page/data/analysis.js" */
/** @import { View } from "#page/view.js" */

export class EventMenu {
  #menu = typedById("event", HTMLSelectElement);

  /**
   * @param {Analysis} analysis
   * @param {View} defaults
   */
  constructor(analysis, defaults) {
    this.analysis = analysis;
    this.defaults = defaults;
    const [menu, { events }] = [this.#menu, analysis.profile];
    menu.append(...events.map((name, at) => element("option", { value: `${at || ""}` }, name)));
    menu.hidden = events.length === 0;
    menu.value = analysis.view.event;
    if (menu.selectedIndex < 0) menu.selectedIndex = 0;
    menu.onchange = () => this.#leave();
  }

  #leave() {
    const { profile, view, order, zoomed, picked } = this.analysis;
    const [, ...path] = zoomed.path();
    const zoom = order === "time" ? [] : path.map(({ name }) => profile.names[name]);
    writeView({ ...view, event: this.#menu.value, zoom: "", pick: "", calls: "", state: "" }, this.defaults, "push");
    loadEvent({ zoom, pick: profile.names[picked ?? -1] });
  }

  /** After a switch, goes as near to the place that was left as this event's stacks allow. */
  arrive() {
    const [place, { analysis }] = [takePlace(), this];
    if (!place) return;
    const { profile, tree, view } = analysis;
    let box = tree.root;
    for (const name of place.zoom) {
      const child = tree.children(box).find((each) => profile.names[each.name] === name);
      if (!child) break;
      box = child;
    }
    const pick = profile.names.findIndex((name, at) => name === place.pick && isFunction(profile, at));
    analysis.view = { ...view, zoom: zoomText(box), pick: pick < 0 ? "" : pick.toString(36) };
    writeView(analysis.view, this.defaults, "replace");
    this.#menu.focus();
  }
}
