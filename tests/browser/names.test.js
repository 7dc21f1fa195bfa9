// Names as compilers make them: very long, alike, and full of punctuation.

import assert from "node:assert/strict";
import { test } from "node:test";
import { folded, sampleText } from "./profiles.js";
import { openFile, prof, write } from "./support.js";
import { openPage } from "./viewer.js";

const query = (key, bytes) =>
  `rustc_query_system::plumbing::try_execute_query::<rustc_query_impl::DynamicConfig<rustc_query_system::caches::DefaultCache<rustc_span::${key}, rustc_middle::Erased<[u8, ${bytes}]>>, false>, rustc_query_impl::QueryCtxt>`;
const QUERIES = ["DefId", "LocalDefId", "CrateNum", "Symbol"].flatMap((key) =>
  [4, 8, 16].map((bytes) => query(key, bytes)),
);
const LONGEST = `core::iter::fold::<${"core::iter::adapters::Map<rustc_middle::ty::Ty, ".repeat(150)}${">".repeat(151)}`;
write(
  "long",
  folded([
    [["main", "run_compiler", QUERIES[0], QUERIES[1], LONGEST], 100],
    ...QUERIES.map((name) => [["zzz", name], 1]),
  ]),
);
prof("flame", "long", "-o", "long.html");

const box = (page, selector) => page.tab.locator(selector).boundingBox();
const bottomOf = ({ y, height }) => y + height;

test("a long name has a short crumb, and its parents stay readable", async (t) => {
  for (const width of [900, 1400]) {
    const page = await openPage(t, "long.html", "", { viewport: { width, height: 900 } });
    await page.click(5, 0.3);
    assert.deepEqual(await page.crumbs(), [
      "all",
      "main",
      "run_compiler",
      "try_execute_query<…>",
      "try_execute_query<…>",
      "fold<…>",
    ]);
    const [last, figures] = [await box(page, "#breadcrumb > :last-child"), await box(page, "#shown")];
    assert.ok(last.x + last.width <= figures.x);
    assert.ok(
      await page.tab.$$eval("html, #breadcrumb > *", (all) =>
        all.every((each) => each.scrollWidth <= each.clientWidth),
      ),
    );
  }
});

test("rows that start alike show where they differ", async (t) => {
  const page = await openPage(t, "long.html", "search=try_execute_query");
  const differences = await page.tab.$$eval("#function-rows td:last-child", (cells) =>
    cells.map((cell) => cell.offsetHeight > cell.firstChild.offsetHeight + 8 && cell.dataset.difference),
  );
  assert.equal(new Set(differences).size, QUERIES.length);
  assert.ok(differences.includes("… LocalDefId … 16 "), `${differences}`);
});

test("so do rows that differ inside a scope that is cut", async (t) => {
  const passes = ["Loop", "DominatorTree", "MemorySSA"].map((pass) => `llvm::${pass}Analysis`);
  const names = passes.map(
    (pass) => `llvm::detail::AnalysisPassModel<llvm::Function, ${pass}, llvm::Invalidator>::run`,
  );
  write("scopes", folded([...names, "llvm::InstCombinePass::run"].map((name) => [[name], 1])));
  prof("flame", "scopes", "-o", "scopes.html");
  const page = await openPage(t, "scopes.html", "sort=name");
  assert.deepEqual(
    await page.tab.$$eval("#function-rows td:last-child", (cells) =>
      cells.map((cell) => cell.dataset.difference ?? ""),
    ),
    ["", "… DominatorTreeAnalysis ", "… LoopAnalysis ", "… MemorySSAAnalysis "],
  );
});

test("the tooltip starts with a function's own name, however long its scope is", async (t) => {
  write("scope", folded([[[`llvm::Map<${"llvm::Pair<int, long (*)() -> int>, ".repeat(60)}void>::operator<<`], 1]]));
  prof("flame", "scope", "-o", "scope.html");
  const page = await openPage(t, "scope.html");
  await page.hover(1, 0.5);
  assert.equal((await page.tooltip()).name, "llvm::Map<…>::operator<<");
});

test("the longest name leaves its figures and its callers in view", async (t) => {
  const page = await openPage(t, "long.html");
  await page.hover(5, 0.3);
  const tooltip = await box(page, "#tooltip");
  assert.ok(tooltip.y >= 0 && tooltip.height < 300 && bottomOf(tooltip) <= 900);
  await page.press("p");
  await page.rows("callers");
  assert.ok(bottomOf(await box(page, "#callers tr")) < bottomOf(await box(page, "#picked")));
});

test("in a small window its tooltip does not cover the callers", async (t) => {
  const page = await openPage(t, "long.html", "search=fold", { viewport: { width: 800, height: 700 } });
  await page.press("n", "ArrowLeft", "p");
  await page.rows("callers");
  const [tooltip, picked] = [await box(page, "#tooltip"), await box(page, "#picked")];
  assert.ok(tooltip.x + tooltip.width < picked.x);
});

const SEARCHED = [
  ["main", ["(anonymous namespace)::LSRInstance::Solve"]],
  ["main", ["Data<[u8, 8]>::get"]],
  ["main", ["Main$$Lambda$1.run"]],
  ["main", ["char const* find"]],
  ["main", ["[truncated]", "inner"]],
  ["main", ["run_LTO"]],
  ["lto", ["idle"]],
  ["main", ["rest"]],
];
write(
  "searched",
  SEARCHED.map(([name, stack], at) => sampleText({ name, pid: 1, tid: 1 + at }, at, "1 cpu-clock", stack)).join(""),
);
const SEARCHES = [
  ["(anonymous namespace)::LSR", "12.50%"],
  ["Data<[u8, 8]>", "12.50%"],
  ["$$Lambda$", "12.50%"],
  ["const* f", "12.50%"],
  ["[truncated]", "12.50%"],
  ["lto", "12.50%"],
  ["/^(idle|rest)$/", "25.00%"],
  ["/^IDLE/i", "12.50%"],
  [" rest ", "12.50%"],
];

test("the page searches functions alone, for text unless a pattern is asked for", async (t) => {
  prof("flame", "searched", "-o", "searched.html");
  const page = await openPage(t, "searched.html");
  for (const [text, share] of SEARCHES) {
    await page.tab.fill("#search", text);
    assert.equal((await page.text("#matched")).split(" ")[0], share, text);
  }
  await page.tab.fill("#search", "idle|rest");
  assert.match(await page.text("#matched"), /For a pattern, write/);
  await page.tab.fill("#search", "/(/");
  assert.match(await page.text("#matched"), /^Not a pattern: unterminated/);
});

test("the SVG searches in the same way", async (t) => {
  prof("flame", "searched", "-o", "searched.svg");
  const tab = await openFile(t, "searched.svg");
  for (const [text, share] of SEARCHES) {
    await tab.fill("#search", text);
    assert.equal(await tab.textContent("#matched"), `Matched: ${share}`, text);
  }
  await tab.fill("#search", "/(/");
  assert.match(await tab.textContent("#matched"), /^Not a pattern: unterminated/);
});
