// What a person does in the studio.

import type { Locator, Page } from "playwright-core";
import { editor } from "./browser";

/** Quick typing. The list of completions opens in the pause after a word, and not within it. */
const KEY_MS = 20;
const PAUSE_MS = 260;

/** Types each piece and pauses after it. `Enter` and its like are pressed. */
export async function type(page: Page, ...pieces: string[]): Promise<void> {
  for (const piece of pieces) {
    if (/^(Enter|Tab|End|Escape|Arrow\w+|Control\S+)$/.test(piece))
      await page.keyboard.press(piece);
    else await page.keyboard.type(piece, { delay: KEY_MS });
    if (!/^(Enter|Tab|End)$/.test(piece)) await page.waitForTimeout(PAUSE_MS);
  }
}

/** Types the beginning of a name, waits until the list has it first, and takes it. */
export async function complete(page: Page, typed: string, name: string, key = "Enter") {
  await page.keyboard.type(typed, { delay: KEY_MS });
  const first = page.locator("[aria-selected=true] > .cm-completionLabel");
  await first.filter({ hasText: new RegExp(`^${name}$`) }).waitFor();
  await page.waitForTimeout(PAUSE_MS / 2);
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
