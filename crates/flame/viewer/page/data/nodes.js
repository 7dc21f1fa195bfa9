// The tree of calls, in preorder, so that a subtree is a range of nodes. `src/output/html/packing.rs` writes it.

export const ROOT = 0;
const SHORT_CODES = 16;

export class Nodes {
  /** @type {Int32Array | null} */
  #parent = null;

  /**
   * @param {Uint8Array} bytes
   * @param {number} count
   * @param {number} rootSite It follows all other sites.
   */
  constructor(bytes, count, rootSite) {
    this.count = count;
    // A page can have ten million nodes, and touching fresh memory is much of the time that it takes to open.
    this.site = rootSite < 2 ** 16 ? new Uint16Array(count) : new Uint32Array(count);
    /** The first node after a node's subtree. */
    this.end = new Int32Array(count);
    this.site[ROOT] = rootSite;
    const reader = new BranchReader(bytes, this, rootSite + 1);
    for (let next = ROOT + 1; next < count;) next = reader.read(next);
    for (const node of reader.open) this.end[node] = count;
  }

  /** The first picture does without it. */
  get parent() {
    if (this.#parent) return this.#parent;
    const { count, end } = this;
    const parent = new Int32Array(count);
    for (let node = ROOT; node < count; node++) {
      for (let child = node + 1; child < end[node]; child = end[child]) parent[child] = node;
    }
    return (this.#parent = parent);
  }
}

class BranchReader {
  #at = 0;
  /** From the root to the latest node. */
  open = [ROOT];

  /**
   * @param {Uint8Array} bytes
   * @param {Nodes} nodes
   * @param {number} siteCount
   */
  constructor(bytes, nodes, siteCount) {
    this.bytes = bytes;
    this.nodes = nodes;
    this.callees = new Int32Array(siteCount * SHORT_CODES);
    this.calleeCounts = new Uint8Array(siteCount);
  }

  /**
   * Reads the branch that starts at a node, and returns the node after it.
   * @param {number} first
   */
  read(first) {
    const { open, callees, calleeCounts } = this;
    const { site, end } = this.nodes;
    const parent = first - this.#varint();
    const after = first + this.#varint();
    for (; open[open.length - 1] !== parent; open.pop()) end[open[open.length - 1]] = first;
    for (let node = first, caller = site[parent]; node < after; caller = site[node++]) {
      const list = caller * SHORT_CODES;
      const code = this.#varint();
      site[node] = code < SHORT_CODES ? callees[list + code] : code - SHORT_CODES;
      if (code >= SHORT_CODES && calleeCounts[caller] < SHORT_CODES)
        callees[list + calleeCounts[caller]++] = site[node];
      open.push(node);
    }
    return after;
  }

  #varint() {
    let value = 0;
    for (let shift = 0; ; shift += 7) {
      const byte = this.bytes[this.#at++];
      value |= (byte & 0x7f) << shift;
      if (!(byte & 0x80)) return value;
    }
  }
}

/** The nodes on which samples end, numbered in order. It takes two bits a node. */
export class Stacks {
  /** @type {number[]} */
  nodes = [];

  /**
   * @param {number[]} leaves In any order, with repeats.
   * @param {number} nodeCount
   */
  constructor(leaves, nodeCount) {
    this.bits = new Int32Array((nodeCount >> 5) + 1);
    for (const node of leaves) this.bits[node >> 5] |= 1 << node;
    this.beforeWord = this.bits.map((word, at) => {
      const before = this.nodes.length;
      for (let rest = word; rest !== 0; rest &= rest - 1) this.nodes.push(32 * at + 31 - Math.clz32(rest & -rest));
      return before;
    });
  }

  /**
   * How many stacks end before a node, which is the number of the one that ends on it.
   * @param {number} node
   */
  before(node) {
    let count = this.beforeWord[node >> 5];
    for (let rest = this.bits[node >> 5] & ~(-1 << node); rest !== 0; rest &= rest - 1) count++;
    return count;
  }
}
