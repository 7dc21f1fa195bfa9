// Numbers as text, as `Amount` writes them.

const NUMBERS = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const SMALL_NUMBERS = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const TIME_UNITS = { s: 1e9, ms: 1e6, µs: 1e3, ns: 1 };
const SIZE_UNITS = { GB: 1e9, MB: 1e6, KB: 1e3 };

/** @param {number} number */
export function numberText(number) {
  return (number < 1 ? SMALL_NUMBERS : NUMBERS).format(number);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function countText(count, noun) {
  return `${numberText(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} nanoseconds */
export function durationText(nanoseconds) {
  const [unit, size] = Object.entries(TIME_UNITS).find((each) => nanoseconds >= each[1]) ?? ["ns", 1];
  return `${numberText(nanoseconds / size)} ${unit}`;
}

/**
 * A moment of the recording.
 * @param {number} nanoseconds
 */
export function momentText(nanoseconds, decimals = 3) {
  return `${Number((nanoseconds / 1e9).toFixed(decimals))} s`;
}

/**
 * A time of day in UTC, as servers have it, and in the reader's zone if that is another.
 * @param {number} unixMs
 */
export function clockText(unixMs) {
  const date = new Date(unixMs);
  const [utc, local] = ["UTC", undefined].map((timeZone) =>
    date.toLocaleTimeString("en", { timeZone, timeZoneName: "short", hourCycle: "h23" }),
  );
  return date.getTimezoneOffset() === 0 ? utc : `${utc} · ${local}`;
}

/**
 * @param {number} weight
 * @param {string} unit
 */
export function weightText(weight, unit) {
  if (unit === "ns") return durationText(weight);
  const [prefixed, size] = Object.entries(SIZE_UNITS).find((each) => weight >= each[1]) ?? [unit, 1];
  if (unit === "B") return `${NUMBERS.format(weight / size)} ${prefixed}`;
  return unit === "samples" ? countText(weight, "sample") : `${numberText(weight)} ${unit}`;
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
