// The script inside the SVG.

import assert from "node:assert/strict";
import { test } from "node:test";
import { MARKUP_NAMES, folded, service } from "./profiles.js";
import { numberIn, openFile, percent, prof, report, write } from "./support.js";

write("service.txt", service());
prof("flame", "service.txt", "-o", "service.svg");
const total = (...flags) => report("service.txt", ...flags).total;

const rectOf = (tab, name) =>
  tab.locator("#frames g", { has: tab.locator("title", { hasText: `${name} (` }) }).locator("rect");
const widthOf = async (tab, name) => Number(await rectOf(tab, name).getAttribute("width"));

test("pointing at a box gives its count and share", async (t) => {
  const tab = await openFile(t, "service.svg");
  await rectOf(tab, "collect_garbage").hover({ force: true });
  const [, count, share] = (await tab.textContent("#details")).match(/collect_garbage \((.*) samples, (.*)\)/);
  const expected = total("--focus", "collect_garbage");
  assert.deepEqual([numberIn(count), share], [expected, percent(expected, total())]);
});

test("a click zooms, and the button undoes it", async (t) => {
  const tab = await openFile(t, "service.svg");
  const assertShare = async (expected) => {
    const share = (await widthOf(tab, "collect_garbage")) / (await widthOf(tab, "all"));
    assert.ok(Math.abs(share - expected) < 1e-3, `${share} is not ${expected}`);
  };
  await rectOf(tab, "handle").click({ force: true });
  await assertShare(total("--focus", "collect_garbage") / total("--focus", "handle"));
  assert.ok(await rectOf(tab, "compress").isHidden());
  await tab.click("#reset");
  await assertShare(total("--focus", "collect_garbage") / total());
});

test("search counts nested matches once, and follows the zoom", async (t) => {
  const pattern = "^parse|memcpy";
  const tab = await openFile(t, "service.svg");
  await tab.keyboard.press("/");
  await tab.keyboard.type(`/${pattern}/`);
  const ofAll = percent(total("--focus", pattern), total());
  assert.equal(await tab.textContent("#matched"), `Matched: ${ofAll}`);
  await rectOf(tab, "worker").click({ force: true });
  const ofView = percent(total("--focus", pattern, "--thread", "worker"), total("--thread", "worker"));
  assert.equal(await tab.textContent("#matched"), `Matched: ${ofAll} of all, ${ofView} of this view`);
});

test("a link can carry a search", async (t) => {
  const tab = await openFile(t, "service.svg", "?s=sys_");
  assert.equal(await tab.textContent("#matched"), `Matched: ${percent(total("--focus", "sys_"), total())}`);
});

test("a link can carry a bare pattern, as for other tools' graphs", async (t) => {
  const tab = await openFile(t, "service.svg", "?s=^parse|memcpy");
  assert.equal(await tab.textContent("#matched"), `Matched: ${percent(total("--focus", "^parse|memcpy"), total())}`);
});

test("it fits a narrow window, with its notes and its search box", async (t) => {
  for (const width of [800, 420]) {
    const tab = await openFile(t, "service.svg", "", { viewport: { width, height: 700 } });
    const edges = await tab.$$eval(":root, #search, #verdict, #caption", (all) =>
      all.map((each) => each.getBoundingClientRect().right),
    );
    assert.ok(edges.length === 4 && edges.every((right) => right <= width), `${edges}`);
  }
});

test("a diff gives the change of prof diff, and recolours by self share", async (t) => {
  write("calm.txt", service({ seed: 7, spike: [0, 0] }));
  prof("diff", "calm.txt", "service.txt", "-o", "diff.svg");
  const { rows } = JSON.parse(prof("diff", "calm.txt", "service.txt", "--json"));
  const tab = await openFile(t, "diff.svg");
  const rect = rectOf(tab, "collect_garbage");
  await rect.hover({ force: true });
  const { points } = rows.find(({ name }) => name === "collect_garbage").total;
  assert.ok((await tab.textContent("#details")).includes(`+${points.toFixed(2)}`));
  const fill = await rect.getAttribute("fill");
  await tab.click("#recolour");
  assert.notEqual(await rect.getAttribute("fill"), fill);
});

test("markup in names stays text", async (t) => {
  write("markup", folded([[MARKUP_NAMES, 1]]));
  prof("flame", "markup", "-o", "markup.svg", "--title", MARKUP_NAMES[0]);
  const tab = await openFile(t, "markup.svg");
  assert.equal(await tab.textContent("#title"), MARKUP_NAMES[0]);
  for (const name of MARKUP_NAMES) {
    await rectOf(tab, name).click({ force: true });
    assert.equal(await tab.textContent("#details b"), name);
  }
});

test("at 800 pixels, zoomed and searching, the hovered box keeps its share", async (t) => {
  write("calm.txt", service({ seed: 7, spike: [0, 0] }));
  prof("diff", "calm.txt", "service.txt", "-o", "narrow.svg");
  const tab = await openFile(t, "narrow.svg", "?s=parse", { viewport: { width: 800, height: 700 } });
  await rectOf(tab, "handle").click({ force: true });
  await rectOf(tab, "collect_garbage").hover({ force: true });
  const cut = await tab.$$eval("#details, #details b, #matched", (all) =>
    all.map((it) => it.scrollWidth > it.clientWidth),
  );
  assert.deepEqual(cut, [false, false, false]);
  assert.match(await tab.textContent("#details"), /collect_garbage.*%/);
});

test("Back undoes a zoom, a double click makes only one, and a link keeps it", async (t) => {
  const tab = await openFile(t, "service.svg");
  const widths = async (of) => [await widthOf(of, "handle"), await widthOf(of, "collect_garbage")];
  const back = () => tab.evaluate(() => new Promise((done) => (addEventListener("popstate", done), history.back())));
  const whole = await widths(tab);
  await rectOf(tab, "handle").click({ force: true });
  const [zoomed, fragment] = [await widths(tab), await tab.evaluate(() => location.hash)];
  await rectOf(tab, "collect_garbage").dblclick({ force: true });
  for (const expected of [zoomed, whole]) {
    await back();
    assert.deepEqual(await widths(tab), expected);
  }
  assert.deepEqual(await widths(await openFile(t, "service.svg", fragment)), zoomed);
});
