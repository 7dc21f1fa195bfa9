// Numbers and names as text.

const NUMBERS = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const TIME_UNITS = { s: 1e9, ms: 1e6, µs: 1e3, ns: 1 };

/**
 * @param {number} count
 * @param {string} noun
 */
export function countText(count, noun) {
  return `${NUMBERS.format(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} nanoseconds */
export function durationText(nanoseconds) {
  const [unit, size] = Object.entries(TIME_UNITS).find((each) => nanoseconds >= each[1]) ?? ["s", 1];
  return `${NUMBERS.format(nanoseconds / size)} ${unit}`;
}

/**
 * A moment of the recording.
 * @param {number} nanoseconds
 */
export function momentText(nanoseconds) {
  return `${Number((nanoseconds / 1e9).toFixed(3))} s`;
}

/**
 * @param {number} weight
 * @param {string} unit
 */
export function weightText(weight, unit) {
  if (unit === "ns") return durationText(weight);
  return unit === "samples" ? countText(weight, "sample") : `${NUMBERS.format(weight)} ${unit}`;
}

/** @param {number} share */
export function percentText(share) {
  return share > 0 && share < 0.00005 ? "<0.01%" : `${(100 * share).toFixed(2)}%`;
}

/** @param {number} points */
export function pointsText(points) {
  const size = Math.abs(points).toFixed(2);
  return Number(size) === 0 ? size : `${points < 0 ? "−" : "+"}${size}`;
}

/**
 * Cuts a name after its last `::` or `/` outside brackets, since the end says most where room is short.
 * @param {string} name
 */
export function splitScope(name) {
  let [depth, cut] = [0, 0];
  for (const { 0: token, index } of name.matchAll(/->|::(?![<{])|\/(?=[a-zA-Z]{2})|[<>()[\]]/g)) {
    if ("<([".includes(token)) depth++;
    else if (">)]".includes(token)) depth--;
    else if (token !== "->" && depth === 0) cut = index + token.length;
  }
  return [name.slice(0, cut), name.slice(cut)];
}
