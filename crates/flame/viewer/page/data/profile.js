// Inflates the page's data. `src/html/tables.rs` and `src/html/packing.rs` write it.

/**
 * @typedef {"user" | "inlined" | "kernel" | "jit" | "marker" | "thread"} Kind
 * @typedef {{ name: string, tid: number | null, process: string, pid: number | null }} Thread
 * @typedef {{ summary: string, findings: { problem: string, fix: string | null }[] }} Verdict
 */

/**
 * @typedef {object} StoredSamples A column for each field, in order of time.
 * @property {Thread[]} threads
 * @property {number[]} node
 * @property {number[]} weight
 * @property {(number | null)[]} thread
 * @property {{ unixStartMs: number | null, duration: number, step: number[] } | null} times
 * @property {{ state: number[], length: number[] } | null} waits
 *
 * @typedef {StoredSamples & { time: Float64Array }} Samples `time` is in nanoseconds since the start, or empty.
 */

/**
 * @typedef {object} Tables A site is a line of a function, or a thread's name.
 * @property {string | null} title
 * @property {string | null} subtitle
 * @property {boolean} reverse
 * @property {boolean} inverted
 * @property {string} unit
 * @property {boolean} counted Whether the weights are counts of samples.
 * @property {Verdict} verdict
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
 * @typedef {object} Nodes The tree of calls, in preorder.
 * @property {Int32Array} parent
 * @property {Int32Array} site
 * @property {Int32Array} end The first node after a node's subtree.
 *
 * @typedef {object} Stacks The nodes on which samples end, in order.
 * @property {number[]} stackNode
 * @property {Int32Array} stacksBefore For each node, and for the end.
 *
 * @typedef {Omit<Tables, "samples" | "baseline"> & Nodes & Stacks & {
 *   samples: Samples, baseline: Samples | null, nameSite: Int32Array }} Profile
 */

export const ROOT = 0;
export const NO_NAME = -1;
export const STATES = ["running", "blocked", "preempted"];
const SHORT_CODES = 16;

/** @returns {Promise<Profile>} */
export async function loadProfile() {
  const [json, packed] = await Promise.all([inflate("tables").text(), inflate("nodes").arrayBuffer()]);
  /** @type {Tables} */
  const tables = JSON.parse(json);
  const nameSite = new Int32Array(tables.names.length);
  tables.siteName.forEach((name, site) => (nameSite[name] = site));
  const nodes = unpackNodes(new Uint8Array(packed), tables.nodeCount, tables.siteName.length);
  // The root's site follows all others.
  tables.siteName.push(NO_NAME);
  return {
    ...tables,
    ...nodes,
    ...findStacks(tables),
    nameSite,
    samples: withTime(tables.samples),
    baseline: tables.baseline && withTime(tables.baseline),
  };
}

/** @param {string} id */
function inflate(id) {
  const text = atob(document.getElementById(id)?.textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

/**
 * @param {Uint8Array} bytes
 * @param {number} count
 * @param {number} rootSite
 * @returns {Nodes}
 */
function unpackNodes(bytes, count, rootSite) {
  const [parent, site, end] = [new Int32Array(count), new Int32Array(count), new Int32Array(count)];
  const callees = new Int32Array((rootSite + 1) * SHORT_CODES);
  const calleeCounts = new Uint8Array(rootSite + 1);
  let at = 0;
  const varint = () => {
    let value = 0;
    for (let shift = 0; ; shift += 7) {
      value |= (bytes[at] & 0x7f) << shift;
      if (!(bytes[at++] & 0x80)) return value;
    }
  };
  let next = ROOT + 1;
  const unpackBranch = () => {
    let above = next - varint();
    for (let open = next - 1; open > above; open = parent[open]) end[open] = next;
    for (let left = varint(); left > 0; left--) {
      const caller = site[above];
      const list = caller * SHORT_CODES;
      const code = varint();
      const callee = code < SHORT_CODES ? callees[list + code] : code - SHORT_CODES;
      if (code >= SHORT_CODES && calleeCounts[caller] < SHORT_CODES) callees[list + calleeCounts[caller]++] = callee;
      site[next] = callee;
      parent[next] = above;
      above = next++;
    }
  };
  site[ROOT] = rootSite;
  parent[ROOT] = -1;
  while (next < count) unpackBranch();
  for (let open = count - 1; open >= ROOT; open = parent[open]) end[open] = count;
  return { parent, site, end };
}

/**
 * @param {Tables} tables
 * @returns {Stacks}
 */
function findStacks({ samples, baseline, nodeCount }) {
  const nodes = Int32Array.from(samples.node.concat(baseline?.node ?? [])).sort();
  const stackNode = Array.from(nodes.filter((node, at) => node !== nodes[at - 1]));
  const stacksBefore = new Int32Array(nodeCount + 1);
  stackNode.forEach((node, stack) => stacksBefore.fill(stack + 1, node + 1, (stackNode[stack + 1] ?? nodeCount) + 1));
  return { stackNode, stacksBefore };
}

/**
 * @param {StoredSamples} samples
 * @returns {Samples}
 */
function withTime(samples) {
  const time = new Float64Array(samples.times?.step ?? []);
  for (let at = 1; at < time.length; at++) time[at] += time[at - 1];
  return { ...samples, time };
}
