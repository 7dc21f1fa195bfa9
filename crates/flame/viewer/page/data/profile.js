// Inflates the page's data. `src/output/html/tables.rs` writes it.

import { Nodes, Stacks } from "#page/data/nodes.js";

/**
 * @typedef {string} Kind `user`, `inlined`, `kernel`, `jit`, `marker`, `thread`, or that of a language.
 * @typedef {{ kind: Kind, name: string, hue: number }} Language
 * @typedef {{ cgroup?: string, owner?: string, title?: string }} Labels The owner is a pod, a container or a unit.
 * @typedef {{ name: string, tid: number | null, process: string, pid: number | null } & Labels} Thread
 * @typedef {{ summary: string, findings: { problem: string, fix: string | null }[] }} Verdict
 */

/**
 * @typedef {object} StoredSamples A column for each field, in order of time.
 * @property {Thread[]} threads
 * @property {number[]} node
 * @property {number[]} weight
 * @property {(number | null)[]} thread
 * @property {{ unixStartMs: number | null, duration: number, interval: number | null, step: number[] } | null} times
 * @property {{ state: number[], length: number[], count: number[] | null } | null} waits
 *
 * @typedef {object} SampleIndex
 * @property {Float64Array} time In nanoseconds since the start. Empty if there are no times.
 * @property {Int32Array} stack
 * @property {Uint8Array} inKernel
 *
 * @typedef {StoredSamples & SampleIndex} Samples
 */

/**
 * @typedef {object} Tables A site is a line of a function, or a thread's name.
 * @property {string | null} title
 * @property {string | null} subtitle
 * @property {boolean} reverse
 * @property {boolean} inverted
 * @property {string | null} event
 * @property {string[]} events All that the page has, if they are several.
 * @property {string} unit
 * @property {boolean} counted Whether the weights are counts of samples.
 * @property {Verdict} verdict
 * @property {Language[]} languages
 * @property {number} nodeCount
 * @property {string[]} names Sorted.
 * @property {string[]} paths
 * @property {number[]} siteName
 * @property {Kind[]} siteKind
 * @property {(number | null)[]} siteModule
 * @property {(number | null)[]} siteFile
 * @property {(number | null)[]} siteLine
 * @property {StoredSamples} samples
 * @property {StoredSamples | null} baseline
 */

/**
 * @typedef {Omit<Tables, "samples" | "baseline"> & {
 *   nodes: Nodes, stacks: Stacks, samples: Samples, baseline: Samples | null, nameSite: Int32Array }} Profile
 */

export const NO_NAME = -1;
export const STATES = ["running", "blocked", "preempted"];

/**
 * @param {string} event Its position among the page's events. The first has none.
 * @returns {Promise<Profile>}
 */
export async function loadProfile(event) {
  const suffix = document.getElementById(`tables${event}`) ? event : "";
  const [json, packed] = await Promise.all([
    inflate(`tables${suffix}`).text(),
    inflate(`nodes${suffix}`).arrayBuffer(),
  ]);
  return indexProfile(JSON.parse(json), new Uint8Array(packed));
}

/**
 * @param {Tables} tables
 * @param {Uint8Array} packed The nodes.
 * @returns {Profile}
 */
export function indexProfile(tables, packed) {
  const { samples, baseline, nodeCount, siteName, siteKind } = tables;
  const nameSite = new Int32Array(tables.names.length);
  siteName.forEach((name, site) => (nameSite[name] = site));
  const nodes = new Nodes(packed, nodeCount, siteName.length);
  siteName.push(NO_NAME);
  const stacks = new Stacks(samples.node.concat(baseline?.node ?? []), nodeCount);
  const endsInKernel = new Uint8Array(stacks.nodes.map((node) => Number(siteKind[nodes.site[node]] === "kernel")));

  /** @type {(stored: StoredSamples) => Samples} */
  const indexed = (stored) => {
    const time = new Float64Array(stored.times?.step ?? []);
    for (let at = 1; at < time.length; at++) time[at] += time[at - 1];
    const stack = new Int32Array(stored.node).map((node) => stacks.before(node));
    return { ...stored, time, stack, inKernel: new Uint8Array(stack.map((each) => endsInKernel[each])) };
  };
  // A range cuts both sides of a comparison, so it takes times on both.
  const times = baseline && !baseline.times ? null : samples.times;
  const sides = { samples: indexed({ ...samples, times }), baseline: baseline && indexed(baseline) };
  return { ...tables, ...sides, nodes, stacks, nameSite };
}

/** @param {string} id */
function inflate(id) {
  const text = atob(document.getElementById(id)?.textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Response(bytes).body?.pipeThrough(new DecompressionStream("gzip")));
}
