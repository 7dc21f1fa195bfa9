// The flame chart: one thread on a scale of time.

import assert from "node:assert/strict";
import { test } from "node:test";
import { sampleText, service } from "./profiles.js";
import { numberIn, prof, report, write } from "./support.js";
import { openPage } from "./viewer.js";

write("service.txt", service());
prof("flame", "service.txt", "-o", "service.html");
const of = (...flags) => report("service.txt", ...flags);

const THREAD = { name: "app", pid: 1, tid: 1 };
/** A second of samples from each of these moments on. */
const bursts = (...starts) =>
  starts.flatMap((start) =>
    Array.from({ length: 100 }, (_, tick) =>
      sampleText(THREAD, start + tick / 100, "10000000 cpu-clock", ["main", "work"]),
    ),
  );
write("bursts.txt", bursts(0, 4, 9).join(""));
prof("flame", "bursts.txt", "-o", "bursts.html");

test("the chart is of one thread, in order of time", async (t) => {
  const page = await openPage(t, "service.html");
  await page.tab.click("#order-time");
  assert.match(await page.text("#caption"), /worker 101, one of 4 threads.*is time/);
  await page.agreesWith(of("--thread", "101"));
  await page.tab.fill("#search", "collect_garbage");
  await page.press("Enter");
  await page.hover(4, 0.5);
  const { name, Sampled } = await page.tooltip();
  const [since, until] = Sampled.map(numberIn);
  assert.ok(name === "collect_garbage" && since >= 4 && until < 6, `${name} ${Sampled}`);
  const run = of("--thread", "101", "--since", `${since}s`, "--until", `${(until + 0.001).toFixed(3)}s`);
  assert.equal(await page.shown(), run.total);
});

test("a process or a group of threads gives the chart of its busiest, and the graph has them all again", async (t) => {
  const page = await openPage(t, "service.html");
  await page.press("c");
  for (const [key, value, caption, tid] of [
    ["process", "backup", /^Flame chart of backup 200\./, "200"],
    ["thread", "worker", /^Flame chart of worker 101, one of 2/, "101"],
  ]) {
    await page.tab.selectOption(`#${key}`, value);
    assert.match(await page.text("#caption"), caption);
    await page.agreesWith(of("--thread", tid));
    await page.tab.selectOption(`#${key}`, "");
  }
  await page.tab.click("#order-roots");
  await page.agreesWith(of());
  assert.match(
    await (await openPage(t, "service.html", "order=time&baseline=1-2")).text("#caption"),
    /has no flame chart/,
  );
});

test("the chart has a scale of time, and gaps where nothing ran", async (t) => {
  const page = await openPage(t, "bursts.html", "order=time");
  assert.deepEqual(await page.tab.locator("#chart-scale > *").allTextContents(), ["0 s", "2 s", "4 s", "6 s", "8 s"]);
  for (const second of [0.1, 0.9, 1.1, 2.5, 3.9, 4.1, 4.9, 5.1, 8.9, 9.1]) {
    const [, , , opacity] = await page.colorAt(3, second / 10);
    assert.equal(opacity > 0, [0, 4, 9].includes(Math.floor(second)), `${second}`);
  }
  const [tick, canvas] = await Promise.all(
    ["#chart-scale > :nth-child(5)", "#graph-canvas"].map((part) => page.tab.locator(part).boundingBox()),
  );
  assert.ok(Math.abs(tick.x - canvas.x - 0.8 * canvas.width) < 3);
  await page.click(3, 0.45);
  assert.deepEqual([await page.shown(), await page.text("#chart-scale > :first-child")], [100, "4 s"]);
});

test("a zoom outlasts a range that holds its box, or a part of it, and the address follows", async (t) => {
  const page = await openPage(t, "bursts.html", "order=time");
  await page.click(3, 0.45);
  for (const [from, to, shown] of [
    [0.32, 0.68, 100],
    [0.46, 0.68, 50],
  ]) {
    await page.drag(from, to);
    assert.deepEqual([await page.crumbs(), await page.shown()], [["all", "app", "main", "work"], shown]);
  }
  await page.hover(3, 0.5);
  assert.deepEqual((await page.tooltip()).Sampled, ["4.5 s", "to 4.99 s"]);
  await page.drag(0.82, 0.98);
  assert.deepEqual([await page.crumbs(), await page.inUrl("zoom")], [["all"], null]);
});

test("a chart of 300,000 samples has a box in every pixel, and zooms", async (t) => {
  const stackOf = (tick) => ["main", `f${tick % 7}`, ...(tick === 200_000 ? ["needle"] : [])];
  const samples = Array.from({ length: 300_000 }, (_, tick) =>
    sampleText(THREAD, tick / 1000, "1000000 cpu-clock", stackOf(tick)),
  );
  write("long.txt", samples.join(""));
  prof("flame", "long.txt", "-o", "long.html");
  const page = await openPage(t, "long.html", "order=time");
  assert.equal(await page.shown(), 300_000);
  for (const across of [0.01, 0.333, 0.99]) assert.ok((await page.colorAt(3, across))[3] > 0);
  await page.tab.fill("#search", "needle");
  await page.press("Enter");
  assert.deepEqual([await page.shown(), await page.text("#chart-scale > :first-child")], [1, "200 s"]);
});

test("short pauses do not split a phase", async (t) => {
  // Three samples, and then a pause as long as two.
  const ticks = [...Array(1000).keys()].filter((tick) => tick % 5 < 3);
  const sample = (tick) =>
    sampleText(THREAD, tick / 100, "10000000 cpu-clock", ["main", tick < 400 ? "load" : "solve"]);
  write("pauses.txt", ticks.map(sample).join(""));
  prof("flame", "pauses.txt", "-o", "pauses.html");
  const page = await openPage(t, "pauses.html", "order=time");
  for (const [across, name, samples] of [
    [0.2, "load", 240],
    [0.7, "solve", 360],
  ]) {
    await page.hover(3, across);
    const tooltip = await page.tooltip();
    assert.deepEqual([tooltip.name, numberIn(tooltip.Total[1])], [name, samples]);
  }
  await page.drag(0.11, 0.19);
  await page.hover(0, 0.5);
  const [running, paused] = [await page.colorAt(3, 0.015), await page.colorAt(3, 0.04)];
  assert.ok(paused[3] === 255 && paused[2] > running[2] + 30, `${running} ${paused}`);
});

test("the menu names the chart's thread, and so does a time in which it is idle", async (t) => {
  const other = sampleText({ ...THREAD, name: "other", tid: 2 }, 2.5, "10000000 cpu-clock", ["main"]);
  write("two.txt", [...bursts(0), other, ...bursts(4, 9)].join(""));
  prof("flame", "two.txt", "-o", "two.html");
  const page = await openPage(t, "two.html");
  await page.press("c");
  await page.drag(0.22, 0.28);
  assert.deepEqual(
    [await page.tab.inputValue("#thread"), await page.tab.innerText("#why-empty")],
    ["app", "app 1 has no samples in this range."],
  );
  await page.tab.click("#clear-filters");
  assert.deepEqual([await page.tab.inputValue("#thread"), await page.shown()], ["other", 1]);
});
