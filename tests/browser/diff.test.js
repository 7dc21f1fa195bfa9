// A comparison in the page is that of `prof diff`.

import assert from "node:assert/strict";
import { test } from "node:test";
import { folded, service, striped } from "./profiles.js";
import { openFile, prof, write } from "./support.js";
import { openPage } from "./viewer.js";

const diff = (...args) => JSON.parse(prof("diff", "--json", ...args));
write("calm.txt", service({ seed: 7, spike: [0, 0] }));
write("spike.txt", service());

test("two recordings, filtered or not", async (t) => {
  prof("diff", "calm.txt", "spike.txt", "-o", "diff.html");
  const page = await openPage(t, "diff.html");
  const expected = diff("calm.txt", "spike.txt");
  assert.deepEqual(new Set(expected.rows.map((row) => row.total.beyond_noise)), new Set([true, false]));
  await page.agreesWithDiff(expected);
  await page.tab.selectOption("#thread", "worker");
  await page.agreesWithDiff(diff("calm.txt", "spike.txt", "--thread", "worker"));
});

test("two ranges of one recording", async (t) => {
  prof("flame", "spike.txt", "-o", "spike.html");
  const page = await openPage(t, "spike.html");
  await page.drag(0.42, 0.58);
  await page.tab.keyboard.down("Shift");
  await page.drag(0.05, 0.35);
  await page.tab.keyboard.up("Shift");
  for (const key of ["baseline", "range"]) write(key, prof("fold", "spike.txt", ...(await page.spanFlags(key))));
  const threads = ["server", "worker", "backup"];
  const { rows } = diff("baseline", "range");
  // Folded text makes functions of the threads' names.
  await page.agreesWithDiff({ rows: rows.filter(({ name }) => !threads.includes(name)) });
});

test("what grew is red, what is gone is blue and still has a box, and noise is grey", async (t) => {
  write(
    "before",
    folded([
      [["gone"], 400],
      [["grew"], 100],
      [["same"], 500],
    ]),
  );
  write(
    "after",
    folded([
      [["grew"], 1010],
      [["same"], 990],
    ]),
  );
  prof("diff", "before", "after", "-o", "colors.html");
  const page = await openPage(t, "colors.html");
  const warmth = async (across) => page.colorAt(1, across).then(([red, , blue]) => red - blue);
  assert.ok((await warmth(0.1)) < -100);
  assert.ok((await warmth(0.3)) > 100);
  assert.ok(Math.abs(await warmth(0.8)) < 20);
  await page.hover(1, 0.1);
  const { name, Before, After, Change } = await page.tooltip();
  assert.deepEqual([name, Before[0], After[0], Change], ["gone", "40.00%", "0.00%", ["−40.00", "points"]]);
});

test("nothing is said about noise where the weights are no counts", async (t) => {
  write(
    "a",
    folded([
      [["f"], 1.5],
      [["g"], 2],
    ]),
  );
  write(
    "b",
    folded([
      [["f"], 1.25],
      [["g"], 2],
    ]),
  );
  prof("diff", "a", "b", "-o", "fractions.html");
  const page = await openPage(t, "fractions.html");
  await page.agreesWithDiff(diff("a", "b"));
  assert.doesNotMatch(await page.text("#legend"), /noise/);
});

test("a range cuts both recordings", async (t) => {
  write("later.txt", service({ seed: 7, spike: [5, 8] }));
  prof("diff", "later.txt", "spike.txt", "-o", "cut.html");
  const page = await openPage(t, "cut.html");
  for (const [from, to] of [
    [0.41, 0.49],
    [0.62, 0.79],
  ]) {
    await page.drag(from, to);
    await page.agreesWithDiff(diff("later.txt", "spike.txt", ...(await page.spanFlags("range"))));
  }
});

test("no range can be chosen if one side has no times", async (t) => {
  write("calm", prof("fold", "calm.txt"));
  prof("diff", "calm", "spike.txt", "-o", "untimed.html");
  const page = await openPage(t, "untimed.html", "range=1-2");
  assert.ok(await page.tab.isHidden("#timeline"));
  assert.equal(await page.shown(), diff("calm", "spike.txt").after.total);
});

test("nothing is compared with a side that has no samples, and the page says which", async (t) => {
  prof("flame", "spike.txt", "-o", "one.html");
  write("brief.txt", striped(2));
  prof("diff", "brief.txt", "spike.txt", "-o", "two.html");
  for (const [name, fragment, side] of [
    ["one.html", "range=1-2&baseline=20-21", "The baseline"],
    ["one.html", "range=20-21&baseline=1-2", "The range"],
    ["two.html", "range=5-6", "the profile before"],
  ]) {
    const page = await openPage(t, name, fragment);
    assert.match(await page.tab.innerText("#no-samples"), new RegExp(`${side} has no samples`));
    assert.deepEqual(await page.rows(), []);
    await page.tab.click("#clear-filters");
    assert.notDeepEqual(await page.rows(), []);
  }
});

test("the page and the SVG repeat the terminal's warning about unlike recordings", async (t) => {
  write("cycles.txt", service({ unevenPeriods: true }));
  const warning = /before samples cpu-clock and the one after cycles/;
  for (const name of ["unlike.html", "unlike.svg"]) prof("diff", "calm.txt", "cycles.txt", "-o", name);
  const page = await openPage(t, "unlike.html");
  await page.tab.click("#verdict-button >> text=1 warning");
  assert.match(await page.tab.innerText("#verdict"), warning);
  assert.match(await (await openFile(t, "unlike.svg")).textContent(":root"), warning);
});

test("a tap on a function gives its shares before and after, over all its boxes", async (t) => {
  prof("diff", "calm.txt", "spike.txt", "-o", "tap.html");
  const page = await openPage(t, "tap.html", "", { hasTouch: true });
  await page.tab.tap('#function-rows button[title="parse_value"]');
  await page.rows("callers");
  const { total, self } = diff("calm.txt", "spike.txt").rows.find(({ name }) => name === "parse_value");
  assert.deepEqual(
    await page.tab.locator("#picked-figures th + td").allInnerTexts(),
    [total, self].map(({ before, after }) => `${before.toFixed(2)}% to ${after.toFixed(2)}%`),
  );
});

test("a search finds a function that is gone", async (t) => {
  prof("diff", "spike.txt", "calm.txt", "-o", "gone.html");
  const page = await openPage(t, "gone.html", "search=collect_garbage");
  const { total } = diff("spike.txt", "calm.txt").rows.find(({ name }) => name === "collect_garbage");
  assert.equal(await page.text("#matched"), `0.00% matched · ${total.before.toFixed(2)}% before`);
});
