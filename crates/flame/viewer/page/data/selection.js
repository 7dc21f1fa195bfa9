// Chooses samples. A choice is a weight for every sample, which is 0 for those left out.

import { STATES } from "#page/data/profile.js";
/** @import { Profile, Samples, Thread } from "#page/data/profile.js" */

/**
 * @typedef {{ cgroup?: string, process: string, thread: string, space: string, state: string }} Filters Empty means any.
 * @typedef {{ from: number, to: number, period: number }} Stripe The same part of every period.
 * @typedef {{ from: number, to: number, stripe?: Stripe }} Span Nanoseconds since the start; `to` is not part of it.
 */

/** The kernel keeps this many bytes of a thread's name. */
const KEPT_NAME_LENGTH = 15;

/**
 * Processes and threads go by name or by id, as on the command line.
 * @param {Thread} thread
 * @param {string} process
 * @param {string} wanted
 */
export function isChosenThread(thread, process, wanted) {
  return (
    (!process || isCalled(process, thread.process, thread.pid ?? thread.tid)) &&
    (!wanted || isCalled(wanted, thread.name, thread.tid))
  );
}

/**
 * @param {string} wanted
 * @param {string} name
 * @param {number | null} id
 */
function isCalled(wanted, name, id) {
  // The kernel cuts a name even inside a character, and text loses a space at its end.
  const bytes = new TextEncoder().encode(wanted);
  const kept = bytes.length < KEPT_NAME_LENGTH ? null : new TextDecoder().decode(bytes.subarray(0, KEPT_NAME_LENGTH));
  return wanted === name || kept?.trimEnd() === name.trimEnd() || (/^\+?\d+$/.test(wanted) && Number(wanted) === id);
}

/**
 * A cgroup includes those below it.
 * @param {Thread} thread
 * @param {string} cgroup
 */
export function isInCgroup(thread, cgroup) {
  return !cgroup || `${thread.cgroup}/`.startsWith(cgroup.replace(/\/?$/, "/"));
}

/**
 * @param {Samples} samples
 * @param {Filters} filters
 */
export function filterSamples(samples, { cgroup, process, thread, space, state }) {
  const weights = new Float64Array(samples.weight);
  /** @param {(sample: number) => boolean} wanted */
  const keep = (wanted) => {
    for (let sample = 0; sample < weights.length; sample++) if (!wanted(sample)) weights[sample] = 0;
  };
  const threads = samples.threads.map((each) => isChosenThread(each, process, thread));
  if (process || thread) keep((sample) => threads[samples.thread[sample] ?? -1]);
  if (cgroup) {
    const inside = samples.threads.map((each) => isInCgroup(each, cgroup));
    keep((sample) => inside[samples.thread[sample] ?? -1]);
  }
  if (space) keep((sample) => samples.inKernel[sample] === Number(space === "kernel"));
  if (state) keep((sample) => STATES[samples.waits?.state[sample] ?? 0] === state);
  return weights;
}

/**
 * A wait that crosses an edge of the span keeps the part of its time that is inside.
 * @param {Pick<Profile, "samples" | "unit">} profile
 * @param {Float64Array} weights
 * @param {Span | null} span
 */
export function clipToSpan({ samples, unit }, weights, span) {
  if (!span) return weights;
  const clipped = new Float64Array(weights.length);
  for (let sample = 0; sample < weights.length && samples.time[sample] < span.to; sample++) {
    const time = samples.time[sample];
    const length = samples.waits?.length[sample] ?? 0;
    if (length === 0) {
      if (timeInside(span, time, time + 1) > 0) clipped[sample] = weights[sample];
    } else {
      const inside = timeInside(span, time, time + length);
      if (inside > 0) clipped[sample] = weights[sample] * (unit === "ns" ? inside / length : 1);
    }
  }
  return clipped;
}

/**
 * How much of the time from `start` to `end` is part of a span.
 * @param {Span} span
 * @param {number} start
 * @param {number} end
 */
export function timeInside({ from, to, stripe }, start, end) {
  [start, end] = [Math.max(start, from), Math.min(end, to)];
  return stripe && start < end ? stripedUntil(stripe, end) - stripedUntil(stripe, start) : end - start;
}

/**
 * @param {Stripe} stripe
 * @param {number} time
 */
function stripedUntil({ from, to, period }, time) {
  return Math.floor(time / period) * (to - from) + Math.min(Math.max(time % period, from), to) - from;
}
