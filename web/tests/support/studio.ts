// What a person does in the studio.

import type { Locator, Page } from "playwright-core";
import { editor } from "./browser";

const KEY_MS = 20;
/** For a moment after the list of completions opens, it takes no key. */
const PAUSE_MS = 100;

/** Types each piece, key by key. `Enter` and its like are pressed. */
export async function type(page: Page, ...pieces: string[]): Promise<void> {
  for (const piece of pieces) {
    const isKey = /^(Enter|Tab|End|Arrow\w+|Control\S+)$/.test(piece);
    await (isKey ? page.keyboard.press(piece) : page.keyboard.type(piece, { delay: KEY_MS }));
  }
}

/** Types, pauses until the list offers this name first, and presses the key. */
export async function complete(page: Page, typed: string, name: string, key = "Enter") {
  await page.keyboard.type(typed, { delay: KEY_MS });
  const first = page.locator("[aria-selected=true] > .cm-completionLabel");
  await first.filter({ hasText: new RegExp(`^${name}$`) }).waitFor();
  await page.waitForTimeout(PAUSE_MS);
  await page.keyboard.press(key);
}

export async function ruleText(page: Page): Promise<string> {
  return (await editor(page).locator(".cm-line").allTextContents()).join("\n");
}

export function verdicts(page: Page): Locator {
  return page.getByRole("listbox", { name: "Verdicts" }).getByRole("option");
}

export async function drop(page: Page, ...files: [name: string, text: string][]): Promise<void> {
  const dataTransfer = await page.evaluateHandle((files) => {
    const transfer = new DataTransfer();
    for (const [name, text] of files) transfer.items.add(new File([text], name));
    return transfer;
  }, files);
  await editor(page).dispatchEvent("drop", { dataTransfer });
}

/** As when the user returns from their editor. */
export function comeBack(page: Page): Promise<boolean> {
  return page.evaluate(() => dispatchEvent(new Event("focus")));
}
