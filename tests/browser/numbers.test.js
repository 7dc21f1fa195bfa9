// Whatever is selected in the page, its numbers are those of the command line.

import assert from "node:assert/strict";
import { test } from "node:test";
import { service } from "./profiles.js";
import { numberIn, percent, prof, report, write } from "./support.js";
import { openPage } from "./viewer.js";

write("service.txt", service());
prof("flame", "service.txt", "-o", "service.html");
const of = (...flags) => report("service.txt", ...flags);
const all = of();

test("the table has every function's self and total, and sorts", async (t) => {
  const page = await openPage(t, "service.html");
  await page.agreesWith(all);
  const names = async () => (await page.rows()).map(({ name }) => name);
  await page.tab.click("#sort-total");
  assert.deepEqual((await names()).slice(0, 2), ["main", "handle"]);
  await page.tab.click("#sort-name");
  assert.deepEqual(await names(), all.rows.map(({ name }) => name).sort());
  await page.tab.click("#sort-name");
  assert.equal((await names())[0], "write");
});

test("periods are summed when they differ, and are not called samples", async (t) => {
  write("cycles.txt", service({ unevenPeriods: true }));
  prof("flame", "cycles.txt", "-o", "cycles.html");
  const page = await openPage(t, "cycles.html");
  await page.agreesWith(report("cycles.txt"));
  assert.match(await page.text("#shown"), / cycles$/);
});

test("pointing at a box gives its figures, and a click zooms to it", async (t) => {
  const page = await openPage(t, "service.html");
  const { total, self } = all.rows.find(({ name }) => name === "handle");
  await page.hover(3, 0.7);
  const tooltip = await page.tooltip();
  assert.deepEqual([tooltip.name, tooltip.places], ["handle", ["/srv/app"]]);
  assert.deepEqual([tooltip.Total[0], numberIn(tooltip.Total[1])], [percent(total, all.total), total]);
  assert.equal(numberIn(tooltip.Self[1]), self);

  await page.click(3, 0.7);
  assert.deepEqual(await page.crumbs(), ["all", "worker", "main", "handle"]);
  assert.equal(await page.shown(), total);
  await page.click(4, 0.01);
  assert.equal(await page.shown(), of("--focus", "collect_garbage").total);
  await page.tab.click("#breadcrumb button >> text=worker");
  assert.equal(await page.shown(), of("--thread", "worker").total);
});

test("with the leaves first, the first row is self time and the second is who called", async (t) => {
  const page = await openPage(t, "service.html", "order=leaves");
  const leaves = all.rows.filter(({ self }) => self > 0).sort((a, b) => (a.name < b.name ? -1 : 1));
  let start = 0;
  for (const { name, self } of leaves) {
    await page.hover(1, (start + self / 2) / all.total);
    const tooltip = await page.tooltip();
    assert.deepEqual([tooltip.name, numberIn(tooltip.Total[1])], [name, self]);
    if (name === "memcpy") {
      await page.hover(2, (start + 5) / all.total);
      assert.equal(numberIn((await page.tooltip()).Total[1]), of("--focus", "compress").total);
    }
    start += self;
  }
});

test("filters choose by process, thread and space", async (t) => {
  const page = await openPage(t, "service.html");
  for (const [key, value] of [
    ["process", "backup"],
    ["thread", "worker"],
    ["thread", "102"],
    ["space", "kernel"],
    ["space", "user"],
  ]) {
    await page.tab.selectOption(`#${key}`, value);
    await page.agreesWith(of(`--${key}`, value));
    await page.tab.selectOption(`#${key}`, "");
  }
  await page.tab.selectOption("#process", "server");
  await page.tab.selectOption("#space", "kernel");
  await page.agreesWith(of("--process", "server", "--space", "kernel"));
});

for (const plot of ["timeline", "heat"]) {
  test(`a drag over the ${plot} plot finds the spike`, async (t) => {
    const page = await openPage(t, "service.html", `plot=${plot}`);
    await page.drag(0.58, 0.42);
    const spike = of(...(await page.spanFlags("range")));
    assert.equal(spike.rows[0].name, "mark");
    await page.agreesWith(spike);
    await page.tab.click("#clear-range");
    await page.agreesWith(all);
  });
}

test("a selection without samples says so, and can be undone", async (t) => {
  const page = await openPage(t, "service.html", "process=backup&thread=worker");
  assert.deepEqual([await page.shown(), await page.rows()], [0, []]);
  await page.tab.click("#clear-filters");
  await page.agreesWith(all);
});

test("a picked function shows its callers and callees, recursive or not", async (t) => {
  const page = await openPage(t, "service.html");
  for (const picked of ["parse_value", "memcpy", "main"]) {
    await page.tab.click(`#function-rows button[title="${picked}"]`);
    const expected = of("--function", picked);
    for (const side of ["callers", "callees"]) {
      const shown = (await page.rows(side)).map(({ name, cells }) => [name, numberIn(cells[0].title)]);
      assert.deepEqual(
        shown,
        expected[side].map(({ name, weight }) => [name, weight]),
      );
    }
  }
});

test("search counts nested matches once, and follows the zoom", async (t) => {
  const page = await openPage(t, "service.html");
  for (const [pattern, focus] of [
    ["operator++", "operator"],
    ["/^parse|memcpy/", "^parse|memcpy"],
  ]) {
    await page.tab.fill("#search", pattern);
    const { total } = of("--focus", focus);
    const [share, weight] = (await page.text("#matched")).split(" matched · ");
    assert.deepEqual([share, numberIn(weight)], [percent(total, all.total), total]);
  }
  await page.click(1, 0.7);
  const [here, everywhere] = [["--thread", "worker"], []].map((flags) =>
    percent(of("--focus", "^parse|memcpy", ...flags).total, of(...flags).total),
  );
  assert.equal(await page.text("#matched"), `${here} matched here · ${everywhere} of all`);
});

test("next and previous go round the matches, the widest first", async (t) => {
  const page = await openPage(t, "service.html", "search=memcpy");
  const visited = [];
  for (const key of ["n", "n", "n", "n", "N"]) {
    await page.press(key);
    visited.push([(await page.crumbs()).at(-2), await page.shown()]);
  }
  const callers = of("--function", "memcpy").callers.map(({ name, weight }) => [name, weight]);
  assert.deepEqual(visited, [...callers, callers[0], callers[2]]);
  assert.match(await page.text("#matched"), /3 of 3$/);
});
