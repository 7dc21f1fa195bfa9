// Where each node lies in relation to one function, as in `src/analysis/calls/paths.rs`.

import { isFunction } from "#page/data/functions.js";
import { ROOT } from "#page/data/nodes.js";
/** @import { Profile } from "#page/data/profile.js" */

export const OUTSIDE = -1;

/** A path is a chain of functions from the outermost call of the function on. Its callers have lower numbers. */
export class Paths {
  /** @type {{ parent: number, name: number }[]} */
  all = [];
  /** @type {Map<number, number>} */
  #stackOfNode = new Map();
  /** @type {Map<string, number>} */
  #stacks = new Map();

  /**
   * @param {Profile} profile
   * @param {number} wanted The function's name.
   */
  constructor(profile, wanted) {
    const { count, parent, site } = profile.nodes;
    this.profile = profile;
    /** By node: its path, and the node from which the function was called. A call has only one of those. */
    this.path = new Int32Array(count).fill(OUTSIDE);
    this.caller = new Int32Array(count).fill(OUTSIDE);
    const [known, callers] = [new Map(), new Set()];
    for (let node = ROOT + 1; node < count; node++) {
      const [name, outer] = [profile.siteName[site[node]], this.path[parent[node]]];
      if (outer === OUTSIDE && name !== wanted) continue;
      if (outer === OUTSIDE) callers.add(profile.siteName[site[parent[node]]]);
      this.caller[node] = outer === OUTSIDE ? parent[node] : this.caller[parent[node]];
      const key = outer * profile.names.length + name;
      if (!known.has(key)) known.set(key, this.all.push({ parent: outer, name }) - 1);
      this.path[node] = known.get(key);
    }
    /** By node: whether a function that calls the function is on its stack. */
    this.hasCaller = new Uint8Array(count);
    for (let node = ROOT + 1; node < count; node++) {
      const name = profile.siteName[site[node]];
      this.hasCaller[node] = this.hasCaller[parent[node]] || Number(callers.has(name) && isFunction(profile, name));
    }
  }

  /**
   * A number that equal stacks share, whatever their threads are called.
   * @param {number} leaf
   */
  stackOf(leaf) {
    let stack = this.#stackOfNode.get(leaf);
    if (stack === undefined) {
      const { nodes, siteKind } = this.profile;
      const sites = [];
      for (let node = leaf; node !== ROOT; node = nodes.parent[node]) sites.push(nodes.site[node]);
      const key = sites.filter((site) => siteKind[site] !== "thread").join();
      stack = this.#stacks.get(key) ?? this.#stacks.size;
      this.#stacks.set(key, stack);
      this.#stackOfNode.set(leaf, stack);
    }
    return stack;
  }
}
