// The light or dark theme. It follows the system's setting until the user chooses the other one.

import { readStored, writeStored } from "./storage";

const page = document.documentElement;

export function restoreTheme(): void {
  const chosen = readStored("theme");
  if (chosen) page.dataset.theme = chosen;
}

export function toggleTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (page.dataset.theme ?? system) === "dark" ? "light" : "dark";
  if (next === system) delete page.dataset.theme;
  else page.dataset.theme = next;
  writeStored("theme", page.dataset.theme ?? null);
}
