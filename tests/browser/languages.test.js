// A page with a language's functions among native ones.

import assert from "node:assert/strict";
import { test } from "node:test";
import { folded } from "./profiles.js";
import { contrast, numberIn, prof, report, write } from "./support.js";
import { openPage } from "./viewer.js";

write(
  "mixed",
  folded([
    [["main (app.py)", "pack (app.py)", "deflate"], 40],
    [["main (app.py)", "sort", "key (app.py)"], 25],
    [["main (app.py)", "sort"], 20],
    [["start_up"], 15],
  ]),
);
prof("flame", "mixed", "-o", "mixed.html");

test("the table has the language's functions, as the report does, and a switch to all", async (t) => {
  const [page, expected] = [await openPage(t, "mixed.html"), report("mixed")];
  assert.deepEqual(await page.tab.locator("#languages button").allInnerTexts(), ["All functions", "Python functions"]);
  await page.agreesWith({ ...expected, rows: expected.python });
  await page.tab.click('#function-rows button[title="pack (app.py)"]');
  await page.rows("callees");
  assert.equal(numberIn(await page.text("#picked-figures tr:last-child")), 40);
  await page.tab.click("#languages >> text=All");
  await page.agreesWith(expected);
});

test("the legend has the languages that occur", async (t) => {
  assert.equal(await (await openPage(t, "mixed.html")).text("#legend"), "userPython");
  write("native", folded([[["main"], 1]]));
  prof("flame", "native", "-o", "native.html");
  const page = await openPage(t, "native.html");
  assert.deepEqual([await page.text("#legend"), await page.tab.isHidden("#languages")], ["user", true]);
});

test("a box that is lit stands out from its language's colour, which is named once", async (t) => {
  for (const theme of ["light", "dark"]) {
    const page = await openPage(t, "mixed.html", `theme=${theme}`);
    const plain = await page.colorAt(1, 0.5);
    await page.hover(1, 0.5);
    assert.ok(contrast(plain, await page.colorAt(1, 0.5)) > 1.8, theme);
    assert.equal((await page.tooltip()).places[0], "Python");
  }
});
