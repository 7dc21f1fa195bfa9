// The cases that the Rust code passes too. They need no browser.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Analysis } from "#page/data/analysis.js";
import { isRarerThan } from "#page/data/change.js";
import { indexProfile } from "#page/data/profile.js";
import { clipToSpan, isChosenThread } from "#page/data/selection.js";
import { weightText } from "#page/ui/format.js";
import { defaultView } from "#page/view.js";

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

test("comparisons", () => {
  const names = [...new Set(cases.sides.flatMap(({ samples }) => samples.map(([, name]) => name)))].sort();
  // Each function is a node on the root, and the cases' times are read as seconds.
  const packed = new Uint8Array(names.flatMap((_, site) => [site + 1, 1, 16 + site]));
  const [baseline, samples] = cases.sides.map((side) => ({
    threads: [],
    node: side.samples.map(([, name]) => 1 + names.indexOf(name)),
    weight: side.samples.map(() => 1),
    times: { step: side.samples.map(([time], at) => 1e9 * (time - (side.samples[at - 1]?.[0] ?? 0))) },
  }));
  const code = { names, siteName: [...names.keys()], siteKind: names.map(() => "user"), languages: [] };
  const profile = indexProfile({ ...code, nodeCount: names.length + 1, samples, baseline }, packed);
  for (const { span, points } of cases.comparisons) {
    const { change, listed } = new Analysis(profile, { ...defaultView(profile), range: span.join("-") });
    const rows = names.flatMap((name, at) => {
      const [before, after] = [listed.before.total[at], listed.after.total[at]];
      return before + after > 0 ? [[name, change.points(before, after)]] : [];
    });
    assert.deepEqual(Object.fromEntries(rows), points ?? {}, `${span}`);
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
