// The theme's colours, for canvases. They are all defined in `style/theme.css`.

import { element } from "#page/ui/dom.js";
/** @import { Shift } from "#page/data/change.js" */
/** @import { Language } from "#page/data/profile.js" */

const SHADES = 16;
/** A change of this many percentage points gets the strongest colour. */
const FULL_CHANGE = 20;

export class Palette {
  /** @type {Map<string, string[]>} */
  #ramps = new Map();

  /** @param {string} name */
  color(name) {
    return this.#ramp(name, name)[0];
  }

  /**
   * A colour between `--NAME` and `--NAME-end`.
   * @param {string} name
   * @param {number} place From 0 to 1.
   */
  shade(name, place) {
    return this.#ramp(name, `${name}-end`)[Math.round(Math.min(place, 1) * (SHADES - 1))];
  }

  /** @param {Shift} shift */
  ofShift({ points, isNoise }) {
    if (isNoise || Math.abs(points) < 0.005) return this.color("same");
    return this.shade(points > 0 ? "more" : "less", Math.sqrt(Math.abs(points) / FULL_CHANGE));
  }

  /**
   * @param {string} first
   * @param {string} last
   */
  #ramp(first, last) {
    let ramp = this.#ramps.get(last);
    if (!ramp) {
      const [from, to] = [channels(first), channels(last)];
      ramp = Array.from({ length: SHADES }, (_, step) => {
        const mixed = from.map((channel, at) => channel + ((to[at] - channel) * step) / (SHADES - 1));
        return `rgb(${mixed.join(",")})`;
      });
      this.#ramps.set(last, ramp);
    }
    return ramp;
  }
}

/**
 * Gives a language its two colours, as the theme does for the other kinds.
 * @param {Language} language
 */
export function addColors({ kind, hue }) {
  for (const [end, own] of Object.entries({ "": hue, "-end": hue - 11 })) {
    const [light, dark] = ["light", "dark"].map((theme) => `hsl(${own} var(--language-${theme}${end}))`);
    document.documentElement.style.setProperty(`--${kind}${end}`, `light-dark(${light}, ${dark})`);
  }
}

/**
 * A number from 0 to 1 that sets neighbours apart, and is the same for a name in every profile.
 * @param {string} name
 */
export function placeOf(name) {
  let hash = 0;
  for (let at = 0; at < name.length; at++) hash = Math.imul(hash ^ name.charCodeAt(at), 0x9e3779b1);
  return (hash >>> 0) / 2 ** 32;
}

/** @param {string} color The name of a colour. */
export function swatch(color) {
  const made = element("i", { className: "swatch" });
  made.style.background = `linear-gradient(135deg, var(--${color}), var(--${color}-end, var(--${color})))`;
  return made;
}

/** @param {string} name */
function channels(name) {
  const probe = document.body.appendChild(element("i", { hidden: true }));
  probe.style.color = `var(--${name})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return (color.match(/[\d.]+/g) ?? []).map(Number);
}
