// The menus that choose a cgroup, a process, a thread, user or kernel space, and a state.

import { Memory } from "#page/data/analysis.js";
import { isChosenThread, isInCgroup } from "#page/data/selection.js";
import { element, typedById } from "#page/ui/dom.js";
/** @import { Analysis } from "#page/data/analysis.js" */
/** @import { Profile, Thread } from "#page/data/profile.js" */
/** @import { Go } from "#page/view.js" */

const LONGEST_TITLE = 80;
const FILTERS = /** @type {const} */ (["cgroup", "process", "thread", "space", "state"]);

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
    const [cgroup, process, thread, space, state] = FILTERS.map((id) => typedById(id, HTMLSelectElement));
    this.menus = { cgroup, process, thread, space, state };
    const owners = new Map(this.threads.map(([each]) => [each.cgroup, each.owner]));
    for (const [path, owner] of owners)
      if (path) cgroup.append(element("option", { value: path, title: path }, owner ?? path));
    cgroup.hidden = cgroup.options.length < 3 && !analysis.view.cgroup;
    cgroup.onchange = () => go({ cgroup: cgroup.value, process: "", thread: "" });
    process.hidden = thread.hidden = this.threads.length === 0;
    space.hidden = !profile.samples.inKernel.includes(1) && !profile.baseline?.inKernel.includes(1);
    state.hidden = !profile.samples.waits;
    process.onchange = () => go({ process: process.value, thread: "" });
    for (const menu of [thread, space, state]) menu.onchange = () => go({ [menu.id]: menu.value });
  }

  render() {
    const { view, charted } = this.analysis;
    this.#memory.keep("processes", [view.cgroup], () =>
      this.#fill(this.menus.process, "", (each) => [each.process, each.pid]),
    );
    this.#memory.keep("threads", [view.cgroup, view.process], () =>
      this.#fill(this.menus.thread, view.process, (each) => [each.name, each.tid]),
    );
    for (const key of FILTERS) {
      const menu = this.menus[key];
      const value = key === "thread" && charted ? this.#entryOf(charted.thread) : view[key];
      menu.value = value;
      // A link may choose what the menu does not list.
      if (menu.value !== value) menu.add(element("option", { value, selected: true }, this.#labelOf(value)));
      menu.classList.toggle("active", value !== "");
    }
  }

  /**
   * A thread is listed by its id only if it shares its name.
   * @param {Thread} thread
   */
  #entryOf({ name, tid }) {
    return [...this.menus.thread.options].some(({ value }) => value === `${tid}`) ? `${tid}` : name;
  }

  /** @param {string} value */
  #labelOf(value) {
    const [thread] = this.threads.find(([{ tid }]) => `${tid}` === value) ?? [];
    return thread ? `${thread.name} ${value}` : value;
  }

  /**
   * Lists names, the heaviest first. Ids that share a name follow it, but not in a diff of two recordings.
   * A thread starts under its creator's name, so each id is listed once, under the name that has most of its weight.
   * @param {HTMLSelectElement} menu
   * @param {string} process
   * @param {(thread: Thread) => [string, number | null]} identify
   */
  #fill(menu, process, identify) {
    /** @type {Map<string, { weight: number, ids: Map<number, string | undefined> }>} */
    const groups = new Map();
    const listed = new Set();
    /** @param {Thread} each */
    const isListed = (each) => isChosenThread(each, process, "") && isInCgroup(each, this.analysis.view.cgroup);
    for (const [thread, weight] of this.threads.filter(([each]) => isListed(each))) {
      const [name, id] = identify(thread);
      const group = groups.get(name) ?? { weight: 0, ids: new Map() };
      groups.set(name, group);
      group.weight += weight;
      if (id !== null && !this.analysis.profile.baseline && !listed.has(id)) group.ids.set(id, thread.title);
      listed.add(id);
    }
    menu.replaceChildren(menu.options[0]);
    for (const [name, { ids }] of [...groups].sort((a, b) => b[1].weight - a[1].weight)) {
      menu.append(element("option", { value: name }, ids.size > 1 ? `${name} (all ${ids.size})` : name));
      for (const [id, title] of ids.size > 1 ? ids : []) {
        const label = menu.id === "process" && title ? `${id} ${title.slice(0, LONGEST_TITLE)}` : `${name} ${id}`;
        menu.append(element("option", { value: `${id}` }, `\u2003${label}`));
      }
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
