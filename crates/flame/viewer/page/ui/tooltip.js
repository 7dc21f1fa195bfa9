// The card that follows the pointer.

import { byId, clamp } from "./dom.js";

const TOOLTIP_GAP = 14;

/**
 * @param {number} x In the window.
 * @param {number} y
 * @param {(Node | string)[]} content
 */
export function showTooltip(x, y, content) {
  const tooltip = byId("tooltip");
  tooltip.replaceChildren(...content);
  tooltip.hidden = false;
  const { width, height } = tooltip.getBoundingClientRect();
  const left = clamp(x + TOOLTIP_GAP, 0, innerWidth - width - TOOLTIP_GAP);
  const top = y + TOOLTIP_GAP + height < innerHeight ? y + TOOLTIP_GAP : Math.max(y - TOOLTIP_GAP - height, 0);
  tooltip.style.translate = `${Math.round(left)}px ${Math.round(top)}px`;
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}
