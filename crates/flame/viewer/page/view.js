// The view is a record of strings that lives in the URL's fragment, so that Back and links work.

/** @import { Profile } from "./data/profile.js" */
/** @import { Span } from "./data/selection.js" */
/** @import { Box } from "./data/trees.js" */

/**
 * @typedef {ReturnType<typeof defaultView>} View
 * @typedef {"push" | "replace" | "preview"} Step How a change enters the history; a preview does not.
 * @typedef {(changes: Partial<View>, step?: Step) => void} Go
 */

/** @param {Profile} profile */
export function defaultView(profile) {
  return {
    process: "",
    thread: "",
    space: "",
    state: "",
    range: "",
    baseline: "",
    order: profile.reverse ? "leaves" : "roots",
    layout: profile.inverted ? "icicle" : "flame",
    plot: "timeline",
    zoom: "",
    search: "",
    table: "",
    sort: "self",
    pick: "",
    theme: "",
  };
}

/**
 * @param {View} defaults
 * @returns {View}
 */
export function readView(defaults) {
  const given = [...new URLSearchParams(location.hash.slice(1))].filter(([key]) => Object.hasOwn(defaults, key));
  return { ...defaults, ...Object.fromEntries(given) };
}

/**
 * @param {View} view
 * @param {View} defaults
 * @param {Step} step
 */
export function writeView(view, defaults, step) {
  const changed = Object.entries(view).filter(([key, value]) => value !== defaults[/** @type {keyof View} */ (key)]);
  const fragment = new URLSearchParams(changed).toString();
  if (step === "preview" || fragment === location.hash.slice(1)) return;
  if (step === "push") history.pushState(null, "", `#${fragment}`);
  else history.replaceState(null, "", `#${fragment}`);
}

/**
 * @param {string} text Seconds, as in `1.5-3`.
 * @returns {Span | null}
 */
export function parseSpan(text) {
  const [from, to] = text.split("-").map((seconds) => Math.round(Number(seconds) * 1e9));
  return from < to && Number.isFinite(to) ? { from, to } : null;
}

/** @param {Span | null} span */
export function spanText(span) {
  return span ? [span.from, span.to].map((time) => Number((time / 1e9).toFixed(6))).join("-") : "";
}

/** @param {string} text */
export function parseZoom(text) {
  return text.split(".").map((key) => Number.parseInt(key, 36));
}

/** @param {Box} box */
export function zoomText(box) {
  const [, ...belowRoot] = box.path();
  return belowRoot.map(({ key }) => key.toString(36)).join(".");
}
