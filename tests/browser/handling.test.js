// The pointer, the focus, the history and a small window.

import assert from "node:assert/strict";
import { test } from "node:test";
import { folded, service, striped } from "./profiles.js";
import { prof, report, write } from "./support.js";
import { openPage } from "./viewer.js";

write("service.txt", service());
prof("flame", "service.txt", "-o", "service.html");

write("stripe.txt", striped(12));
prof("flame", "stripe.txt", "-o", "stripe.html");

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
  await page.back();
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
  assert.deepEqual([await page.crumbs(), await page.focused()], [["all", "worker", "main"], "graph"]);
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
  assert.deepEqual([await page.focused(), await page.tab.isHidden("#tooltip")], [`function-rows ${names[1]}`, true]);
  await page.press("Enter");
  const [caller] = await page.rows("callers");
  await page.press("Tab", "Tab");
  assert.equal(await page.focused(), `callers ${caller.name}`);
  await page.press("Enter");
  await page.rows("callers");
  assert.deepEqual([await page.text("#picked-name"), (await page.focused()).split(" ")[0]], [caller.name, "callers"]);
  await page.press("1");
  assert.equal(await page.focused(), "graph");
});

const SMALL = { viewport: { width: 800, height: 700 } };

test("in a small window the keys open the table, and keep the box that they had reached", async (t) => {
  const page = await openPage(t, "service.html", "", SMALL);
  await page.press("ArrowUp", "ArrowUp", "ArrowUp", "p");
  await page.rows("callers");
  assert.equal((await page.tooltip()).name, "handle");
  await page.press("f", "2");
  assert.match(await page.focused(), /^function-rows/);
  await page.press("f");
  assert.equal(await page.focused(), "graph");
  await page.press("4", "1", "ArrowDown");
  assert.equal((await page.tooltip()).name, "main");
});

test("Esc from the callees closes them, and leaves the zoom and the focus", async (t) => {
  const page = await openPage(t, "service.html");
  await page.press("ArrowUp", "ArrowUp", "Enter", "4");
  assert.equal(await page.focused(), "callees handle");
  await page.press("Escape");
  await page.rows();
  assert.deepEqual([await page.crumbs(), await page.inUrl("pick")], [["all", "worker", "main"], null]);
  assert.match(await page.focused(), /^function-rows/);
});

test("the keys work from a menu", async (t) => {
  const page = await openPage(t, "service.html");
  await page.tab.focus("#space");
  await page.press("ArrowDown", "/", "m");
  assert.deepEqual([await page.inUrl("space"), await page.inUrl("search")], ["user", "m"]);
});

test("a double click zooms once", async (t) => {
  const page = await openPage(t, "service.html");
  const { x, y, width, height } = await page.tab.locator("#graph-canvas").boundingBox();
  await page.tab.mouse.dblclick(x + 0.7 * width, y + height - 5.5 * 18);
  assert.equal((await page.crumbs()).length, 6);
  await page.back();
  assert.deepEqual(await page.crumbs(), ["all"]);
});

const DEEP = Array.from({ length: 200 }, (_, depth) => `function_number_${depth}`);
const hubs = ["first", "first_too"].flatMap((hub) => DEEP.map((name) => [[hub, name], 1]));
write("deep", folded([[DEEP, 100_000], ...hubs]));
prof("flame", "deep", "-o", "deep.html");

const scroll = (page, selector, top) =>
  page.tab.$eval(
    selector,
    (part, to) => new Promise((done) => (part.addEventListener("scroll", done), part.scrollTo(0, to))),
    top,
  );
const scrollOf = (page, selector) => page.tab.$eval(selector, (part) => part.scrollTop);

test("Back returns to where the graph was scrolled", async (t) => {
  const page = await openPage(t, "deep.html");
  await scroll(page, "#graph", 900);
  await page.click(20, 0.5);
  assert.notEqual(await scrollOf(page, "#graph"), 900);
  await page.back();
  assert.deepEqual([await page.crumbs(), await scrollOf(page, "#graph")], [["all"], 900]);
});

test("a deep zoom has one line of crumbs, and its ellipsis leads outwards", async (t) => {
  const page = await openPage(t, "deep.html", "search=number_150", SMALL);
  await page.press("n", "f");
  await page.rows();
  assert.deepEqual(await page.crumbs(), ["all", "…", "function_number_150"]);
  assert.ok((await page.tab.locator("#breadcrumb").boundingBox()).height < 40);
  await page.tab.click("#breadcrumb >> text=…");
  assert.equal((await page.crumbs()).at(-1), "function_number_149");
});

test("a list that is sorted, searched or picked anew starts at its top", async (t) => {
  const page = await openPage(t, "deep.html", "sort=name");
  await page.tab.click('#function-rows button[title="first"]');
  await page.rows("callees");
  for (const [list, change] of [
    ["#picked", () => page.tab.$eval('#function-rows button[title="first_too"]', (row) => row.click())],
    ["#function-list", () => page.tab.click("#sort-total")],
    ["#function-list", () => page.tab.fill("#search", "number")],
  ]) {
    await scroll(page, list, 600);
    await change();
    await page.rows();
    assert.equal(await scrollOf(page, list), 0, `${change}`);
  }
});
