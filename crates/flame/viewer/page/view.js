// The view is a record of strings that lives in the URL's fragment, so that Back and links work.

import { mainLanguage } from "#page/data/functions.js";
/** @import { Profile } from "#page/data/profile.js" */
/** @import { Span } from "#page/data/selection.js" */
/** @import { Box } from "#page/data/trees.js" */

/**
 * @typedef {ReturnType<typeof defaultView>} View
 * @typedef {"push" | "replace" | "preview"} Step How a change enters the history; a preview does not.
 * @typedef {{ zoom: string[], pick?: string }} Place By names, which mean the same in another event's tables.
 * @typedef {(changes: Partial<View>, step?: Step) => void} Go
 */

/** They are a matter of taste and no steps, so Back leaves them as they are. */
const PREFERENCES = /** @type {const} */ (["theme", "sort", "table", "language"]);
/** A stripe of more periods than this was not chosen in the heat map. */
const MOST_PERIODS = 10_000;

/** @param {Profile} profile */
export function defaultView(profile) {
  return {
    event: "",
    cgroup: "",
    process: "",
    thread: "",
    space: "",
    state: "",
    range: "",
    baseline: "",
    calls: "",
    order: profile.reverse ? "leaves" : "roots",
    layout: profile.inverted ? "icicle" : "flame",
    plot: "timeline",
    charted: "",
    zoom: "",
    search: "",
    table: "",
    language: mainLanguage(profile)?.kind ?? "",
    sort: "self",
    pick: "",
    theme: "",
  };
}

/** The event comes before all else, since each has tables of its own. */
export function readEvent() {
  return new URLSearchParams(location.hash.slice(1)).get("event") ?? "";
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
 * The view that Back or Forward has reached. An address that was typed is taken whole.
 * @param {View} current
 * @param {View} defaults
 */
export function revisitView(current, defaults) {
  const view = readView(defaults);
  if (history.state !== null) for (const key of PREFERENCES) view[key] = current[key];
  return view;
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
  if (step === "push" && history.state === null) history.replaceState({}, "");
  history[step === "push" ? "pushState" : "replaceState"]({}, "", `#${fragment}`);
}

/**
 * Loads the page anew, for the event that the address has.
 * @param {Place} [place] What `takePlace` then gives.
 */
export function loadEvent(place) {
  if (place) history.replaceState({ place }, "");
  location.reload();
}

/** @returns {Place | undefined} */
export function takePlace() {
  const place = history.state?.place;
  if (place) history.replaceState({}, "");
  return place;
}

/**
 * @param {string} text Seconds, as in `1.5-3`; with a stripe and its period, `0-9-0.2-0.3-1`.
 * @returns {Span | null}
 */
export function parseSpan(text) {
  const [from, to, ...rest] = text.split("-").map((seconds) => Math.round(Number(seconds) * 1e9));
  const stripe = { from: rest[0], to: rest[1], period: rest[2] };
  if (!(from < to && Number.isFinite(to))) return null;
  const isStripe = stripe.from < stripe.to && stripe.to <= stripe.period && to <= MOST_PERIODS * stripe.period;
  return isStripe ? { from, to, stripe } : { from, to };
}

/** @param {Span | null} span */
export function spanText(span) {
  if (!span) return "";
  const { from, to, stripe } = span;
  const times = stripe ? [from, to, stripe.from, stripe.to, stripe.period] : [from, to];
  return times.map((time) => Number((time / 1e9).toFixed(6))).join("-");
}

/**
 * @param {string} text A function, and the lengths of its calls in seconds, as in `1f-0.05-0.2`.
 * @returns {{ name: number, from: number, to: number } | null}
 */
export function parseCalls(text) {
  const [name, ...lengths] = text.split("-");
  const span = parseSpan(lengths.join("-"));
  return span && { name: Number.parseInt(name, 36), from: span.from, to: span.to };
}

/**
 * @param {number} name
 * @param {Span} lengths
 */
export function callsText(name, lengths) {
  return `${name.toString(36)}-${spanText(lengths)}`;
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
