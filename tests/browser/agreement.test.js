// The cases that the Rust code passes too. They need no browser.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { isRarerThan } from "#page/data/change.js";
import { clipToSpan, isChosenThread } from "#page/data/selection.js";
import { weightText } from "#page/ui/format.js";

const cases = JSON.parse(readFileSync("crates/flame/viewer/cases.json", "utf8"));

test("selection", () => {
  for (const { process = "", thread = "", chosen } of cases.selection) {
    const found = cases.threads.flatMap((each, at) => (isChosenThread(each, process, thread) ? [at] : []));
    assert.deepEqual(found, chosen, `${process} ${thread}`);
  }
});

test("clipping", () => {
  const length = cases.samples.map(({ waits, period }) => (waits ? period : 0));
  const profile = { unit: "ns", samples: { time: cases.samples.map(({ time }) => time), waits: { length } } };
  const weights = cases.samples.map(({ period }) => period);
  for (const { span, kept } of cases.clipping) {
    assert.deepEqual([...clipToSpan(profile, weights, { from: span[0], to: span[1] })], kept, `${span}`);
  }
});

test("amounts", () => {
  for (const [weight, unit, text] of cases.amounts) assert.equal(weightText(weight, unit), text);
});

test("noise", () => {
  for (const { hits, samples, chance } of cases.noise) {
    const verdicts = [0.999, 1.001].map((factor) => isRarerThan(chance * factor, hits, samples));
    assert.deepEqual(verdicts, [false, true], `${hits} of ${samples}`);
  }
});
