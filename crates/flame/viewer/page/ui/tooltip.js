// The card that follows the pointer.

import { byId, clamp } from "#page/ui/dom.js";

const TOOLTIP_GAP = 14;
const NARROWEST_TOOLTIP = 300;

/**
 * @param {number} x In the window.
 * @param {number} y
 * @param {(Node | string)[]} content
 * @param {number} right It keeps to the left of this where it can, so as not to cover the table.
 */
export function showTooltip(x, y, content, right = innerWidth) {
  const tooltip = byId("tooltip");
  tooltip.replaceChildren(...content);
  tooltip.hidden = false;
  tooltip.style.setProperty("--room", `${Math.max(right - TOOLTIP_GAP, NARROWEST_TOOLTIP)}px`);
  const { width, height } = tooltip.getBoundingClientRect();
  const left = clamp(x + TOOLTIP_GAP, 0, right - width - TOOLTIP_GAP);
  const top = y + TOOLTIP_GAP + height < innerHeight ? y + TOOLTIP_GAP : Math.max(y - TOOLTIP_GAP - height, 0);
  tooltip.style.translate = `${Math.round(left)}px ${Math.round(top)}px`;
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}
