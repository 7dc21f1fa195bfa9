// The pointer, the focus, the history and a small window.

import assert from "node:assert/strict";
import { test } from "node:test";
import { sampleText, service } from "./profiles.js";
import { prof, report, write } from "./support.js";
import { openPage } from "./viewer.js";

write("service.txt", service());
prof("flame", "service.txt", "-o", "service.html");

/** For twelve seconds, `timer` runs from 0.3 to 0.4 of each. */
const tick = (_, at) =>
  sampleText({ name: "app", pid: 1, tid: 1 }, at / 100, "10000000 cpu-clock", [
    Math.floor((at % 100) / 10) === 3 ? "timer" : "work",
  ]);
write("stripe.txt", Array.from({ length: 1200 }, tick).join(""));
prof("flame", "stripe.txt", "-o", "stripe.html");

/** Drags over the heat map from the middle of one cell, a column and a row, to that of another, give or take. */
async function dragCells(page, from, to) {
  const { x, y, width, height } = await page.tab.locator("#time-canvas").boundingBox();
  const move = ([column, row]) =>
    page.tab.mouse.move(x + ((column + 0.5) * width) / 12, y + ((row + 0.5) * (height - 18)) / 20);
  await move(from);
  await page.tab.mouse.down();
  await move(to);
  await page.tab.mouse.up();
}

const focused = (page) =>
  page.tab.evaluate(() => `${document.activeElement.closest("[id]")?.id} ${document.activeElement.title}`.trim());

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

test("a search puts out the light of the row under a pointer at rest", async (t) => {
  const colors = async (page) => [await page.colorAt(2, 0.05), await page.colorAt(2, 0.5)];
  const expected = await colors(await openPage(t, "stripe.html", "search=tim"));
  const page = await openPage(t, "stripe.html");
  await page.tab.hover("#function-rows tr");
  await page.press("/", "t", "i", "m");
  await page.rows();
  assert.deepEqual(await colors(page), expected);
});

for (const viewport of [
  { width: 800, height: 700 },
  { width: 500, height: 700 },
]) {
  test(`a window of ${viewport.width} by 700 shows the root, and then each panel that is opened`, async (t) => {
    const page = await openPage(t, "service.html", "", { viewport });
    const assertInView = async (selector) => {
      await page.rows();
      const { y, height } = await page.tab.locator(selector).first().boundingBox();
      assert.ok(y >= 0 && y + height <= viewport.height, `${selector} at ${y}`);
    };
    await assertInView("#graph-canvas");
    await page.press("f");
    await assertInView("#function-rows tr");
    await page.press("2", "Enter");
    await assertInView("#callers tr");
  });
}

test("Back undoes the zoom, and leaves the theme and the sorting", async (t) => {
  const page = await openPage(t, "service.html");
  await page.click(3, 0.7);
  await page.press("t");
  await page.tab.click("#sort-total");
  await page.tab.evaluate(() => new Promise((done) => (addEventListener("popstate", done), history.back())));
  assert.deepEqual(
    [await page.crumbs(), await page.inUrl("theme"), (await page.rows())[0].name],
    [["all"], "dark", "main"],
  );
});

test("the focus shows on the graph, and survives a zoom and a crumb", async (t) => {
  const page = await openPage(t, "service.html");
  await page.press("ArrowUp", "ArrowUp", "ArrowUp", "Enter");
  assert.equal(await page.tab.$eval("#graph", (graph) => getComputedStyle(graph).outlineStyle), "solid");
  await page.press("p");
  await page.rows("callers");
  assert.equal(await page.text("#picked-name"), "handle");
  await page.press("Shift+Tab", "Shift+Tab", "Enter");
  assert.deepEqual([await page.crumbs(), await focused(page)], [["all", "worker", "main"], "graph"]);
});

test("a few keys lead from the graph through the table to the callers, and the tooltip stays behind", async (t) => {
  const page = await openPage(t, "service.html");
  const names = report("service.txt").rows.map(({ name }) => name);
  await page.press("ArrowUp", "ArrowRight", "ArrowRight");
  const [tooltip, table] = await Promise.all(
    ["#tooltip", "#functions"].map((part) => page.tab.locator(part).boundingBox()),
  );
  assert.ok(tooltip.x + tooltip.width < table.x);
  await page.press("2", "ArrowDown", "ArrowDown", "ArrowUp", "ArrowLeft");
  assert.deepEqual([await focused(page), await page.tab.isHidden("#tooltip")], [`function-rows ${names[1]}`, true]);
  await page.press("Enter");
  const [caller] = await page.rows("callers");
  await page.press("Tab", "Tab");
  assert.equal(await focused(page), `callers ${caller.name}`);
  await page.press("Enter");
  await page.rows("callers");
  assert.deepEqual([await page.text("#picked-name"), (await focused(page)).split(" ")[0]], [caller.name, "callers"]);
  await page.press("1");
  assert.equal(await focused(page), "graph");
});
