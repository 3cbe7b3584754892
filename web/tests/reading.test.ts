// Finding one's way through an estate, while others work on it. The tests share a root, and those
// that change it come last.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { closeSync, constants, openSync } from "node:fs";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { Locator, Page } from "playwright-core";
import { eventually, launch, option, reads, testsOn } from "./support/browser";
import { campus, LONG } from "./support/campus";
import { misfits } from "./support/misfits";

const root = campus();
const url = await root.serve();
const browser = await launch();
after(async () => {
  await browser.close();
  root.remove();
});

const view = testsOn(browser, url);

const FILE = "file:upgrade-the-billing-database-and-open-the-newer-shards.plan";
const section = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
const selected = (page: Page) => page.locator(".list [aria-selected=true]");
const tab = (page: Page, name: string) => page.getByRole("navigation").getByRole("link", { name });
const box = (page: Page, title: string) => page.locator(".node").getByTitle(title, { exact: true });

async function search(page: Page, text: string): Promise<void> {
  await page.getByRole("searchbox").first().waitFor();
  await page.keyboard.press("Escape");
  await page.keyboard.press("/");
  await page.keyboard.type(text, { delay: 30 });
}

/** It holds now, after a reload, and after a visit to another view. */
async function lasts(page: Page, check: () => Promise<void>): Promise<void> {
  await check();
  await page.reload();
  await check();
  await tab(page, "Policies").click();
  await reads(page.locator("h1"), "Policies");
  await page.goBack();
  await check();
}

view("view=log", "j and Enter go into the open item, whatever was clicked last", async (page) => {
  for (const name of ["Plans", "Resources", "Log", "Policies", "Studio"]) {
    await tab(page, name).click();
    await reads(page.locator("h1"), name);
    await page.getByRole("listbox").getByRole("option").nth(1).waitFor();
    await page.keyboard.press("j");
    await page.keyboard.press("Enter");
    await page.locator(".pane:focus").waitFor();
    assert.equal(
      await selected(page).getAttribute("aria-posinset"),
      name === "Resources" ? "1" : "2",
    );
    await page.keyboard.press("Escape");
    await page.locator(".list:focus").waitFor();
  }
  await tab(page, "Log").click();
  await page.keyboard.press("p");
  await option(page, "stored by").waitFor();
  await page.keyboard.press("Enter");
  await reads(page.locator(".pane:focus h2"), /^upgrade-/);
});

view("view=resources", "addresses are found without quotes, and sort by number", async (page) => {
  const names = page.getByRole("option").locator(".address");
  const web = (n: number) => `teams.billing."web-${n}"`;
  await search(page, "billing.web-");
  await reads(names, ...Array.from({ length: 12 }, (_, n) => web(n + 1)));
  await page.keyboard.type("3");
  await lasts(page, () => reads(names, web(3)));
  await page.getByRole("searchbox").fill(web(1));
  await reads(names, web(1), web(10), web(11), web(12));
  await page.getByRole("searchbox").fill("");
  await page.getByRole("listbox").press("End");
  await reads(selected(page).locator(".address"), 'teams.search."shard-42"');
  await eventually(async () => {
    const [row, list] = [
      await selected(page).boundingBox(),
      await page.getByRole("listbox").boundingBox(),
    ];
    assert.ok(row && list && Math.abs(row.y + row.height - list.y - list.height) < 2);
  });
});

view("view=resources", "a slow reload loses nothing that was just typed", async (page) => {
  // The address catches up with the typing while the reload is under way.
  await page.route(/\/\?view=/, (route) => sleep(1100).then(() => route.continue()));
  await search(page, "web-3");
  await page.reload();
  await reads(page.getByRole("option").locator(".address"), 'teams.billing."web-3"');
});

view(`view=plans&plan=${FILE}`, "a plan stays filtered and folded, and leads on", async (page) => {
  const names = page.getByRole("article").locator("summary .address");
  const shard = page.getByRole("article", { name: '"shard-32"' });
  await reads(page.getByRole("article", { name: "backup" }).locator("summary a"));
  await search(page, "search.shard-3");
  await shard.locator("summary .icon").first().click();
  await lasts(page, async () => {
    await reads(names, ...Array.from({ length: 9 }, (_, n) => `teams.search."shard-3${n + 1}"`));
    assert.equal(await shard.locator("details[open]").count(), 0);
    assert.equal(await page.locator("article > details[open]").count(), 8);
  });

  const link = page.getByRole("link", { name: '"shard-39"' });
  await link.scrollIntoViewIfNeeded();
  const scrolled = () => page.locator(".pane").evaluate((pane) => pane.scrollTop);
  const place = await scrolled();
  assert.ok(place > 0);
  await link.click();
  await reads(page.locator(".detail h2"), 'teams.search."shard-39"');
  await page.goBack();
  await eventually(async () => assert.equal(await scrolled(), place));
});

view(
  "view=log",
  "the log shows and finds reasons, commands, addresses and policies",
  async (page) => {
    const rows = page.getByRole("option");
    await search(page, "warmer");
    await reads(rows, /A warmer greeting .*--no-color.* Wrote: motd grace, /);
    await search(page, "--no-color");
    await reads(rows, /A warmer greeting/);
    await search(page, "small_steps");
    await reads(rows, /Policies: small_steps changed/, /small_steps added/);
    await search(page, "teams.billing.web-3 open");
    await reads(rows, /Open the campus .*Wrote: teams.billing."web-3", .* and 59 more/);
    const changes = section(page, "Changes");
    await reads(changes.locator("li"), /^teams.billing."web-3" .*create$/);

    await changes.getByRole("searchbox").fill("");
    await changes.getByRole("button", { name: "Next" }).click();
    await lasts(page, async () => {
      await reads(changes.locator(".pager .note"), "Changes 51 to 61 of 61");
      await reads(changes.locator("li .address").last(), 'teams.search."shard-42"');
    });
  },
);

view(
  "view=resources&res=greeting",
  "a rewrite and a move do not hide who changed it",
  async (page) => {
    const writer = page.locator(".cells > div", { hasText: "Last written by" });
    await reads(writer, /^Last written by grace replace, /);
    await writer.getByRole("link").click();
    await reads(page.locator(".facts > div", { hasText: /^Reason/ }), "Reason A warmer greeting");
    await section(page, "Changes").getByRole("link", { name: "motd" }).click();
    await reads(page.locator(".detail h2"), "greeting");
  },
);

view("view=resources", "the picture folds, and shows how far a plan reaches", async (page) => {
  await page.getByRole("link", { name: "Picture of the estate" }).click();
  await box(page, "teams.billing").click();
  await reads(box(page, "teams.billing"), "billing 14 resources");
  await page.keyboard.press("Enter");
  await box(page, "network").click();
  await lasts(page, async () => {
    await reads(box(page, 'teams.billing."web-3"'), '"web-3" local_file');
    await reads(box(page, "network"), "network 2 resources");
  });
  await box(page, "teams.billing.database").hover();
  assert.equal(await page.locator(".node.near").count(), 14);

  await tab(page, "Plans").click();
  await page.getByRole("link", { name: "How far it reaches" }).click();
  await reads(
    page.locator(".legend .chip"),
    ...["1 to delete", "13 to replace", "1 to create", "13 downstream", "34 out of reach"],
  );
  await reads(box(page, "scratch"), "scratch local_file to delete");
  await reads(box(page, "backup"), "backup local_file to create");
  await reads(box(page, 'teams.billing."web-3"'), '"web-3" local_file downstream');
  assert.equal(await page.locator(".lines .marked").count(), 1);
  await page.getByRole("button", { name: "Only its reach" }).click();
  await reads(box(page, "greeting"));
  await box(page, "teams.billing.database").click();
  await reads(page.getByRole("article").locator("summary .address"), "teams.billing.database");
});

view("", "at 800 and 420 pixels nothing is cut or out of place", async (page) => {
  const policy = "files_are_for_their_owner_and_group_and_nobody_else";
  const long = encodeURIComponent(`teams.billing."${LONG}"`);
  const views = {
    [`pol=${policy}&v=1`]: ".versions .inset",
    "pol=small_steps": ".versions",
    [`ps=1&pol=${policy}&on=${FILE}`]: ".results .findings",
    "view=resources&q=billing": ".share",
    [`view=resources&res=${long}`]: ".node",
    [`view=picture&plan=${FILE}`]: ".node",
    [`view=plans&plan=${FILE}`]: "article .values",
    "view=log&q=campus": ".pager",
    "view=log&q=warmer": ".rows",
  };
  const found = [];
  for (const [query, landmark] of Object.entries(views)) {
    await page.goto(new URL(`/?${query}`, url).href);
    await page.locator(landmark).first().waitFor();
    await reads(page.locator(".loading"));
    for (const width of [800, 420]) {
      await page.setViewportSize({ width, height: 800 });
      found.push(...(await misfits(page)).map((it) => `${query} at ${width}: ${it}`));
    }
  }
  assert.deepEqual(found, []);

  await page
    .locator(".title")
    .first()
    .evaluate(({ style }) => {
      Object.assign(style, { width: "40px", overflow: "hidden", whiteSpace: "nowrap" });
    });
  assert.match(String(await misfits(page)), /is cut/, "the measure must see what is cut");
});

/** The page's clock is put forward, so that the test need not wait for each look at the server. */
function soon(element: Locator, text: RegExp): Promise<void> {
  return eventually(async () => {
    await element.page().clock.fastForward(4000);
    await sleep(200);
    assert.match((await element.innerText()).replace(/\s+/g, " "), text);
  });
}

async function takeClock(page: Page): Promise<void> {
  await page.clock.install();
  await page.reload();
}

view("view=plans", "a new plan and an approval show, and replace nothing", async (page) => {
  await takeClock(page);
  await reads(page.locator(".detail h2"), /^upgrade-/);
  const other = await page.context().newPage();
  await other.goto(new URL("/?view=plans", url).href);
  await option(other, "stored by ada").click();
  const id = await other.locator(".detail h2", { hasText: /^plan-/ }).innerText();
  await other.getByRole("article").first().waitFor();
  assert.doesNotMatch(await other.locator(".detail").innerText(), /grace/);

  root.actAs("grace");
  root.run(`plan approve ${id}`);
  root.actAs("ada");
  await soon(other.locator(".detail"), /grace/);
  root.run("plan --out newer.plan");
  await soon(page.getByRole("option").first(), /^newer.plan/);
  await reads(page.locator(".detail h2"), /^upgrade-/);
});

view("view=log", "an apply shows as it begins and dies, and replaces nothing", async (page) => {
  await takeClock(page);
  await reads(page.locator(".detail h2"), /^Edit/);
  const open = await page.locator(".detail > header").innerText();
  // The provider waits for someone to read this.
  const pipe = root.path("out/backup");
  execFileSync("mkfifo", [pipe]);
  const apply = root.start("apply newer.plan --only backup");
  try {
    await soon(page.getByRole("option").first(), /Wrote: backup .*running$/);
    apply.kill("SIGKILL");
    await soon(page.getByRole("option").first(), /interrupted$/);
  } finally {
    closeSync(openSync(pipe, constants.O_RDONLY | constants.O_NONBLOCK));
  }
  assert.equal(await page.locator(".detail > header").innerText(), open);
});
