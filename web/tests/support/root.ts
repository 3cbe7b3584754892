// A root in a temporary directory, cut off from the settings of whoever runs the tests.

import assert from "node:assert/strict";
import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";

export function setting(name: string): string {
  return process.env[name] ?? assert.fail(`${name} is not set; run this through scripts/web`);
}

export class Root {
  private readonly scratch = mkdtempSync(join(tmpdir(), "pravo-viewer-"));
  private readonly directory: string;
  private readonly servers: { kill(): void }[] = [];
  private readonly env: Record<string, string> = {
    HOME: this.scratch,
    USER: "ada",
    TF_PLUGIN_CACHE_DIR: join(setting("PRAVO_TOOLS").split(delimiter)[0] ?? "", "plugins"),
    // Nothing listens there, so a missing provider is never fetched from a registry.
    PRAVO_PROVIDER_MIRROR: "http://127.0.0.1:1/",
    CHECKPOINT_DISABLE: "1",
  };

  constructor(name: string) {
    this.directory = join(this.scratch, name);
    mkdirSync(this.directory);
  }

  path(name: string): string {
    return join(this.directory, name);
  }

  write(name: string, content: string): void {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), content);
  }

  edit(name: string, old: string | RegExp, replacement: string): void {
    const before = readFileSync(this.path(name), "utf8");
    const after = before.replace(old, () => replacement);
    assert.notEqual(after, before, `${name} has no ${old}`);
    this.write(name, after);
  }

  /** Runs pravo with `command`, split at spaces, and then `more`. Returns its stdout. */
  run(command: string, { exits = 0, more = [] as string[] } = {}): string {
    const ran = spawnSync(setting("PRAVO_BINARY"), [...command.split(" "), ...more], {
      cwd: this.directory,
      env: this.env,
      encoding: "utf8",
      maxBuffer: Infinity,
    });
    assert.equal(ran.status, exits, `pravo ${command}: ${ran.error ?? ran.stderr}`);
    return ran.stdout;
  }

  /** Starts pravo, and does not wait for it. */
  start(command: string): ChildProcess {
    const options = { cwd: this.directory, env: this.env, stdio: "ignore" } as const;
    const child = spawn(setting("PRAVO_BINARY"), command.split(" "), options);
    this.servers.push(child);
    return child;
  }

  /** Later commands run with the identity of this reader. */
  actAs(name: string): void {
    this.env.PRAVO_IDENTITY = this.path(`../${name}.id`);
  }

  /** Installs the providers, and seals the state to ada and these others. */
  seal(...others: string[]): void {
    this.run("init");
    const readers = ["ada", ...others].map((name) => {
      const made = this.run(`id new --ci --name ${name} --out ../${name}.id`);
      return made.trim().split("\n").at(-1)?.trim();
    });
    this.write(".pravo/access/readers.txt", readers.join("\n"));
    this.actAs("ada");
    this.run("protect init --encrypt --yes --allow-local");
  }

  /** Starts a viewer, and returns the address that it prints. */
  async serve(...flags: string[]): Promise<string> {
    const server = spawn(setting("PRAVO_BINARY"), ["serve", "--no-open", ...flags], {
      cwd: this.directory,
      env: this.env,
      stdio: ["ignore", "pipe", "inherit"],
    });
    this.servers.push(server);
    const [printed] = await Promise.race([once(server.stdout, "data"), once(server, "exit")]);
    return String(printed).match(/http:\S+/)?.[0] ?? assert.fail(`pravo serve gave ${printed}`);
  }

  stopServers(): void {
    for (const server of this.servers.splice(0)) server.kill();
  }

  remove(): void {
    this.stopServers();
    rmSync(this.scratch, { recursive: true, force: true });
  }
}
