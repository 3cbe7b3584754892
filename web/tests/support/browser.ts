// Headless Chromium, and assertions that wait for the page.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { type Browser, chromium, type Locator, type Page } from "playwright-core";
import { setting } from "./root";

/** Generous, since a debug build on a busy machine is slow. A passing test never waits for it. */
const PATIENCE_MS = 60_000;

export function launch(): Promise<Browser> {
  return chromium.launch({
    executablePath: setting("CHROMIUM"),
    args: [
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-gpu",
      "--disable-quic",
      "--disable-sync",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ],
  });
}

/**
 * Runs `body` on the viewer in a fresh profile. It fails if the page throws, breaks its content
 * security policy, or asks anyone but the viewer for anything.
 */
export async function visit<T>(
  browser: Browser,
  url: string,
  body: (page: Page) => Promise<T>,
): Promise<T> {
  const context = await browser.newContext({ viewport: { width: 1360, height: 860 } });
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(String(error.stack)));
  page.on("console", (message) => {
    // The page itself tells of a request that the server refused.
    const isShown = message.text().startsWith("Failed to load resource");
    if (message.type() === "error" && !isShown) faults.push(message.text());
  });
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) faults.push(request.url());
  });
  try {
    await page.goto(url);
    return await body(page);
  } finally {
    await context.close();
    assert.deepEqual(faults, []);
  }
}

/** Declares tests that each begin at a query of this viewer. */
export function testsOn(browser: Browser, url: string) {
  return (query: string, name: string, body: (page: Page) => Promise<void>): void => {
    test(name, () => visit(browser, `${url}&${query}`, body));
  };
}

export async function eventually(check: () => Promise<void> | void): Promise<void> {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(25)) {
    try {
      return await check();
    } catch (failure) {
      if (Date.now() > deadline) throw failure;
    }
  }
}

async function textsOf(elements: Locator): Promise<string[]> {
  return (await elements.allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());
}

/** There is one element for each of these, and it has that text. White space counts as a space. */
export function reads(elements: Locator, ...expected: (string | RegExp)[]): Promise<void> {
  return eventually(async () => {
    const found = (await textsOf(elements)).map((text, index) => {
      const wanted = expected[index];
      return wanted instanceof RegExp && wanted.test(text) ? wanted : text;
    });
    assert.deepEqual(found, expected);
  });
}

export function option(page: Page, text: string): Locator {
  return page.getByRole("option").filter({ hasText: text });
}

export function editor(page: Page): Locator {
  return page.getByRole("textbox", { name: "Rule" });
}

/** Puts this in place of the studio's rule, as a paste would. */
export async function writeRule(page: Page, rule: string): Promise<void> {
  await editor(page).press("ControlOrMeta+a");
  await page.keyboard.insertText(rule);
}
