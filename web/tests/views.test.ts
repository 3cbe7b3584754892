// Each view of an estate with a past.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after } from "node:test";
import type { Page, Route } from "playwright-core";
import { editor, eventually, launch, option, reads, testsOn, writeRule } from "./support/browser";
import { DEPLOYMENT, shop } from "./support/shop";
import { drop } from "./support/studio";

const root = shop();
const url = await root.serve();
const browser = await launch();
after(async () => {
  await browser.close();
  root.remove();
});

const view = testsOn(browser, url);

const section = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
const selected = (page: Page) => page.locator(".list [aria-selected=true]");
const forWrites = (body: string) =>
  `changes: [...{\ntype: string, writes: bool\nif writes && type == "local_file" {\n${body}\n}\n}]`;

view("pol=private_files", "a policy shows its level, waivers and runs", async (page) => {
  await reads(page.locator(".cells > div", { hasText: "Level" }), "Level warn");
  await reads(section(page, "Waivers").locator("li"), /^notice The shop window.* never expires$/);

  await option(page, "keep_ledgers").click();
  await page.locator(".versions summary").first().click();
  await reads(page.locator(".versions").locator(".removed, .added"), /"delete" &&/, /"replace"/);
  await reads(page.getByRole("list", { name: "Transactions judged" }), /^judged \S+ rejected/);
});

view("view=resources", "resources are searched, and lead to their neighbours", async (page) => {
  await reads(
    section(page, "Outputs").locator("tr"),
    "admin_password withheld",
    /^site_name "shop-/,
  );
  await page.keyboard.press("/");
  await page.keyboard.type("LOCAL conf");
  await reads(page.getByRole("option"), "config local_file");
  await page.keyboard.press("Enter");
  await reads(
    page.locator(".node code"),
    ...["database.password", "database.login", "site", "config"],
    ...["services.api", "services.web", "services.worker"],
  );
  assert.equal(await page.locator(".picture path").count(), 6);
  const reach = section(page, "Dependencies").locator("header .note");
  await reads(reach, "It depends on 3 others, and 3 others depend on it.");

  await page.locator(".node", { hasText: "database.login" }).click();
  await reads(page.getByRole("row", { name: /^content / }), "content withheld");
  await reads(page.getByRole("row", { name: /^filename / }), 'filename "out/database.env"');
  const [, password = ""] = readFileSync(root.path("out/database.env"), "utf8").split(/shop:|@/);
  assert.equal(password.length, 24);
  assert.ok(!(await page.content()).includes(password));

  await page.locator(".node", { hasText: "database.password" }).click();
  await reads(reach, "It depends on nothing, and 5 others depend on it. The nearest are shown.");
});

view("view=plans&plan=file:scale-up.plan", "a plan is a diff, with verdicts", async (page) => {
  await reads(
    section(page, "Verdicts").locator("li"),
    /^private_files@1 .*warns \(1 finding\)$/,
    /^keep_ledgers@2 .*satisfied$/,
    /^small_steps@1 .*satisfied$/,
  );
  await reads(page.getByRole("article").first().locator("summary"), /^report .*create violated$/);
  const config = page.getByRole("article", { name: "config" });
  await reads(config.locator(".line.removed, .line.added"), "− workers = 4", "+ workers = 8");
  await reads(config.getByRole("row", { name: / id / }), /→ known after apply$/);

  const edits = section(page, "Changes to policies");
  await edits.getByText("small_steps").click();
  await reads(edits.locator(".line.removed, .line.added"), /^− .*<=8$/, /^\+ .*<=5$/);

  await option(page, "stored by ada").click();
  await reads(page.locator(".detail q"), "Open the northern region");
  await reads(page.getByRole("article").locator("summary"), /^ledgers.north .*create holds$/);
});

view("view=log", "the log says who signed, and under which rules", async (page) => {
  await option(page, "rejected").click();
  await reads(page.locator(".detail > header .chip"), "rejected", "signed by ada");
  await reads(page.getByRole("alert"), /ledgers.west holds the accounts/);
  const rules = section(page, "Rules");
  await reads(rules.getByRole("link"), "keep_ledgers@2", "private_files@1", "small_steps@1");
  await option(page, "1 added, 0 changed, 1 destroyed").click();
  await reads(rules.getByRole("link").first(), "keep_ledgers@1");
  await reads(section(page, "Changes").locator("li").first(), /^notice .*content/);
  await reads(section(page, "Policies").locator("li"), /^keep_ledgers@2 changed$/);

  await rules.getByRole("link").first().click();
  await page.reload();
  await reads(page.locator(".versions [open] > summary"), /^v1 first version/);
});

view("", "keys reach every view, and each has an address", async (page) => {
  await reads(page.locator("h1"), "Policies");
  const titles = { r: "Resources", p: "Plans", l: "Log", s: "Studio", o: "Policies" };
  for (const [key, title] of Object.entries(titles)) {
    await page.keyboard.press(key);
    await reads(page.locator("h1"), title);
    await page.getByRole("listbox").getByRole("option").nth(1).waitFor();
    await page.keyboard.press("j");
    const chosen = await selected(page).locator(".title, .address").innerText();
    await page.reload();
    await reads(page.locator("h1"), title);
    await reads(selected(page).locator(".title, .address"), chosen);
    assert.doesNotMatch(page.url(), /token/);
  }
  await page.goBack();
  await reads(page.locator("h1"), "Studio");

  await editor(page).waitFor();
  await page.keyboard.press("e");
  await page.keyboard.type("// lore\n");
  await reads(editor(page).locator(".cm-line").first(), "// lore");
  await page.keyboard.press("Escape");
  await page.keyboard.press("l");
  await reads(page.locator("h1"), "Log");
});

view("view=resources", "a held key does not flood the address", async (page) => {
  const last = await page.getByRole("option").last().locator(".address").innerText();
  const writes = await page.evaluate(async () => {
    let writes = 0;
    const replace = history.replaceState.bind(history);
    history.replaceState = (...given) => {
      writes += 1;
      replace(...given);
    };
    for (let press = 0; press < 100; press++) {
      dispatchEvent(new KeyboardEvent("keydown", { key: "j" }));
      await Promise.resolve();
    }
    return writes;
  });
  assert.ok(writes < 5, `the address was written ${writes} times`);
  await eventually(() => assert.equal(new URL(page.url()).searchParams.get("res"), last));
});

view("view=resources", "Enter goes into what is open, even while it loads", async (page) => {
  const held: Route[] = [];
  await page.route(/api\/resource\?/, (route) => held.push(route));
  await option(page, "config").click();
  await eventually(() => assert.equal(held.length, 1));
  await page.keyboard.press("Enter");
  await held[0]?.continue();
  await reads(page.locator(":focus h2"), "config");
});

view("", "the theme follows the system until it is chosen", async (page) => {
  const isDark = (expected: boolean) =>
    eventually(async () => {
      const colour = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
      assert.equal(Number(colour.match(/\d+/)) < 128, expected, colour);
    });
  await isDark(false);
  await page.emulateMedia({ colorScheme: "dark" });
  await isDark(true);
  await page.keyboard.press("t");
  await page.reload();
  await isDark(false);
});

view("ps=1&from=blank", "the studio tells holds, violated and undecided apart", async (page) => {
  const plan = option(page, "scale-up.plan");
  await writeRule(page, forWrites('after: filename: =~"^out/"'));
  await reads(plan, /holds$/);

  await writeRule(page, forWrites('after: id: !=""'));
  await reads(plan, /undecided$/);
  await reads(option(page, "Resources"), /holds$/);
  await reads(page.locator(".cm-line-warning"), 'after: id: !=""');

  await writeRule(page, forWrites('// Größe 🙂\nafter: file_permission: "0640"'));
  await reads(option(page, "Resources"), /1 finding, would be refused violated$/);
  await reads(page.getByRole("article").first().locator("summary"), "notice local_file violated");
  await reads(page.locator(".cm-lintRange-error"), '"0640"');

  await writeRule(page, 'changes: [...{after?: result?: =~"^.{8}"}]');
  await reads(option(page, "Resources"), /1 finding, reads a secret undecided$/);
  await reads(page.locator(".results .findings li"), /^undecided: after.result is withheld/);

  await page.getByRole("button", { name: "Judged document" }).click();
  await page.waitForURL(/doc=1/);
  await page.reload();
  await reads(page.locator(".results .code"), /"addr": "database.login".*"\$sensitive": true/);
});

view("ps=1&from=blank", "the editor highlights, completes and marks errors", async (page) => {
  const offered = page.locator(".cm-completionLabel");
  await writeRule(page, "changes: [...{\n");
  await page.keyboard.type("destr");
  await reads(offered, "destroys");

  await writeRule(page, 'changes: [...{\ntype: string\nif type == "random_password" {\n');
  await page.keyboard.type("after: min_s");
  await reads(offered.first(), "min_special");
  // For a moment after the list opens, Enter still means a new line.
  await page.waitForTimeout(200);
  await page.keyboard.press("Enter");
  await reads(editor(page).locator(".cm-line").last(), "after: min_special");

  await writeRule(page, forWrites('after: file_permision: "0600"'));
  await reads(page.locator(".cm-lintRange-error"), "file_permision");
  await reads(page.getByRole("alert"), /file_permission.* line 4$/);
  await reads(option(page, "Resources"), /not judged$/);
  const colours = await editor(page)
    .locator("span")
    .evaluateAll((tokens) => tokens.map((token) => getComputedStyle(token).color));
  assert.ok(new Set(colours).size >= 4, String(colours));
});

view("ps=1", "every example is a usable rule", async (page) => {
  const examples = page.locator("optgroup[label=Examples] option").filter({ hasNotText: "Blank" });
  await examples.first().waitFor({ state: "attached" });
  for (const label of await examples.allTextContents()) {
    const digest = page.locator(".editor-pane footer code");
    const before = await digest.innerText();
    await page.getByLabel("Start from").selectOption({ label });
    await eventually(async () => assert.notEqual(await digest.innerText(), before));
    await reads(option(page, "scale-up.plan"), /(holds|violated)$/);
  }
});

view("ps=1&from=blank", "a runaway rule gets the limit's message", async (page) => {
  const runaway = forWrites("_x: strings.Repeat(type, 1000000000)");
  await writeRule(page, `import "strings"\n${runaway}`);
  await reads(option(page, "Resources"), /past a limit$/);
  await reads(
    page.locator(".results .findings li").first(),
    /past a limit: .* more than \d+ bytes/,
  );
  await option(page, "scale-up.plan").click();
  await reads(selected(page), /^scale-up.plan .*not judged$/);
  await reads(page.getByRole("alert"), /past a limit: .* more than \d+ bytes/);
  await writeRule(page, "summary: destroy: 0");
  await reads(option(page, "Resources"), /holds$/);
});

view("ps=1&from=images", "a dropped file is judged, or refused by name", async (page) => {
  await drop(page, ["web.yaml", DEPLOYMENT]);
  await reads(selected(page), /^web.yaml Kubernetes manifest .*violated$/);
  await reads(page.locator(".results .findings li"), /docker.io\/library\/nginx/);
  assert.doesNotMatch(await editor(page).innerText(), /nginx/);

  const many = Array.from({ length: 120 }, (_, n) => DEPLOYMENT.replace("web", `web${n}`));
  await drop(page, ["many.yaml", many.join("---\n")]);
  await reads(selected(page), /^many.yaml .* 120 findings/);
  await page.getByRole("button", { name: "Judged document" }).click();
  await page.getByRole("button", { name: "Next" }).focus();
  for (const changes of ["51 to 100", "101 to 120"]) {
    await page.keyboard.press("Enter");
    await reads(page.locator(".pager .note"), `Changes ${changes} of 120`);
  }

  await drop(page, ["notes.txt", "a list of chores"]);
  await reads(page.getByRole("alert"), /^notes.txt is not/);
});
