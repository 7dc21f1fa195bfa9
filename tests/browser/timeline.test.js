// The timeline and the heat map.

import assert from "node:assert/strict";
import { test } from "node:test";
import { striped } from "./profiles.js";
import { prof, write } from "./support.js";
import { openPage } from "./viewer.js";

// The last of its twelve columns has only four rows.
write("stripe.txt", striped(11.2));
prof("flame", "stripe.txt", "-o", "stripe.html");

/** Drags over the heat map from the middle of one cell, a column and a row, to that of another, give or take. */
async function dragCells(page, ...cells) {
  const { x, y, width, height } = await page.tab.locator("#time-canvas").boundingBox();
  for (const [at, [column, row]] of cells.entries()) {
    await page.tab.mouse.move(x + ((column + 0.5) * width) / 12, y + ((row + 0.5) * (height - 18)) / 20);
    if (at === 0) await page.tab.mouse.down();
  }
  await page.tab.mouse.up();
}

test("a click on a cell of the heat map, or a drag inside it, takes that cell's time", async (t) => {
  const page = await openPage(t, "stripe.html", "plot=heat");
  await dragCells(page, [2, 6], [2, 6]);
  assert.deepEqual([await page.inUrl("range"), await page.shown()], ["2.3-2.35", 5]);
  await dragCells(page, [4.8, 7], [5.2, 7]);
  assert.equal(await page.inUrl("range"), "5.35-5.4");
  await dragCells(page, [5, 7], [5, 7]);
  assert.equal(await page.inUrl("range"), null);
});

test("a drag along a stripe offers that stripe", async (t) => {
  const page = await openPage(t, "stripe.html", "plot=heat");
  await dragCells(page, [1, 7], [9, 6]);
  await page.tab.click("#make-stripe");
  assert.deepEqual([(await page.rows()).map(({ name }) => name), await page.shown()], [["timer"], 90]);
  assert.equal(await page.text("#range-text"), "1 s to 10 s (0.3 s to 0.4 s of every 1 s)");
});

test("a stripe keeps its rows in a last column that lacks them", async (t) => {
  const page = await openPage(t, "stripe.html", "plot=heat");
  await dragCells(page, [0, 6], [11, 7]);
  await page.press("s");
  assert.deepEqual([(await page.rows()).map(({ name }) => name), await page.shown()], [["timer"], 110]);
});

test("the heat map stays under the pointer, whatever a drag brings up", async (t) => {
  const page = await openPage(t, "stripe.html", "plot=heat");
  for (const width of [640, 800, 960, 1100]) {
    await page.resize({ width, height: 800 });
    await page.tab.waitForFunction(() =>
      [...document.querySelectorAll("canvas")].every((it) => it.width === it.clientWidth),
    );
    const before = await page.tab.locator("#time-canvas").boundingBox();
    await dragCells(page, [1, 6], [5, 6], [9, 7]);
    assert.equal(await page.inUrl("range"), "1.3-9.4", `${width}`);
    await page.press("s", "b");
    await dragCells(page, [1, 2], [5, 2], [9, 3]);
    assert.deepEqual(await page.tab.locator("#time-canvas").boundingBox(), before, `${width}`);
    await page.press("Escape", "Escape");
  }
});

test("the bracket keys move a stripe by whole columns", async (t) => {
  const page = await openPage(t, "stripe.html", "plot=heat&range=2-7-0.3-0.4-1");
  for (const [key, range] of [
    ["]", "7-12"],
    ["]", "7-12"],
    ["[", "2-7"],
    ["[", "0-5"],
  ]) {
    await page.press(key);
    assert.equal(await page.inUrl("range"), `${range}-0.3-0.4-1`);
  }
});

test("the heat map of a short recording has a second a column, and a scale", async (t) => {
  write("short.txt", striped(4));
  prof("flame", "short.txt", "-o", "short.html");
  const page = await openPage(t, "short.html", "plot=heat&search=timer");
  assert.match(await page.text("#time-scale"), /^1 s a column, 50 ms a cell · 0 samples\d samples matched$/);
  assert.ok(await page.tab.isVisible("#time-scale .swatch"));
});
