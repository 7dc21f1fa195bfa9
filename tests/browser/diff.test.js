// A comparison in the page is that of `prof diff`.

import assert from "node:assert/strict";
import { test } from "node:test";
import { folded, service } from "./profiles.js";
import { prof, write } from "./support.js";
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
