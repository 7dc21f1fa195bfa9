// Opens local files in the Chromium on PATH, or with TEST_BROWSER=firefox in its Firefox. The tests, the benchmark and the
// screenshots share it.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";

const IS_FIREFOX = process.env.TEST_BROWSER === "firefox";

export function launch() {
  const names = IS_FIREFOX ? ["firefox-esr", "firefox"] : ["chromium"];
  const paths = process.env.PATH.split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  const executablePath = paths.find(existsSync);
  if (!executablePath) throw new Error(`${names[0]} is not on PATH; install it`);
  // This channel speaks WebDriver BiDi to a stock Firefox. Playwright 1.66 sends commands that Firefox ESR lacks.
  if (IS_FIREFOX) return firefox.launch({ executablePath, channel: "moz-firefox" });
  return chromium.launch({
    executablePath,
    args: ["--disable-gpu", "--disable-quic"],
    ignoreDefaultArgs: ["--hide-scrollbars"],
  });
}

/** The tab, and a list that collects its console errors, exceptions and requests. */
export async function newTab(browser, options = {}) {
  const tab = await browser.newPage({ viewport: { width: 1400, height: 900 }, ...options });
  const faults = [];
  tab.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  tab.on("pageerror", (error) => faults.push(error.stack));
  tab.on("request", (request) => {
    if (!request.isNavigationRequest() || !request.url().startsWith("file:")) faults.push(request.url());
  });
  return { tab, faults };
}

export function fileUrl(path, suffix = "") {
  return pathToFileURL(path) + suffix;
}

/** Waits until the page has drawn everything, the table too. */
export function settled(tab) {
  return tab.waitForSelector('body[aria-busy="false"] #functions[aria-busy="false"]', { state: "attached" });
}
