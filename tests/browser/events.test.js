// Pages with several events, and with processes in several cgroups.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, rmdirSync } from "node:fs";
import { test } from "node:test";
import { settled } from "./browser.js";
import { percent, prof, report, run, write } from "./support.js";
import { openPage } from "./viewer.js";

const SOURCE = `#include <stdlib.h>
#include <time.h>
#include <unistd.h>
__attribute__((noinline)) void spin(void) { while (clock() < CLOCKS_PER_SEC / 4) for (volatile int i = 0; i < 99999; i++); }
__attribute__((noinline)) void ask(int times) { while (times--) getppid(); }
int main(int argc, char **argv) { spin(), ask(atoi(argv[1])); }
`;
const LEAK = `#include <stdlib.h>
#include <unistd.h>
void *volatile last;
void borrow(void) { free(last = malloc(90000)); }
void keep(void) { last = malloc(30000); }
int main(void) {
  for (int turn = 0; turn < 300; turn++) {
    borrow();
    keep();
    usleep(500);
  }
}
`;
const ASKS = "syscalls:sys_enter_getppid";
const UNIT = `prof-page-${process.pid}.service`;
const skip = process.getuid() !== 0 && !process.env.CI && "live tests need root";

if (!skip) {
  const roots = ["/sys/fs/cgroup/perf_event", "/sys/fs/cgroup/unified", "/sys/fs/cgroup"];
  const cgroup = `${roots.find((root) => existsSync(`${root}/cgroup.procs`))}/${UNIT}`;
  write("ask.c", SOURCE);
  run("cc", "-o", "ask", "ask.c");
  mkdirSync(cgroup);
  try {
    const script = `./ask 30; ./ask 50; echo $$ >${cgroup}/cgroup.procs; exec ./ask 700`;
    prof("record", "-F499", "-e", `cpu-clock,${ASKS}`, "--command-lines", "--", "sh", "-c", script);
  } finally {
    rmdirSync(cgroup);
  }
  prof("flame", "prof.data", "-o", "events.html");
  write("leak.c", LEAK);
  run("cc", "-g", "-o", "leak", "leak.c");
  prof("record", "--heap", "--call-graph", "dwarf", "-o", "heap.data", "--flame", "heap.html", "--", "./leak");
}

/** A switch of event loads the page anew. */
async function reloadBy(page, act) {
  await Promise.all([page.tab.waitForEvent("load"), act()]);
  await settled(page.tab);
}

const switchTo = (page, label) => reloadBy(page, () => page.tab.selectOption("#event", { label }));

test("the menus switch between events and keep the cgroup", { skip }, async (t) => {
  const page = await openPage(t, "events.html");
  assert.equal(await page.shown(), report().total);
  assert.match(await page.text("#process"), /\.\/ask 30/);
  await page.tab.selectOption("#cgroup", { label: UNIT });
  assert.equal(await page.shown(), report("--cgroup", UNIT).total);
  await switchTo(page, ASKS);
  assert.equal(await page.shown(), 700);
  assert.match(await page.text("#facts"), /sys_enter_getppid/);
  await switchTo(page, "cpu-clock");
  assert.equal(await page.shown(), report("--cgroup", UNIT).total);
});

test("a switch by keyboard keeps the focus, the zoom and the pick, and Back undoes it", { skip }, async (t) => {
  const page = await openPage(t, "heap.html", "search=/^keep$/");
  await page.press("n", "p");
  const place = async () => (await page.rows(), [await page.crumbs(), await page.text("#picked-name")]);
  const before = await place();
  await page.tab.focus("#event");
  await reloadBy(page, () => page.press("ArrowDown"));
  assert.match(await page.text("#facts"), /heap-allocated/);
  assert.deepEqual([await place(), await page.focused()], [before, "event"]);
  await reloadBy(page, () => page.tab.evaluate(() => history.back()));
  assert.match(await page.text("#facts"), /heap-held/);
  assert.deepEqual([await place(), await page.tab.inputValue("#event")], [before, ""]);
});

test("a heap's page has bytes in its table, and says where leaks show", { skip }, async (t) => {
  const page = await openPage(t, "heap.html");
  const { cells } = (await page.rows()).find(({ name }) => name === "keep");
  const { total } = report("heap.data").rows.find(({ name }) => name === "keep");
  assert.equal(cells[1].text, `${Number((total / 1e6).toFixed(2))} MB`);
  assert.match(await page.text("#caption"), /leaks show here/);
  await switchTo(page, "heap-allocated");
  assert.match(await page.text("#caption"), /leaks show in heap-held/);
  await page.press("?");
  const help = await page.tab.innerText("#help");
  assert.ok(help.includes("Leaks show in heap-held") && !help.includes("interrupted"), help);
});

test("a box of several lines gives the share of its hottest", { skip }, async (t) => {
  const page = await openPage(t, "heap.html", "event=1&search=/^main$/");
  await page.press("n", "ArrowLeft");
  const { rows } = report("heap.data", "--event-filter", "heap-allocated");
  const weightOf = (wanted) => rows.find(({ name }) => name === wanted).total;
  const line = `leak.c:8 has ${percent(weightOf("borrow"), weightOf("main"))} of this box`;
  assert.ok((await page.tooltip()).places.at(-1).endsWith(line), line);
});
