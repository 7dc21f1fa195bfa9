// Sums by function. A stack counts once for a function or a call, however often recursion repeats it.

import { ROOT } from "#page/data/nodes.js";
import { NO_NAME } from "#page/data/profile.js";
import { Tally } from "#page/data/tally.js";
/** @import { Kind, Profile } from "#page/data/profile.js" */

/** @typedef {{ self: Float64Array, total: Float64Array }} FunctionSums By name. */

/** Sums by name, for nodes that come in preorder. */
class OutermostSums {
  /** @param {Tally} tally */
  constructor(tally) {
    this.tally = tally;
    this.sums = new Float64Array(tally.profile.names.length);
    this.countedUntil = new Int32Array(tally.profile.names.length);
  }

  /**
   * @param {number} name
   * @param {number} node
   */
  add(name, node) {
    if (node < this.countedUntil[name]) return;
    this.countedUntil[name] = this.tally.profile.nodes.end[node];
    this.sums[name] += this.tally.total(node);
  }
}

/**
 * @param {Tally} tally
 * @returns {FunctionSums}
 */
export function sumFunctions(tally) {
  const { names, nodes, siteName, stacks } = tally.profile;
  const { count, site } = nodes;
  const total = new OutermostSums(tally);
  for (let node = ROOT + 1; node < count; node++) total.add(siteName[site[node]], node);
  const self = new Float64Array(names.length);
  for (const node of stacks.nodes) if (node !== ROOT) self[siteName[site[node]]] += tally.self(node);
  return { self, total: total.sums };
}

/**
 * The functions of one language alone. A stack's innermost one owns it, with all the native code that it called.
 * @param {Tally} tally
 * @param {FunctionSums} functions Of the same tally.
 * @param {Kind} kind
 * @returns {FunctionSums}
 */
export function sumLanguage(tally, functions, kind) {
  const { names, nodes, siteKind, siteName, stacks } = tally.profile;
  const { parent, site } = nodes;
  const [self, total] = [new Float64Array(names.length), new Float64Array(names.length)];
  for (const leaf of stacks.nodes) {
    let node = leaf;
    while (node !== ROOT && siteKind[site[node]] !== kind) node = parent[node];
    if (node !== ROOT) self[siteName[site[node]]] += tally.self(leaf);
  }
  siteKind.forEach((each, at) => each === kind && (total[siteName[at]] = functions.total[siteName[at]]));
  return { self, total };
}

/**
 * The languages that have a table of their own. If every stack ends in one, that of all functions says the same.
 * @param {Profile} profile
 */
export function tabledLanguages({ languages, nodes, siteKind, stacks }) {
  return languages.filter(
    ({ kind }) => siteKind.includes(kind) && stacks.nodes.some((leaf) => siteKind[nodes.site[leaf]] !== kind),
  );
}

/**
 * The one of those that most samples are in, if any.
 * @param {Profile} profile
 */
export function mainLanguage(profile) {
  return tabledLanguages(profile).find(({ kind }) => {
    const all = new Tally(profile, profile.samples, new Float64Array(profile.samples.weight));
    const { count, end, site } = profile.nodes;
    let inside = 0;
    for (let node = ROOT + 1; node < count; node++) {
      if (profile.siteKind[site[node]] !== kind) continue;
      inside += all.total(node);
      node = end[node] - 1;
    }
    return all.share(inside) > 0.5;
  });
}

/**
 * The weight of each direct call to and from a function, by the other function's name.
 * @param {Tally} tally
 * @param {number} name
 */
export function sumCalls(tally, name) {
  const { nodes, siteName } = tally.profile;
  const { count, parent, site } = nodes;
  const [callers, callees] = [new OutermostSums(tally), new OutermostSums(tally)];
  for (let node = ROOT + 1; node < count; node++) {
    const callee = siteName[site[node]];
    const caller = siteName[site[parent[node]]];
    if (callee === name && caller !== NO_NAME) callers.add(caller, node);
    if (caller === name) callees.add(callee, node);
  }
  return { callers: callers.sums, callees: callees.sums };
}

/**
 * Threads have names and boxes too, but no place among functions.
 * @param {Profile} profile
 * @param {number} name
 */
export function isFunction(profile, name) {
  return name !== NO_NAME && profile.siteKind[profile.nameSite[name]] !== "thread";
}
