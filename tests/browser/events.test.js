// A page with several events, and with processes in several cgroups.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, rmdirSync } from "node:fs";
import { test } from "node:test";
import { settled } from "./browser.js";
import { prof, report, run, write } from "./support.js";
import { openPage } from "./viewer.js";

const SOURCE = `#include <stdlib.h>
#include <time.h>
#include <unistd.h>
__attribute__((noinline)) void spin(void) { while (clock() < CLOCKS_PER_SEC / 10) for (volatile int i = 0; i < 99999; i++); }
__attribute__((noinline)) void ask(int times) { while (times--) getppid(); }
int main(int argc, char **argv) { spin(), ask(atoi(argv[1])); }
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
}

async function switchTo(page, label) {
  await Promise.all([page.tab.waitForEvent("load"), page.tab.selectOption("#event", { label })]);
  await settled(page.tab);
}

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
