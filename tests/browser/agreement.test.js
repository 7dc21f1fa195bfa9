// The cases that the Rust code passes too. They need no browser.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Analysis } from "#page/data/analysis.js";
import { isRarerThan } from "#page/data/change.js";
import { indexProfile, STATES } from "#page/data/profile.js";
import { clipToSpan, isChosenThread } from "#page/data/selection.js";
import { weightText } from "#page/ui/format.js";
import { callsText, defaultView } from "#page/view.js";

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

/** Each thread repeats lists of steps under `main`. A timer sample comes at the end of its time. */
function played(scripts) {
  const rows = scripts.flatMap((script, thread) => {
    let now = 0;
    return script
      .flatMap(([times, steps]) => Array(times).fill(steps.split(", ")).flat())
      .map((step) => {
        const [, stack, state, milliseconds] = step.match(/(.*) (\w+) (\d+)/);
        const [weight, length] = [milliseconds * 1e6, state === "running" ? 0 : milliseconds * 1e6];
        now += weight;
        const path = `thread ${thread};main;${stack}`;
        return { thread, path, weight, length, time: now - length, state: STATES.indexOf(state) };
      });
  });
  rows.sort((a, b) => a.time - b.time);
  const prefixes = ({ path }) => path.split(";").map((_, depth, all) => all.slice(0, depth + 1).join(";"));
  const nodes = ["", ...new Set(rows.flatMap(prefixes))].sort();
  const names = [...new Set(rows.flatMap(({ path }) => path.split(";")))].sort();
  const packed = nodes.slice(1).flatMap((path, before) => {
    const parts = path.split(";");
    return [before + 1 - nodes.indexOf(parts.slice(0, -1).join(";")), 1, 16 + names.indexOf(parts.at(-1))];
  });
  const column = (key) => rows.map((row) => row[key]);
  const samples = {
    threads: scripts.map((_, thread) => ({ name: `thread ${thread}`, pid: 1, tid: thread + 1 })),
    node: rows.map(({ path }) => nodes.indexOf(path)),
    weight: column("weight"),
    thread: column("thread"),
    times: { interval: 10e6, step: rows.map(({ time }, at) => time - (rows[at - 1]?.time ?? 0)) },
    waits: { state: column("state"), length: column("length"), count: rows.map(() => 1) },
  };
  const siteKind = names.map((name) => (name.startsWith("thread") ? "thread" : "user"));
  const code = { names, siteName: [...names.keys()], siteKind, languages: [] };
  return indexProfile({ ...code, unit: "ns", nodeCount: nodes.length, samples }, new Uint8Array(packed));
}

test("calls", () => {
  for (const { why, threads, ...expected } of cases.calls) {
    const profile = played(threads);
    const name = profile.names.indexOf("handle");
    const analysis = new Analysis(profile, { ...defaultView(profile), pick: name.toString(36) });
    const { bins, unclear } = analysis.histogram;
    analysis.view.calls = callsText(name, bins.at(-1));
    const counts = bins.filter(({ count }) => count > 0).map(({ from, count }) => [from / 1e6, count]);
    assert.deepEqual({ bins: counts, unclear, in_last_bin: analysis.after.all / 1e6 }, expected, why);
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
