// Pages of real recordings: source lines, and waiting time.

import assert from "node:assert/strict";
import { resolve } from "node:path";
import { test } from "node:test";
import { settled } from "./browser.js";
import { numberIn, percent, prof, report, run, write } from "./support.js";
import { openPage } from "./viewer.js";

const SOURCE = `#include <pthread.h>
#include <time.h>
#include <unistd.h>
__attribute__((noinline)) void spin(clock_t until) { while (clock() < until) for (volatile int i = 0; i < 99999; i++); }
__attribute__((noinline)) void wait_a_while(void) { usleep(300000); }
void *sleeper(void *name) { pthread_setname_np(pthread_self(), name), pause(); return 0; }
void *worker(void *name) {
  pthread_setname_np(pthread_self(), name);
  for (int turn = 0; turn < 3; turn++) spin(clock() + CLOCKS_PER_SEC / 10), wait_a_while();
  return 0;
}
int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, sleeper, "sleeper"), usleep(10000);
  pthread_create(&thread, 0, worker, "worker"), pthread_join(thread, 0);
}
`;
const skip = process.getuid() !== 0 && !process.env.CI && "live tests need root";

if (!skip) {
  write("turns.c", SOURCE);
  run("cc", "-g", "-pthread", "-D_GNU_SOURCE", "-o", "turns", "turns.c");
  prof("record", "--wall", "--call-graph", "dwarf", "-F", "499", "--flame", "wall.html", "--", "./turns");
}

async function assertShares(page, expected) {
  const shown = (await page.rows()).map(({ name, cells }) => [name, [cells[0].text, cells[1].text]]);
  const share = (weight) => percent(weight, expected.total);
  const isMajor = ({ total }) => total > expected.total / 100;
  for (const { name, self, total } of expected.rows.filter(isMajor)) {
    const texts = new Map(shown).get(name).map((text) => text.replace("<0.01%", "0.00%"));
    assert.deepEqual(texts, [share(self), share(total)], name);
  }
  assert.ok(expected.rows.some(isMajor));
}

test("a box names its module and its source line", { skip }, async (t) => {
  const page = await openPage(t, "wall.html", "search=/^spin$/");
  await page.press("n", "ArrowLeft");
  const { name, places } = await page.tooltip();
  assert.equal(name, "spin");
  assert.match(places.join(" "), /\/turns .*turns\.c:4$/);
});

test("each state can be selected, and a range cuts the waits that cross it", { skip }, async (t) => {
  const page = await openPage(t, "wall.html");
  await assertShares(page, report());
  for (const state of ["running", "blocked"]) {
    await page.tab.selectOption("#state", state);
    await assertShares(page, report("--state", state));
  }
  await page.tab.selectOption("#state", "");
  await page.drag(0.2, 0.55);
  await assertShares(page, report(...(await page.spanFlags("range"))));
});

test("a box is split by colour into its states", { skip }, async (t) => {
  const page = await openPage(t, "wall.html");
  const [running, blocked] = ["running", "blocked"].map((state) => report("--state", state).total / report().total);
  const warmth = (across) => page.colorAt(0, across).then(([red, , blue]) => red - blue);
  assert.ok((await warmth(running / 2)) > 50);
  assert.ok((await warmth(running + blocked / 2)) < -50);
  await page.hover(0, 0.5);
  assert.equal(numberIn((await page.tooltip()).blocked[0]), numberIn(percent(blocked, 1)));
  assert.equal(await page.text("#legend"), "runningblockedpreempted");
});

test("the chart is of the thread that worked, and has its states where they happened", { skip }, async (t) => {
  const page = await openPage(t, "wall.html");
  await page.press("c");
  assert.match(await page.text("#caption"), /chart of worker/);
  const blocked = await page.tab.$eval("#graph-canvas", (canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, canvas.height - 15, canvas.width, 1);
    return Array.from({ length: canvas.width }, (_, x) => (data[4 * x + 2] - data[4 * x] > 50 ? "b" : " ")).join("");
  });
  assert.equal(blocked.match(/b{40,}/g).length, 3);
});

test("with a stripe, the chart has only those slices of a sleep", { skip }, async (t) => {
  const page = await openPage(t, "wall.html", "order=time&thread=sleeper&range=0.4-1.2-0.05-0.1-0.2");
  for (const twentieth of Array(16).keys()) {
    const [, , , opacity] = await page.colorAt(2, (twentieth + 0.5) / 16);
    assert.equal(opacity > 0, twentieth % 4 === 1, `${twentieth}`);
  }
  assert.equal(await page.text("#shown"), "200 ms");
  await page.click(2, 9.5 / 16);
  assert.deepEqual([await page.text("#shown"), await page.text("#chart-scale > *")], ["50 ms · 25.00%", "0.85 s"]);
});

test("the heat map of waiting threads shows when they ran", { skip }, async (t) => {
  const page = await openPage(t, "wall.html", "plot=heat");
  const reds = await page.tab.$eval("#time-canvas", (canvas) => {
    const { data } = canvas.getContext("2d").getImageData(20, 0, 1, 140);
    return Array.from({ length: 20 }, (_, row) => data[4 * (7 * row + 3)] - data[4 * (7 * row + 3) + 2] > 30);
  });
  assert.deepEqual(new Set(reds), new Set([true, false]));
  assert.match(await page.text("#time-scale"), /ms running$/);
});

test("the timeline gives the time of day with its zone", { skip }, async (t) => {
  const page = await openPage(t, "wall.html", "", { timezoneId: "Asia/Tokyo" });
  await page.tab.hover("#time-canvas");
  const [, utc, local] = (await page.tooltip()).places.at(-1).match(/^(\d\d):\S+ UTC · (\d\d):\S+ GMT\+9$/);
  assert.equal((Number(utc) + 9) % 24, Number(local));
});

test("the menus move nothing as they change", { skip }, async (t) => {
  const page = await openPage(t, "wall.html", "", { viewport: { width: 1280, height: 800 } });
  const places = () => page.tab.$$eval("#toolbar > *", (all) => all.map((it) => [it.offsetLeft, it.offsetTop]));
  const before = await places();
  for (const [menu, value] of Object.entries({ process: "turns", thread: "worker", state: "preempted" })) {
    await page.tab.selectOption(`#${menu}`, value);
    assert.deepEqual(await places(), before, menu);
  }
});

test("choosing slow calls selects those of the report, and compares them by time per call", { skip }, async (t) => {
  run("cc", "-O1", "-pthread", "-o", "tail", resolve("tests/workloads/record/tail.c"));
  prof("record", "--wall", "--call-graph", "dwarf", "-o", "tail.data", "--flame", "tail.html", "--", "./tail");
  const page = await openPage(t, "tail.html", "sort=total");
  await page.tab.getByTitle("handle", { exact: true }).click();
  const [first, last] = [page.tab.getByTitle("of 50 ms to 100 ms"), page.tab.locator("#call-bars button").last()];
  await first.click();
  await settled(page.tab);
  // On a busy machine some calls take longer. A second click on the same bar would clear the choice.
  if ((await last.getAttribute("aria-pressed")) !== "true") await last.click({ modifiers: ["Shift"] });
  await settled(page.tab);
  assert.match(await page.text("#calls-text"), /^50 ms to .* in handle$/);

  const chosen = await page.tab.$$eval("#call-bars [aria-pressed=true]", (all) => all.map(({ title }) => title));
  const slow = report("tail.data", "--calls", "handle", "--longer-than", "50ms");
  assert.equal(
    chosen.reduce((sum, title) => sum + numberIn(title), 0),
    slow.slow_calls,
  );
  const grew = (await page.rows()).filter(({ cells }) => cells[1].className === "more").map(({ name }) => name);
  assert.deepEqual(
    ["handle", "retry", "compact"].filter((name) => !grew.includes(name)),
    [],
  );
  await page.press("Escape");
  assert.equal(await page.inUrl("calls"), null);
});
