// Finds functions by a part of their name, or by a regular expression between slashes.

import { isFunction } from "#page/data/functions.js";
import { ROOT } from "#page/data/nodes.js";
import { NO_NAME } from "#page/data/profile.js";
/** @import { Profile } from "#page/data/profile.js" */
/** @import { Tally } from "#page/data/tally.js" */
/** @import { Box, Tree } from "#page/data/trees.js" */

/** Next and previous go through this many matches, the widest. */
export const MOST_MATCHES = 100;

export class Search {
  /**
   * @param {Profile} profile
   * @param {string} text
   */
  constructor(profile, text) {
    const { matches, error } = matcherOf(text);
    this.names = profile.names.map((name, at) => isFunction(profile, at) && matches(name));
    this.findsAny = this.names.includes(true);
    /** What is wrong with the pattern. As text it may still match. */
    this.error = error;
    /** 1 for each node that matches or has a caller that does. */
    this.inside = new Uint8Array(profile.nodeCount);
    const { count, site, end } = profile.nodes;
    for (let node = ROOT + 1; node < count; node++) {
      if (!this.names[profile.siteName[site[node]]]) continue;
      this.inside.fill(1, node, end[node]);
      node = end[node] - 1;
    }
  }

  /**
   * The samples with a match anywhere in their stack, so that nested matches count once.
   * @param {Tally} tally
   */
  matched(tally) {
    return tally.only((sample) => this.inside[tally.samples.node[sample]] === 1);
  }

  /**
   * Matching boxes that are inside no other, widest first. Only boxes that may hold one of them are split.
   * @param {Tree} tree
   */
  widestBoxes(tree) {
    const [after, before] = [this.matched(tree.after), tree.before && this.matched(tree.before)];
    /** @param {Box} box */
    const matchedShare = (box) =>
      tree.after.share(tree.weigh(box, after)) +
      (tree.before && before ? tree.before.share(tree.weigh(box, before)) : 0);
    /** @type {Box[]} */
    const found = [];
    const queue = [{ box: tree.root, share: 1 }];
    for (let next; found.length < MOST_MATCHES && (next = queue.pop());) {
      if (next.box.name !== NO_NAME && this.names[next.box.name]) {
        found.push(next.box);
        continue;
      }
      const children = tree.children(next.box).map((box) => ({ box, share: matchedShare(box) }));
      for (const child of children.filter(({ share }) => share > 0).sort((a, b) => a.share - b.share)) {
        queue.splice(queue.findLastIndex(({ share }) => share <= child.share) + 1, 0, child);
      }
    }
    return found;
  }
}

/**
 * Case is ignored unless the text has a capital letter.
 * @param {string} text
 * @returns {{ matches: (name: string) => boolean, error?: string }}
 */
function matcherOf(text) {
  const [, pattern, flags] = text.match(/^\/(.+)\/([gimsu]*)$/) ?? [];
  const keepsCase = !flags?.includes("i") && /\p{Lu}/u.test(pattern?.replace(/\\./g, "") ?? text);
  const hasText = (/** @type {string} */ name) => (keepsCase ? name : name.toLowerCase()).includes(text);
  if (!pattern) return { matches: hasText };
  try {
    const regex = new RegExp(pattern, flags.replace(/[gi]/g, "") + (keepsCase ? "" : "i"));
    return { matches: (name) => regex.test(name) };
  } catch (error) {
    return { matches: hasText, error: `${error}`.split(": ").at(-1)?.toLowerCase() };
  }
}
