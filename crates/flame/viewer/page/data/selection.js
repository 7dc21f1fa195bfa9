// Chooses samples. A choice is a weight for every sample, which is 0 for those left out.

import { STATES } from "./profile.js";
/** @import { Profile, Samples, Thread } from "./profile.js" */

/**
 * @typedef {{ process: string, thread: string, space: string, state: string }} Filters Empty means any.
 * @typedef {{ from: number, to: number }} Span Nanoseconds since the start; `to` is not part of it.
 */

/**
 * Processes and threads go by name or by id, as on the command line.
 * @param {Thread} thread
 * @param {string} process
 * @param {string} wanted
 */
export function isChosenThread(thread, process, wanted) {
  return (
    (!process || process === thread.process || process === `${thread.pid}`) &&
    (!wanted || wanted === thread.name || wanted === `${thread.tid}`)
  );
}

/**
 * @param {Samples} samples
 * @param {Filters} filters
 */
export function filterSamples(samples, { process, thread, space, state }) {
  const weights = new Float64Array(samples.weight);
  /** @param {(sample: number) => boolean} wanted */
  const keep = (wanted) => {
    for (let sample = 0; sample < weights.length; sample++) if (!wanted(sample)) weights[sample] = 0;
  };
  const threads = samples.threads.map((each) => isChosenThread(each, process, thread));
  if (process || thread) keep((sample) => threads[samples.thread[sample] ?? -1]);
  if (space) keep((sample) => samples.inKernel[sample] === Number(space === "kernel"));
  if (state) keep((sample) => STATES[samples.waits?.state[sample] ?? 0] === state);
  return weights;
}

/**
 * A wait that crosses an edge of the span keeps the part of its time that is inside.
 * @param {Profile} profile
 * @param {Float64Array} weights
 * @param {Span | null} span
 */
export function clipToSpan({ samples, unit }, weights, span) {
  if (!span) return weights;
  const clipped = new Float64Array(weights.length);
  for (let sample = 0; sample < weights.length && samples.time[sample] < span.to; sample++) {
    const time = samples.time[sample];
    const length = samples.waits?.length[sample] ?? 0;
    const inside = Math.min(time + length, span.to) - Math.max(time, span.from);
    if (length > 0 && inside > 0) clipped[sample] = weights[sample] * (unit === "ns" ? inside / length : 1);
    else if (time >= span.from) clipped[sample] = weights[sample];
  }
  return clipped;
}
