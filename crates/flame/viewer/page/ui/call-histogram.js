// The lengths of the picked function's calls. Choosing some selects those calls, and compares them with the rest.

import { Memory } from "#page/data/analysis.js";
import { byId, element } from "#page/ui/dom.js";
import { countText, durationText, numberText } from "#page/ui/format.js";
import { briefName } from "#page/ui/names.js";
import { callsText } from "#page/view.js";
/** @import { Analysis } from "#page/data/analysis.js" */
/** @import { Bin, Lengths } from "#page/data/calls.js" */
/** @import { Go } from "#page/view.js" */

const LONGEST_NAME = 28;
/** With more bars than this, only every third has its length under it. */
const MOST_LABELS = 8;
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export class CallHistogram {
  #memory = new Memory();
  #bars = byId("call-bars");
  /** @type {Bin | null} The bar on which the button went down. */
  #anchor = null;
  #callsAtPress = "";

  /**
   * @param {Analysis} analysis
   * @param {Go} go
   */
  constructor(analysis, go) {
    this.analysis = analysis;
    this.go = go;
    const release = () => {
      if (this.#anchor && analysis.view.calls !== this.#callsAtPress) go({});
      this.#anchor = null;
    };
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, release);
  }

  render() {
    const { histogram, chosenCalls, picked } = this.analysis;
    byId("call-histogram").hidden = !histogram;
    if (!histogram) return;
    const { bins, unclear, margin, areMostlyMissed } = histogram;
    this.#memory.keep("bars", [histogram], () => {
      const most = Math.max(...bins.map(({ count }) => count));
      this.#bars.replaceChildren(...bins.map((bin) => this.#bar(bin, most, bins.length <= MOST_LABELS)));
      const all = bins.reduce((sum, { count }) => sum + count, 0);
      byId("call-heading").textContent = all > 0 ? `Lengths of ${countText(all, "call")}` : "No call can be told apart";
      byId("call-notes").textContent = [
        all > 0 && `Click or drag to compare some with the rest. Lengths are right to within ${durationText(margin)}.`,
        areMostlyMissed && "Most calls are shorter than a sampling period, so few of those were seen.",
        unclear > 0 &&
          `Stretches that may be several calls: ${numberText(unclear)}. Only their long waits and rare paths count.`,
      ]
        .filter(Boolean)
        .join(" ");
    });
    const chosen = chosenCalls?.name === picked ? chosenCalls : null;
    bins.forEach(({ from, to }, at) => {
      this.#bars.children[at].ariaPressed = `${chosen !== null && chosen.from <= from && to <= chosen.to}`;
    });
  }

  /**
   * @param {Bin} bin
   * @param {number} most
   * @param {boolean} hasRoom
   */
  #bar(bin, most, hasRoom) {
    const column = element("i", {});
    // Counts are drawn by their logarithms, or the few slow calls would not show.
    column.style.setProperty("--size", `${Math.log1p(bin.count) / Math.log1p(most)}`);
    const label = hasRoom || Number.isInteger(Math.log10(bin.from)) ? durationText(bin.from) : "";
    const parts = [element("b", {}, bin.count ? COMPACT.format(bin.count) : ""), column, element("span", {}, label)];
    const title = `${countText(bin.count, "call")} of ${lengthsText(bin)}`;
    const bar = element("button", { title, ariaLabel: title }, ...parts);
    bar.onpointerdown = () => ([this.#anchor, this.#callsAtPress] = [bin, this.analysis.view.calls]);
    bar.onpointerenter = () => this.#anchor && this.go({ calls: this.#joined(this.#anchor, bin) }, "preview");
    bar.onclick = ({ shiftKey }) => {
      const { chosenCalls, picked, view } = this.analysis;
      const calls = this.#joined(shiftKey && chosenCalls?.name === picked ? chosenCalls : bin, bin);
      this.go({ calls: calls === view.calls ? "" : calls });
    };
    return bar;
  }

  /**
   * @param {Lengths} one
   * @param {Lengths} other
   */
  #joined(one, other) {
    const lengths = { from: Math.min(one.from, other.from), to: Math.max(one.to, other.to) };
    return callsText(this.analysis.picked ?? 0, lengths);
  }
}

/**
 * Says which calls are selected, whichever function is picked.
 * @param {Analysis} analysis
 */
export function showChosenCalls({ chosenCalls, profile }) {
  byId("calls-chip").hidden = !chosenCalls;
  if (!chosenCalls) return;
  const text = `${lengthsText(chosenCalls)} in ${briefName(profile.names[chosenCalls.name], LONGEST_NAME)}`;
  Object.assign(byId("calls-text"), { textContent: text, title: text });
}

/** @param {Lengths} lengths */
function lengthsText({ from, to }) {
  return `${durationText(from)} to ${durationText(to)}`;
}
