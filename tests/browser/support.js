// Runs prof in a folder of its own, and opens what it writes. A test fails on any console error or request.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after } from "node:test";
import { fileUrl, launch, newTab } from "./browser.js";

export const PROF = resolve(process.env.PROF ?? "target/debug/prof");
/** Far more than any step takes, even on a busy machine. */
const DEADLINE_MS = 120_000;
const folder = mkdtempSync(join(tmpdir(), "prof-browser-"));
const browser = await launch();

after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

export function run(program, ...args) {
  return execFileSync(program, args, { cwd: folder, encoding: "utf8", stdio: "pipe" });
}

export function prof(...args) {
  return run(PROF, ...args);
}

export function report(...args) {
  return JSON.parse(prof("report", "--json", ...args));
}

export function write(name, text) {
  writeFileSync(join(folder, name), text);
}

export async function openFile(t, name, suffix, options) {
  const { tab, faults } = await newTab(browser, options);
  tab.setDefaultTimeout(DEADLINE_MS);
  t.after(async () => {
    await tab.close();
    assert.deepEqual(faults, []);
  });
  await tab.goto(fileUrl(join(folder, name), suffix));
  return tab;
}

export function percent(part, whole) {
  return `${((100 * part) / whole).toFixed(2)}%`;
}

/** The first number in a text such as `1,234 samples`. */
export function numberIn(text) {
  return Number(text.replaceAll(",", "").match(/[\d.]+/)[0]);
}

/** The ratio that WCAG defines, of two colours as channels from 0 to 255. */
export function contrast(...colors) {
  const linear = (channel) => (channel <= 10 ? channel / 3294.6 : ((channel / 255 + 0.055) / 1.055) ** 2.4);
  const [one, other] = colors.map(
    ([red, green, blue]) => 0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue) + 0.05,
  );
  return Math.max(one / other, other / one);
}
