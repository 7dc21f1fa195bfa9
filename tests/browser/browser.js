// Opens local files in the Chromium on PATH. The tests, the benchmark and the screenshots share it.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export function launch() {
  const folders = process.env.PATH.split(delimiter);
  const executablePath = folders.map((folder) => join(folder, "chromium")).find(existsSync);
  if (!executablePath) throw new Error("chromium is not on PATH; install it");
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
