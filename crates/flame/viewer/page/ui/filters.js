// The menus that choose a process, a thread, user or kernel space, and a state.

import { Memory } from "../data/analysis.js";
import { isChosenThread } from "../data/selection.js";
import { element, typedById } from "./dom.js";
/** @import { Analysis } from "../data/analysis.js" */
/** @import { Profile, Thread } from "../data/profile.js" */
/** @import { Go } from "../view.js" */

export class FilterMenus {
  #memory = new Memory();

  /**
   * @param {Analysis} analysis
   * @param {Go} go
   */
  constructor(analysis, go) {
    this.analysis = analysis;
    const { profile } = analysis;
    this.threads = weighThreads(profile);
    const [process, thread, space, state] = ["process", "thread", "space", "state"].map((id) =>
      typedById(id, HTMLSelectElement),
    );
    this.menus = { process, thread, space, state };
    process.hidden = thread.hidden = this.threads.length === 0;
    space.hidden = !profile.samples.inKernel.includes(1) && !profile.baseline?.inKernel.includes(1);
    state.hidden = !profile.samples.waits;
    this.#fill(process, "", (each) => [each.process, each.pid]);
    process.onchange = () => go({ process: process.value, thread: "" });
    for (const menu of [thread, space, state]) menu.onchange = () => go({ [menu.id]: menu.value });
  }

  render() {
    const { view } = this.analysis;
    this.#memory.keep("threads", [view.process], () =>
      this.#fill(this.menus.thread, view.process, (each) => [each.name, each.tid]),
    );
    for (const key of /** @type {const} */ (["process", "thread", "space", "state"])) {
      const [menu, value] = [this.menus[key], view[key]];
      menu.value = value;
      // A link or the flame chart may choose what the menu does not list.
      if (menu.value !== value) menu.add(element("option", { value, selected: true }, this.#labelOf(value)));
      menu.classList.toggle("active", value !== "");
    }
  }

  /** @param {string} value */
  #labelOf(value) {
    const [thread] = this.threads.find(([{ tid }]) => `${tid}` === value) ?? [];
    return thread ? `${thread.name} ${value}` : value;
  }

  /**
   * Lists names, the heaviest first. Ids that share a name follow it, but not in a diff of two recordings.
   * @param {HTMLSelectElement} menu
   * @param {string} process
   * @param {(thread: Thread) => [string, number | null]} identify
   */
  #fill(menu, process, identify) {
    /** @type {Map<string, { weight: number, ids: Set<number> }>} */
    const groups = new Map();
    for (const [thread, weight] of this.threads.filter(([each]) => isChosenThread(each, process, ""))) {
      const [name, id] = identify(thread);
      const group = groups.get(name) ?? { weight: 0, ids: new Set() };
      groups.set(name, group);
      group.weight += weight;
      if (id !== null && !this.analysis.profile.baseline) group.ids.add(id);
    }
    menu.replaceChildren(menu.options[0]);
    for (const [name, { ids }] of [...groups].sort((a, b) => b[1].weight - a[1].weight)) {
      menu.append(element("option", { value: name }, ids.size > 1 ? `${name} (${ids.size})` : name));
      if (ids.size > 1) for (const id of ids) menu.append(element("option", { value: `${id}` }, `\u2003${name} ${id}`));
    }
  }
}

/**
 * The threads that have samples, the heaviest first.
 * @param {Profile} profile
 */
function weighThreads({ samples, baseline }) {
  const weighed = (baseline ? [samples, baseline] : [samples]).flatMap(({ threads, thread, weight }) => {
    const sums = threads.map((each) => /** @type {[Thread, number]} */ ([each, 0]));
    thread.forEach((index, sample) => index !== null && (sums[index][1] += weight[sample]));
    return sums;
  });
  return weighed.filter(([, weight]) => weight > 0).sort((a, b) => b[1] - a[1]);
}
