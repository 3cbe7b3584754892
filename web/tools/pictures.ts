// Photographs every view, light and dark, wide and narrow, into the directory given.

import { join } from "node:path";
import type { Page } from "playwright-core";
import { launch, option, visit, writeRule } from "../tests/support/browser";
import { DEPLOYMENT, shop } from "../tests/support/shop";

const directory = process.argv[2];
if (!directory) throw new Error("usage: pictures DIRECTORY");

const UNFINISHED = `// Files are for their owner and group alone.
changes: [...{
	type:   string
	writes: bool
	if writes && type == "local_file" {
		after: `;

const RUNAWAY = `import "strings"

changes: [...{
	addr:   string
	writes: bool
	if writes {
		_long: strings.Repeat(addr, 1000000000)
	}
}]`;

type Scene = [query: string, prepare?: (page: Page) => Promise<unknown>];

const SCENES: Record<string, Scene> = {
  policy: ["pol=private_files"],
  versions: ["pol=keep_ledgers&v=2"],
  pending: ["pol=small_steps"],
  studio: ["ps=1&pol=private_files&on=file:scale-up.plan"],
  completion: [
    "ps=1&from=blank",
    async (page) => {
      await writeRule(page, UNFINISHED);
      await page.keyboard.type("file");
    },
  ],
  fault: ["ps=1&from=blank", (page) => writeRule(page, `${UNFINISHED}mode: "0640"\n\t}\n}]`)],
  undecided: [
    "ps=1&from=blank&on=file:scale-up.plan",
    (page) => writeRule(page, `${UNFINISHED}id: !=""\n\t}\n}]`),
  ],
  runaway: ["ps=1&from=blank", (page) => writeRule(page, RUNAWAY)],
  waived: ["ps=1&pol=private_files"],
  document: ["ps=1&doc=1"],
  resources: ["view=resources"],
  resource: ["view=resources&res=config"],
  secrets: ["view=resources&res=database.password"],
  picture: ["view=picture"],
  reach: ["view=picture&plan=file:scale-up.plan"],
  plan: ["view=plans"],
  diff: ["view=plans", (page) => page.getByRole("article").nth(2).scrollIntoViewIfNeeded()],
  edits: [
    "view=plans",
    (page) => page.getByRole("region", { name: "Changes to policies" }).locator("summary").click(),
  ],
  log: ["view=log", (page) => option(page, "applied").first().click()],
  rejected: ["view=log", (page) => option(page, "rejected").click()],
  keys: ["view=log", (page) => page.getByRole("button", { name: "Keys" }).click()],
  dropped: [
    "ps=1&from=images",
    (page) =>
      page.setInputFiles("input[type=file]", {
        name: "web.yaml",
        mimeType: "text/yaml",
        buffer: Buffer.from(DEPLOYMENT),
      }),
  ],
};

const root = shop();
const browser = await launch();
try {
  const url = await root.serve();
  for (const [name, [query, prepare]] of Object.entries(SCENES)) {
    await visit(browser, `${url}&${query}`, async (page) => {
      await prepare?.(page);
      await page.mouse.move(0, 0);
      await page.waitForTimeout(1000);
      await page.locator(".loading, [aria-busy=true]").first().waitFor({ state: "detached" });
      for (const width of [1360, 800, 420]) {
        await page.setViewportSize({ width, height: 860 });
        await page.waitForTimeout(200);
        for (const colorScheme of ["light", "dark"] as const) {
          await page.emulateMedia({ colorScheme });
          await page.screenshot({ path: join(directory, `${name}-${width}-${colorScheme}.png`) });
        }
      }
    });
  }
} finally {
  await browser.close();
  root.remove();
}
