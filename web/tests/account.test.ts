// A reviewer reads one plan that has everything unusual in it.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import type { Browser, Page } from "playwright-core";
import { launch, reads, visit } from "./support/browser";
import { unusual } from "./support/unusual";

let browser: Browser;
let estate: ReturnType<typeof unusual>;
let url: string;

before(async () => {
  estate = unusual();
  url = `${await estate.root.serve()}&view=plans&plan=stored:${estate.id}`;
  browser = await launch();
});

after(async () => {
  await browser?.close();
  estate?.root.remove();
});

function section(page: Page, name: string) {
  return page.getByRole("region", { name, exact: true });
}

test("what is unusual in a plan stands above its changes", () =>
  visit(browser, url, async (page) => {
    await reads(page.getByRole("note").first(), /^ledger is protected by prevent_destroy/);
    await reads(
      section(page, "Verdicts").locator("li"),
      /^two_people@1 .* waits for approvals$/,
      /^small_steps@1 .* satisfied$/,
    );
    await reads(
      section(page, "Approvals").locator("ul").first().locator("li"),
      /^The plan needs 2 approvals .* 0 of 2$/,
      "ada this key stored the plan does not count",
    );
    await reads(
      section(page, "Changes to policies").locator("summary"),
      /^small_steps will be edited, and go from the level deny to warn/,
    );
    await reads(
      section(page, "Out of the ordinary").locator("li"),
      "ledger it is no longer declared protected destroy",
      /^salt .* replace, creating first$/,
      'port imported from id "8080,1024,9999" import',
      "welcome moved from notice move",
    );
    await reads(
      page.getByRole("article").first().locator("summary"),
      /^ledger .* protected destroy/,
    );
    const tops = [];
    for (const name of ["Changes to policies", "Out of the ordinary", "Outputs", "Changes"]) {
      tops.push((await section(page, name).boundingBox())?.y ?? Number.NaN);
    }
    assert.deepEqual(
      tops,
      [...tops].sort((a, b) => a - b),
    );
    await reads(page.locator(".cells > div").filter({ hasText: "Tags" }), /stage=prod$/);
  }));

test("a diff folds only what stays the same, and names a line's ending", () =>
  visit(browser, url, async (page) => {
    const config = page.getByRole("article", { name: "config", exact: true });
    await reads(config.locator(".line.removed"), "− setting 900 LF");
    await reads(config.locator(".line.added"), "+ setting 900 CRLF");
    await reads(config.getByRole("row", { name: /^~ id / }), /known after apply$/);
    await reads(
      config.getByRole("button"),
      "Show 897 unchanged lines",
      "Show 96 unchanged lines",
      /^Show \d+ unchanged attributes$/,
    );
    await config.getByRole("button", { name: /unchanged attributes/ }).click();
    await reads(config.getByRole("row", { name: /^filename/ }), 'filename "out/shop.conf"');
  }));

test("a stored plan turns stale, with the reason, when a file is edited", () =>
  visit(browser, url, async (page) => {
    await reads(page.getByRole("option"), /pending/);
    estate.root.edit("shop.cue", "Open late", "Closed");
    await page.reload();
    await reads(page.getByRole("option"), /stale/);
    await reads(page.getByRole("alert"), /^This plan is stale.*\(shop.cue changed\)$/);
    estate.root.run(`apply ${estate.id} -t stage=prod`, { exits: 3 });
  }));
