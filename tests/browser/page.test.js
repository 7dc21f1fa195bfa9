// How the page behaves: links, keys, screens and awkward input.

import assert from "node:assert/strict";
import { test } from "node:test";
import { MARKUP_NAMES, folded, sampleText, service } from "./profiles.js";
import { contrast, prof, report, write } from "./support.js";
import { openPage } from "./viewer.js";

write("service.txt", service());
prof("flame", "service.txt", "-o", "service.html");

function openFolded(t, stacks, ...flags) {
  write("stacks", folded(stacks));
  prof("flame", "stacks", "-o", "stacks.html", ...flags);
  return openPage(t, "stacks.html");
}

test("a link restores the view, and Back undoes one step at a time", async (t) => {
  const page = await openPage(t, "service.html");
  const seen = async (of) => [await of.crumbs(), await of.shown(), await of.text("#matched"), await of.rows()];
  const steps = [
    () => page.drag(0.2, 0.7),
    () => page.tab.selectOption("#space", "user"),
    () => page.click(3, 0.7),
    () => page.tab.locator("#search").pressSequentially("parse"),
  ];
  const earlier = [];
  for (const step of steps) {
    earlier.unshift(await seen(page));
    await step();
  }
  const fragment = await page.tab.evaluate(() => location.hash.slice(1));
  assert.deepEqual(await seen(await openPage(t, "service.html", fragment)), await seen(page));
  for (const expected of earlier) {
    await page.back();
    assert.deepEqual(await seen(page), expected);
  }
});

test("a damaged link shows the whole profile", async (t) => {
  const page = await openPage(t, "service.html", "zoom=zz.%&range=9-x&baseline=-&pick=zzzz&order=x&sort=x&theme=x&x=1");
  await page.agreesWith(report("service.txt"));
});

test("the keyboard reaches boxes, ranges and the help", async (t) => {
  const page = await openPage(t, "service.html");
  await page.press("ArrowUp", "ArrowLeft", "ArrowUp", "Enter");
  assert.deepEqual(await page.crumbs(), ["all", "server", "main"]);
  await page.press("Backspace", "i", "ArrowDown", "ArrowDown", "p");
  assert.deepEqual([await page.crumbs(), (await page.tooltip()).name], [["all", "server"], "accept_loop"]);
  assert.deepEqual(
    (await page.rows("callers")).map(({ name }) => name),
    ["main"],
  );
  await page.press("Escape", "]", "]");
  await page.agreesWith(report("service.txt", ...(await page.spanFlags("range"))));
  await page.press("/", "t", "Escape");
  assert.equal(await page.inUrl("theme"), null);
  await page.press("?");
  assert.match(await page.tab.innerText("#help"), /How to read this[^]*Next and previous match/);
  await page.press("Escape");
  assert.ok(await page.tab.isHidden("#help"));
});

test("pointing at a function lights its other boxes", async (t) => {
  const page = await openFolded(t, [
    [["a", "shared"], 1],
    [["b", "shared"], 1],
  ]);
  const colors = async () => [await page.colorAt(1, 0.75), await page.colorAt(2, 0.75)];
  const [b, shared] = await colors();
  await page.hover(2, 0.25);
  assert.deepEqual((await colors())[0], b);
  assert.notDeepEqual((await colors())[1], shared);
});

test("a frame too narrow to draw appears as one zooms", async (t) => {
  const page = await openFolded(t, [
    [["a", "rare"], 1],
    [["a", "usual"], 99],
    [["b"], 9900],
  ]);
  await page.hover(2, 0.002);
  assert.equal((await page.tooltip()).name, "usual");
  await page.click(1, 0.002);
  await page.hover(2, 0.002);
  assert.deepEqual((await page.tooltip()).Total, ["0.01%", "1 sample"]);
});

test("folded text has no timeline, threads or chart, and keeps its fractions", async (t) => {
  const page = await openFolded(t, [
    [["main", "a"], 0.25],
    [["main", "b_[k]"], 1.5],
  ]);
  for (const id of ["timeline", "thread", "process", "order-time", "state"])
    assert.ok(await page.tab.isHidden(`#${id}`), id);
  await page.press("c", "]", "h");
  await page.agreesWith(report("stacks"));
});

test("--reverse and --inverted choose how the page opens", async (t) => {
  const page = await openFolded(t, [[["main", "leaf"], 1]], "--reverse", "--inverted");
  await page.press("ArrowDown");
  assert.equal((await page.tooltip()).name, "leaf");
});

test("markup in names and titles stays text", async (t) => {
  const page = await openFolded(t, [[MARKUP_NAMES, 1]], "--title", MARKUP_NAMES[0]);
  assert.equal(await page.text("h1"), MARKUP_NAMES[0]);
  await page.agreesWith(report("stacks"));
  for (const [index, name] of MARKUP_NAMES.entries()) {
    await page.hover(index + 1, 0.5);
    assert.equal((await page.tooltip()).name, name);
    await page.press("p", "Enter");
  }
  assert.equal(await page.tab.locator("img").count(), 0);
});

test("a stack 5,000 deep scrolls, zooms and reverses", async (t) => {
  const deep = Array.from({ length: 5000 }, (_, depth) => `f${depth}`);
  const page = await openFolded(t, [
    [deep, 3],
    [["other"], 1],
  ]);
  await page.tab.$eval(
    "#graph",
    (graph) => new Promise((done) => (graph.addEventListener("scroll", done), graph.scrollTo(0, 0))),
  );
  await page.tab.click("#graph-canvas", { position: { x: 100, y: 9 } });
  assert.deepEqual([(await page.crumbs()).at(-1), await page.shown()], ["f4999", 3]);
  await page.press("r");
  await page.tab.fill("#search", "/^f0$/");
  await page.press("Enter");
  assert.deepEqual((await page.crumbs()).slice(-2), ["f1", "f0"]);
});

test("a function with hundreds of callees keeps each one's count", async (t) => {
  const stacks = Array.from({ length: 300 }, (_, at) => [[`caller${at % 3}`, "hub", `callee${at % 290}`], at + 1]);
  const page = await openFolded(t, stacks);
  while (await page.tab.isVisible("#more-functions")) await page.tab.click("#more-functions");
  await page.agreesWith(report("stacks"));
});

test("the verdict is that of the report", async (t) => {
  const page = await openFolded(t, [[["main", "[unknown]"], 50]]);
  const { summary, findings } = report("stacks").verdict;
  await page.tab.click("#verdict-button >> text=warning");
  const shown = await page.tab.innerText("#verdict");
  assert.ok(findings.length > 0);
  for (const sentence of [summary, ...findings.map(({ problem }) => problem)]) assert.ok(shown.includes(sentence));
});

test("the theme follows the system until it is switched", async (t) => {
  const page = await openPage(t, "service.html", "", { colorScheme: "dark" });
  const red = () => page.tab.$eval("body", (body) => Number(getComputedStyle(body).backgroundColor.match(/\d+/)));
  const darkBox = await page.colorAt(0, 0.5);
  assert.ok((await red()) < 50);
  await page.press("t");
  assert.ok((await red()) > 200);
  assert.notDeepEqual(await page.colorAt(0, 0.5), darkBox);
});

test("the canvas has a pixel for each of the screen's, in a window of any size", async (t) => {
  const page = await openPage(t, "service.html", "range=1-2&search=parse", { deviceScaleFactor: 2 });
  for (const size of [
    { width: 360, height: 640 },
    { width: 900, height: 400 },
    { width: 2400, height: 1200 },
  ]) {
    await page.resize(size);
    await page.tab.waitForFunction(() =>
      [...document.querySelectorAll("canvas")].every((canvas) => canvas.width === 2 * canvas.clientWidth),
    );
    assert.ok(await page.tab.$eval("html", (html) => html.scrollWidth <= html.clientWidth), `${size.width}`);
    assert.ok((await page.tab.locator("#graph-canvas").boundingBox()).height > 150);
  }
});

test("a thread that changed its name is listed once", async (t) => {
  const threads = [
    ["app", 1],
    ["app", 2],
    ["app", 3],
    ...Array(3).fill(["worker", 2]),
    ...Array(2).fill(["worker", 3]),
  ];
  write(
    "renamed",
    threads.map(([name, tid], at) => sampleText({ name, pid: 1, tid }, at, "1 cpu-clock", ["f"])).join(""),
  );
  prof("flame", "renamed", "-o", "renamed.html");
  const page = await openPage(t, "renamed.html");
  const entries = await page.tab.locator("#thread option").allTextContents();
  assert.deepEqual(
    entries.map((entry) => entry.trim()),
    ["All threads", "worker (all 2)", "worker 2", "worker 3", "app"],
  );
});

test("a pressed button can be read in both themes", async (t) => {
  for (const theme of ["light", "dark"]) {
    const page = await openPage(t, "service.html", `theme=${theme}`);
    const colors = await page.tab.$eval("#table-button", (button) => {
      const { color, backgroundColor } = getComputedStyle(button);
      return [color, backgroundColor].map((each) => each.match(/\d+/g).map(Number));
    });
    assert.ok(contrast(...colors) >= 4.5, `${colors}`);
  }
});
